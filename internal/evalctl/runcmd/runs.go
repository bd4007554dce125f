package runcmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/pipelines/runfile"
)

func newRunsCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "runs",
		Short: "List the registry's last 100 runs, or manage a run",
		Example: `  evalctl runs --status running
  evalctl runs failures my-eval`,
		Args: cmdutil.RequireArgs(0),
	}
	var filter client.RunFilter
	flags := command.Flags()
	flags.StringVar(&filter.Status, "status", "", "filter by status: queued, running, succeeded, failed or cancelled")
	flags.StringVar(&filter.Source, "source", "", "filter by source")
	flags.StringVar(&filter.Schedule, "schedule", "", "filter by the schedule that started the run")
	format := cmdutil.AddTableFormatFlag(command)

	command.RunE = func(command *cobra.Command, _ []string) error {
		page, err := app.CallRegistry(command.Context(), func(ctx context.Context, registry *client.Registry) (client.Page, error) {
			return registry.ListRuns(ctx, filter)
		})
		if err != nil {
			return err
		}
		return buildRunTable(page.Items).Write(app.Stdout(), *format, page.Items)
	}
	command.AddCommand(
		newWatchCommand(app),
		newCancelCommand(app),
		newResumeCommand(app),
		newRescoreCommand(app),
		newFailuresCommand(app),
		newForgetCommand(app),
	)
	return command
}

func buildRunTable(runs []client.Record) *cmdutil.Table {
	table := &cmdutil.Table{Columns: []string{"id", "kind", "status", "source", "trials", "failed", "usd", "submitted"}}
	for _, run := range runs {
		source := run.Source
		if run.Version > 0 {
			source = run.Ref()
		}
		trials := fmt.Sprintf("%d of %d", run.Progress.Done, run.Progress.Total)
		cost := fmt.Sprintf("%.4f", run.Progress.CostUSD)
		table.AddRow(run.ID(), string(run.Kind), run.Status, source, trials, run.Progress.Failed, cost, run.SubmittedAt.Format(time.RFC3339))
	}
	return table
}

func newWatchCommand(app *cmdutil.App) *cobra.Command {
	return &cobra.Command{
		Use:     "watch ID",
		Short:   "Print a run's progress until it finishes",
		Example: "  evalctl runs watch sc_91f2ab",
		Args:    cmdutil.RequireArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return watchRun(command.Context(), app, args[0])
		},
	}
}

func newCancelCommand(app *cmdutil.App) *cobra.Command {
	return &cobra.Command{
		Use:     "cancel ID",
		Short:   "Cancel a run, and keep its completed trials",
		Example: "  evalctl runs cancel sc_91f2ab",
		Args:    cmdutil.RequireArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, err := app.CallRegistry(command.Context(), func(ctx context.Context, registry *client.Registry) (client.Record, error) {
				return registry.CancelRun(ctx, args[0])
			})
			return err
		},
	}
}

func newResumeCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "resume ID",
		Short:   "Resume a run that failed or was cancelled",
		Example: "  evalctl runs resume sc_91f2ab --max-usd 2",
		Args:    cmdutil.RequireArgs(1),
	}
	maxUSD := command.Flags().Float64("max-usd", 0, "new spending cap for the whole run, in `USD`")

	setRunStarter(app, command, func(ctx context.Context, args []string) (string, error) {
		var request client.ResumeRequest
		if command.Flags().Changed("max-usd") {
			request.MaxUSD = maxUSD
		}
		record, err := app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.Record, error) {
			return registry.ResumeRun(ctx, args[0], request)
		})
		return record.ID(), err
	})
	return command
}

func newRescoreCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "rescore REF [FILE]",
		Short: "Grade a run's answers again, as a new revision",
		Long: `Grade the stored answers again. FILE may set judges, dataset and maxUsd. Without FILE, the
run's own judges are resolved again, so a reference to "latest" uses the newest version.`,
		Example: "  evalctl runs rescore my-eval judges.yaml",
		Args:    cmdutil.NewArgCountValidator(1, 2),
	}
	setRunStarter(app, command, func(ctx context.Context, args []string) (runID string, err error) {
		var overrides []byte
		if len(args) > 1 {
			if overrides, err = input.ReadAsJSON(args[1], runfile.ConvertYAMLToJSON); err != nil {
				return "", err
			}
		}
		response, err := app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.SubmitResponse, error) {
			return registry.RescoreRun(ctx, args[0], overrides)
		})
		return response.ScorecardID, err
	})
	return command
}

func newForgetCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "forget REF",
		Short:   "Delete a run's answers and grades, and keep its scorecard",
		Example: "  evalctl runs forget my-eval@3",
		Args:    cmdutil.RequireArgs(1),
	}
	force := command.Flags().Bool("force", false, "delete the trials even if a label, a decision or a claim references the run")

	command.RunE = func(command *cobra.Command, args []string) error {
		record, err := app.CallRegistry(command.Context(), func(ctx context.Context, registry *client.Registry) (client.Record, error) {
			return registry.DeleteTrials(ctx, args[0], *force)
		})
		if err != nil {
			return err
		}
		app.Logf("Deleted the trials of %s, and of every revision that graded the same answers.", record.ID())
		return nil
	}
	return command
}
