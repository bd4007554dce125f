package runcmd

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/runfile"
)

const resumeHint = "Completed trials are in the journal; run the same command to resume"

// localRunner executes a run file in this process, on a journal in journalDirPath.
type localRunner struct {
	app            *cmdutil.App
	router         *cmdutil.Endpoint
	journalDirPath string
	// At most one of these is set.
	fresh, resume, rescore bool
}

// executeRun runs or rescores file, which was loaded from path, and logs a summary.
func (r *localRunner) executeRun(ctx context.Context, path string, file runfile.File) (*pipelines.Result, error) {
	if r.rescore {
		return r.rescoreLastRun(ctx, path, file)
	}

	plan, err := pipelines.Prepare(ctx, file.Request, file.Env)
	if err == nil && !r.resume {
		err = pipelines.CheckModels(ctx, file.Env.Router, plan.ListModels())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	mode := openUnfinishedOrNew
	if r.fresh {
		mode = openNew
	} else if r.resume {
		mode = openLast
	}
	journal, err := openJournal(r.journalDirPath, mode)
	if err != nil {
		return nil, cli.NewInputError(err)
	}
	defer journal.Close()

	result, err := r.executePlan(ctx, plan, journal)
	if err != nil {
		return nil, err
	}
	return result, journal.markFinished()
}

// rescoreLastRun grades the last run's answers with the judges in file. It does not mark the journal as finished,
// because the original run may still have unanswered trials.
func (r *localRunner) rescoreLastRun(ctx context.Context, path string, file runfile.File) (*pipelines.Result, error) {
	journal, err := openJournal(r.journalDirPath, openLast)
	if err != nil {
		return nil, cli.NewInputError(err)
	}
	defer journal.Close()

	trials, err := journal.Load(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := pipelines.PrepareRescore(ctx, file.Request, file.Env, trials)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r.executePlan(ctx, plan, journal)
}

func (r *localRunner) executePlan(ctx context.Context, plan *pipelines.Plan, journal pipelines.Journal) (*pipelines.Result, error) {
	reporter := &progressReporter{app: r.app, logResume: !r.resume && !r.rescore}
	result, err := plan.Run(ctx, journal, reporter.reportProgress)
	reporter.clearBar()
	if err != nil {
		return nil, r.annotateError(ctx, err)
	}
	logRunSummary(r.app, plan, result)
	return result, nil
}

// annotateError adds a hint for the user to an error from Plan.Run.
func (r *localRunner) annotateError(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted. " + resumeHint)
	case cmdutil.IsUnknownCAError(err):
		return cmdutil.AddCAHint(err)
	case errors.Is(err, chat.ErrRouterUnavailable):
		return fmt.Errorf("%w\nStart a router with `evalloop up` or `router`, or set its URL with --router or %s\n%s",
			err, r.router.EnvVar, resumeHint)
	case errors.Is(err, chat.ErrBudgetExceeded):
		return fmt.Errorf("%w\nIncrease maxUsd in the run file. %s", err, resumeHint)
	case errors.Is(err, chat.ErrRejected):
		return cli.NewInputError(fmt.Errorf("%w\n%s", err, resumeHint))
	}
	return err
}

// printFailures prints every failed and unmeasured trial of the last run.
func (r *localRunner) printFailures(ctx context.Context, path string, file runfile.File) error {
	plan, err := pipelines.Prepare(ctx, file.Request, file.Env)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	journal, err := openJournal(r.journalDirPath, openLast)
	if err != nil {
		return cli.NewInputError(err)
	}
	defer journal.Close()

	trials, err := journal.Load(ctx)
	if err != nil {
		return err
	}
	return writeFailures(r.app.Stdout(), plan.FindCase, plan.ListTrials(trials), math.MaxInt, math.MaxInt)
}
