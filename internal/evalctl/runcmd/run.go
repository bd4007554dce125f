package runcmd

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/documentcmd"
	"github.com/evalloop/evalloop/internal/evalctl/gatecmd"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/runfile"
	"github.com/evalloop/evalloop/schema"
)

const routerTokenEnvVar = "EVALLOOP_ROUTER_TOKEN"

// runCommand holds the flags of `evalctl run`, and connects its steps.
type runCommand struct {
	app    *cmdutil.App
	loader *input.Loader
	runner localRunner
	output runOutput

	routerToken  string
	pins         []string
	showFailures bool
	verifyArg    string
}

func newRunCommand(app *cmdutil.App) *cobra.Command {
	c := &runCommand{
		app:    app,
		loader: input.NewLoader(app),
		runner: localRunner{app: app},
		output: runOutput{app: app, pusher: documentcmd.NewPusher(app)},
	}
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Evaluate a model, a service or a program, and print the scorecard",
		Long: `Run the dataset, harness and judges of a YAML file, and print the scorecard. Models are
called through a router; no registry is needed.

Every answer is stored in a journal. If the last run was interrupted, this command resumes it.
If the last run finished, this command starts a new run.`,
		Example: `  evalctl run capitals.yaml --out scorecard.json
  evalctl run capitals.yaml --failures
  evalctl run capitals.yaml --pin model=openrouter/acme/new --gate scorecard.json`,
		Args: cmdutil.RequireArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.output.gate.AssignExitCode(c.executeRunFile(command.Context(), args[0]))
		},
	}
	c.addFlags(command)
	return command
}

func (c *runCommand) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	c.runner.router = cmdutil.AddEndpointFlag(flags, "router", client.DefaultRouterURL)
	flags.StringVar(&c.routerToken, "router-token", "", "the router's bearer `token` (default $"+routerTokenEnvVar+", else that of --token)")
	flags.StringVarP(&c.output.path, "out", "o", "", "write the scorecard to this `file` instead of standard output")
	flags.StringVar(&c.runner.journalDirPath, "journals", "", "`directory` for the journals (default NAME.runs next to NAME.yaml)")
	flags.StringArrayVar(&c.pins, "pin", nil, "override a key of the harness for this run, as `NAME=VALUE`; repeatable")

	flags.BoolVar(&c.runner.fresh, "fresh", false, "start a new run even if the last run was interrupted")
	flags.BoolVar(&c.runner.resume, "resume", false, "resume the last run even if it finished, and retry its unmeasured trials")
	flags.BoolVar(&c.runner.rescore, "rescore", false, "grade the last run's answers with the file's current judges and expected values")
	flags.BoolVar(&c.showFailures, "failures", false, "only print the last run's failed and unmeasured trials")
	flags.StringVar(&c.verifyArg, "verify", "", "only compare this `scorecard`'s manifest with the file")
	command.MarkFlagsMutuallyExclusive("fresh", "resume", "rescore", "failures", "verify")

	flags.BoolVar(&c.output.shouldPush, "push", false,
		"store the scorecard in the registry; as a draft if the file has no source, the gate blocks or too few cases were measured")
	flags.BoolVar(&c.output.pusher.Merge, "merge", false, "with --push: add the scores to the source's newest version")
	flags.BoolVar(&c.output.pusher.Replace, "replace", false, "with --push: store the scorecard even if it removes a task or language")
	command.MarkFlagsMutuallyExclusive("merge", "replace")

	c.output.gate = gatecmd.NewRunGate(c.app, c.loader, flags)
	// --failures and --verify produce no scorecard. With --gate they would appear to pass it.
	for _, name := range []string{"gate", "push", "out"} {
		command.MarkFlagsMutuallyExclusive("failures", "verify", name)
	}
}

func (c *runCommand) executeRunFile(ctx context.Context, path string) error {
	file, err := input.LoadRunFile(path, c.pins)
	if err != nil {
		return cli.NewInputError(err)
	}
	if c.verifyArg != "" {
		return c.verifyManifest(ctx, file)
	}

	file.Env.Now = c.app.Now
	if file.Env.Router, err = c.resolveRouter(); err != nil {
		return err
	}
	if err := c.output.prepareDestinations(ctx, file.Request.Source); err != nil {
		return cli.NewInputError(err)
	}
	c.runner.journalDirPath = cmp.Or(c.runner.journalDirPath, strings.TrimSuffix(path, filepath.Ext(path))+journalDirExtension)
	if c.showFailures {
		return c.runner.printFailures(ctx, path, file)
	}

	result, err := c.runner.executeRun(ctx, path, file)
	if err != nil {
		return err
	}
	return c.output.deliverResult(ctx, result, file.Request.Source)
}

func (c *runCommand) resolveRouter() (chat.Router, error) {
	certificates, err := c.app.LoadCertificates()
	if err != nil {
		return chat.Router{}, err
	}
	url := c.runner.router.ResolveURL()
	token := strings.TrimSpace(cmp.Or(c.routerToken, os.Getenv(routerTokenEnvVar), c.app.ResolveToken()))
	return chat.Router{URL: url, Token: token, TLS: certificates.NewClientConfigForURL(url)}, nil
}

func (c *runCommand) verifyManifest(ctx context.Context, file runfile.File) error {
	doc, err := c.loader.LoadDocument(ctx, c.verifyArg, input.Options{Kind: input.KindScorecard})
	if err != nil {
		return err
	}
	checks := pipelines.Verify(ctx, file.Request, pipelines.ParseManifest(doc.Scorecard), nil)
	if err := schema.WriteJSON(c.app.Stdout(), client.Verification{Checks: checks}); err != nil {
		return err
	}
	return convertChecksToError(checks)
}
