package runcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/runfile"
)

// definitionKinds is keyed by the first argument of `evalctl define`.
var definitionKinds = map[string]struct {
	collection    client.Collection
	convertToJSON func([]byte) ([]byte, error)
}{
	"dataset": {client.Datasets, dataset.ConvertToJSON},
	"harness": {client.Harnesses, runfile.ConvertYAMLToJSON},
	"judge":   {client.Judges, runfile.ConvertYAMLToJSON},
}

func newDefineCommand(app *cmdutil.App) *cobra.Command {
	return &cobra.Command{
		Use:   "define dataset|harness|judge ID VERSION FILE",
		Short: "Store a dataset, a harness or a judge in the registry",
		Long: `Store FILE under ID and VERSION, for runs to refer to. A version is immutable. A dataset is
JSON, JSON Lines, CSV or TSV; a harness or a judge is YAML or JSON.`,
		Example: `  evalctl define dataset capitals 1.0.0 capitals.csv
  evalctl define judge tone 2 tone.yaml`,
		Args: cmdutil.RequireArgs(4),
		RunE: func(command *cobra.Command, args []string) error {
			return storeDefinition(command.Context(), app, args[0], args[1], args[2], args[3])
		},
	}
}

func storeDefinition(ctx context.Context, app *cmdutil.App, kindName, id, version, path string) error {
	kind, found := definitionKinds[kindName]
	if !found {
		return cli.NewInputError(fmt.Errorf("expected dataset, harness or judge, not %q", kindName))
	}
	body, err := input.ReadAsJSON(path, kind.convertToJSON)
	if err != nil {
		return err
	}

	stored, err := app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.Definition, error) {
		return registry.PutDefinition(ctx, kind.collection, id, version, body)
	})
	if err != nil {
		return err
	}
	return cmdutil.WriteLines(app.Stdout(), fmt.Sprintf("%s %s %s %s", kindName, stored.ID, stored.Version, stored.Digest))
}
