package runcmd

import (
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/judge"
	"github.com/evalloop/evalloop/scorecard"
)

func newFailuresCommand(app *cmdutil.App) *cobra.Command {
	return &cobra.Command{
		Use:     "failures REF",
		Short:   "Print a run's failed and unmeasured trials, with their answers",
		Example: "  evalctl runs failures my-eval",
		Args:    cmdutil.RequireArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return printRegistryFailures(command.Context(), app, args[0])
		},
	}
}

// printRegistryFailures prints the failed and unmeasured trials of the run at ref. It prints each page as it arrives,
// because a run can have too many answers to hold in memory.
func printRegistryFailures(ctx context.Context, app *cmdutil.App, ref string) error {
	record, err := app.FetchRecord(ctx, ref)
	if err != nil {
		return err
	}
	if !record.TrialsDeletedAt.IsZero() {
		return fmt.Errorf("the trials of %s were deleted on %s", record.ID(), record.TrialsDeletedAt.Format(time.DateOnly))
	}

	filter := client.TrialFilter{Verdicts: []string{string(scorecard.Fail), string(scorecard.Unmeasured)}}
	for {
		page, err := app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.List[client.Trial], error) {
			return registry.ListTrials(ctx, record.ID(), filter)
		})
		if err != nil {
			return err
		}
		if err := writeRegistryTrials(app.Stdout(), page.Items); err != nil || page.Next == "" {
			return err
		}
		filter.Cursor = page.Next
	}
}

func writeRegistryTrials(w io.Writer, storedTrials []client.Trial) error {
	var trials []pipelines.Trial
	casesByID := map[string]*dataset.Case{}
	for _, stored := range storedTrials {
		trial := convertRegistryTrial(stored)
		trials = append(trials, trial)

		c := &dataset.Case{Input: stored.Input, Expected: stored.Expected}
		if c.Input == nil {
			c.Input = []byte(`""`) // The case was removed from the dataset after an earlier run answered it.
		}
		casesByID[trial.Case] = c
	}
	findCase := func(id string) *dataset.Case { return casesByID[id] }
	return writeFailures(w, findCase, trials, math.MaxInt, math.MaxInt)
}

// convertRegistryTrial converts stored to a pipelines.Trial. It appends the model to the case ID if the run has several
// models.
func convertRegistryTrial(stored client.Trial) pipelines.Trial {
	trial := pipelines.Trial{Case: stored.Case, Number: stored.Trial, Answer: stored.Answer, Verdict: stored.Verdict, Error: stored.Error}
	if stored.Model != "" {
		trial.Case += " of " + stored.Model
	}
	for _, grade := range stored.Grades {
		trial.Grades = append(trial.Grades, pipelines.Grade{
			Judge: grade.Judge,
			Grade: judge.Grade{Score: grade.Score, Verdict: grade.Verdict, Reason: grade.Reason},
		})
	}
	return trial
}
