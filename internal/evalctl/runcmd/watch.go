package runcmd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
)

// The polling interval for a run doubles from minPollInterval to maxPollInterval.
const (
	minPollInterval = 10 * time.Millisecond
	maxPollInterval = 500 * time.Millisecond
)

// runStarter starts a run in the registry. It returns an empty runID if there was nothing to run.
type runStarter func(ctx context.Context, args []string) (runID string, err error)

// setRunStarter makes command call startRun, print the run's ID and watch the run. It adds the --detach flag.
func setRunStarter(app *cmdutil.App, command *cobra.Command, startRun runStarter) {
	detach := command.Flags().Bool("detach", false, "print the run's id, and exit without waiting for the run")
	command.RunE = func(command *cobra.Command, args []string) error {
		runID, err := startRun(command.Context(), args)
		if err != nil || runID == "" {
			return err
		}
		if err := cmdutil.WriteLines(app.Stdout(), runID); err != nil || *detach {
			return err
		}
		return watchRun(command.Context(), app, runID)
	}
}

// watchRun reports a run's progress until it finishes, and returns an error unless it succeeded.
func watchRun(ctx context.Context, app *cmdutil.App, runID string) error {
	record, err := waitForRun(ctx, app, runID)
	if err != nil {
		return err
	}

	app.Logf("%s", formatProgress(record.Progress))
	for _, outcome := range record.ModelOutcomes {
		if outcome.Error != "" {
			app.Logf("model %s was excluded: %s", outcome.Model, outcome.Error)
		}
	}
	hint := fmt.Sprintf("resume it with `evalctl runs resume %s`", record.ID())
	switch record.Status {
	case client.StatusCancelled:
		return errors.New("run " + runID + " was cancelled; " + hint)
	case client.StatusFailed:
		return fmt.Errorf("run %s failed: %s\n%s", runID, record.Error, hint)
	}
	logSucceededRun(app, record)
	return nil
}

// waitForRun polls the run with runID until it finishes. A run continues after a registry restart, so after the first
// response it retries connection errors and 5xx responses for up to app.Timeout.
func waitForRun(ctx context.Context, app *cmdutil.App, runID string) (client.Record, error) {
	reporter := &progressReporter{app: app}
	defer reporter.clearBar()

	var lastRunError string
	var lastResponseAt time.Time
	for interval := minPollInterval; ; interval = min(2*interval, maxPollInterval) {
		record, err := app.FetchRecord(ctx, runID)
		status := cmdutil.GetHTTPStatus(err)
		isPermanentError := status != 0 && status < http.StatusInternalServerError
		switch {
		case err == nil && record.IsFinished():
			return record, nil
		case err == nil:
			reporter.reportProgress(record.Progress)
			if record.Error != "" && record.Error != lastRunError {
				app.Logf("%s", record.Error)
			}
			lastRunError = record.Error
			lastResponseAt = time.Now()
		case ctx.Err() == nil && (isPermanentError || time.Since(lastResponseAt) > app.Timeout):
			return record, err
		}

		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return record, fmt.Errorf(
				"the run is still active; watch it with `evalctl runs watch %s`, or cancel it with `evalctl runs cancel %[1]s`", runID)
		}
	}
}

func logSucceededRun(app *cmdutil.App, record client.Record) {
	logSinkOutcomes(app, record.Pull, record.Export)
	if record.Draft {
		app.Logf("Stored as a draft.")
	} else {
		app.Logf("Stored as %s.", record.Ref())
	}

	if promotion := record.Promotion; promotion != nil && promotion.Promoted {
		app.Logf("Promoted to %s.", promotion.Label)
	} else if promotion != nil {
		app.Logf("%s", promotion.Error)
	}
	if record.Progress.Failed+record.Progress.Unmeasured > 0 {
		app.Logf("Use `evalctl runs failures %s` to list the failed and unmeasured trials.", record.ID())
	}
}
