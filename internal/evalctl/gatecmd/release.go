package gatecmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
)

func newReleaseCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "release ID FILE",
		Short: "Run a release's gates, and record the outcome",
		Long:  "Run every gate in FILE on the registry. Exits 1 if the release is blocked.",
		Example: `  evalctl release 2.4.0 release.yaml
  evalctl release 2.4.0 release.yaml --override "accepted in exchange for lower latency"`,
		Args: cmdutil.RequireArgs(2),
	}
	overrideReason := command.Flags().String("override", "", "approve a blocked release, and record this `REASON`")

	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("override") && strings.TrimSpace(*overrideReason) == "" {
			return cli.NewInputError(errEmptyOverride)
		}
		spec, err := input.ReadSpec[client.ReleaseSpec](args[1])
		if err != nil {
			return err
		}

		release, err := app.CallRegistry(command.Context(), func(ctx context.Context, registry *client.Registry) (client.Release, error) {
			release, err := registry.PutRelease(ctx, args[0], spec)
			if err == nil && release.Status == client.ReleaseBlocked && *overrideReason != "" {
				return registry.OverrideRelease(ctx, release.ID, *overrideReason)
			}
			return release, err
		})
		if err != nil {
			return err
		}

		err = printRelease(app.Stdout(), release)
		if err == nil && release.Status == client.ReleaseBlocked {
			return &cli.Error{Code: cli.ExitFailure}
		}
		return err
	}
	return command
}

func printRelease(w io.Writer, release client.Release) error {
	var lines []string
	for i, decision := range release.Decisions {
		baseline := release.Gates[i].Baseline
		lines = append(lines, fmt.Sprintf("%s against %s: %s (%s)", decision.Candidate.Ref(), baseline, decision.Verdict, decision.ID))
	}
	lines = append(lines, release.ID+": "+release.Status)
	return cmdutil.WriteLines(w, lines...)
}
