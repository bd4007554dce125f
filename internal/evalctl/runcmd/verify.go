package runcmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
)

func newVerifyCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "verify REF",
		Short: "Compare a run's manifest with the current versions of its definitions",
		Long: "Resolve the dataset, harness and judges of the run at REF again, in the registry.\n" +
			"Exits 1 unless each digest matches the run's manifest. For a run file, use `evalctl run --verify`.",
		Example: "  evalctl verify my-eval@production",
		Args:    cmdutil.RequireArgs(1),
	}
	format := cmdutil.AddTableFormatFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		verification, err := app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.Verification, error) {
			return registry.VerifyManifest(ctx, args[0])
		})
		if err != nil {
			return err
		}

		table := cmdutil.Table{Columns: []string{"subject", "status"}}
		for _, check := range verification.Checks {
			table.AddRow(check.Subject, string(check.Status))
		}
		if err := table.Write(app.Stdout(), *format, verification); err != nil {
			return err
		}
		return convertChecksToError(verification.Checks)
	}
	return command
}

// convertChecksToError returns nil if every one of checks matches. The error only sets the exit code.
func convertChecksToError(checks []client.Check) error {
	if slices.ContainsFunc(checks, func(check client.Check) bool { return check.Status != client.CheckMatch }) {
		return &cli.Error{Code: cli.ExitFailure}
	}
	return nil
}
