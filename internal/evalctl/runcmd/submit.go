package runcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/schema"
)

func newSubmitCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "submit FILE",
		Short: "Submit a run for the registry to execute",
		Long: `Submit the run in FILE to the registry, print its id, and watch it until it ends. FILE has the format
of ` + "`evalctl run`, and may refer to definitions from `evalctl define`. Ctrl-C does not cancel the run.",
		Example: `  evalctl submit capitals.yaml
  id=$(evalctl submit capitals.yaml --draft --pin model=openrouter/acme/new)`,
		Args: cmdutil.RequireArgs(1),
	}
	var options client.PushOptions
	flags := command.Flags()
	flags.BoolVar(&options.Draft, "draft", false, "store the scorecard as a draft: it has no version, and routers do not load it")
	flags.BoolVar(&options.Merge, "merge", false, "add the scores to the source's newest version")
	pins := flags.StringArray("pin", nil, "override a key of the harness, as `NAME=VALUE`")

	setRunStarter(app, command, func(ctx context.Context, args []string) (string, error) {
		return submitRunFile(ctx, app, args[0], *pins, options)
	})
	return command
}

// submitRunFile submits the run file at path to the registry, with pins applied, and returns the ID of the new run.
func submitRunFile(ctx context.Context, app *cmdutil.App, path string, pins []string, options client.PushOptions) (string, error) {
	file, err := input.LoadRunFile(path, pins)
	if err != nil {
		return "", cli.NewInputError(err)
	}
	if len(file.Env.Targets) > 0 || len(file.Env.Sources) > 0 {
		return "", cli.NewInputError(fmt.Errorf(`%s: remove "targets" and "sources"; the registry reads them only from its own config`, path))
	}
	body, err := schema.Marshal(file.Request)
	if err != nil {
		return "", err
	}

	response, err := app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.SubmitResponse, error) {
		return registry.SubmitRun(ctx, body, options)
	})
	return response.ScorecardID, err
}
