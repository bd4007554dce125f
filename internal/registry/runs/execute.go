package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/schedule"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// An unreachable router is retried every routerRetryInterval: for routerStartTimeout before the run's first
// completed trial, and for routerRestartTimeout after it, which outlasts a router's graceful shutdown.
const (
	routerRetryInterval  = time.Second
	routerStartTimeout   = time.Minute
	routerRestartTimeout = time.Hour
)

// subjectError is a failure that affects one subject only. A sweep continues with its other subjects.
type subjectError struct{ error }

// Executor executes the trials of leased runs, and passes their scorecards to Publisher.
type Executor struct {
	DB        *store.Store
	Planner   *Planner
	Publisher *Publisher
	Now       func() time.Time
}

// execution is one attempt to execute a run.
type execution struct {
	*Executor
	lease *lease
	job   Job
}

// executeRun executes and publishes the run that runLease holds. It is idempotent: it skips the trials and the
// publication that an earlier attempt completed.
func (e *Executor) executeRun(ctx context.Context, runLease *lease) error {
	run := runLease.getRun()
	job, err := LoadJob(ctx, e.DB.Reader, run.Run)
	if err != nil {
		return err
	}

	record, err := e.DB.ResolveRef(ctx, buildScorecardRef(run.Run))
	if errors.Is(err, store.ErrNotFound) {
		attempt := &execution{Executor: e, lease: runLease, job: job}
		record, err = attempt.measureAndPublishRun(ctx)
	}
	if err != nil || job.Promote == nil {
		return err
	}
	return e.Publisher.promoteScorecard(ctx, runLease, *job.Promote, &record)
}

func (e *execution) measureAndPublishRun(ctx context.Context) (store.Record, error) {
	// The source may have gained an incompatible version while the run was queued or stopped.
	if err := e.Planner.CheckRunPublishable(ctx, e.lease.getRun(), e.job); err != nil {
		return store.Record{}, err
	}
	measure := e.measureSingleModel
	if e.job.Sweep != nil {
		measure = e.measureSweep
	}
	card, err := measure(ctx)
	if err != nil {
		return store.Record{}, err
	}
	return e.Publisher.publishScorecard(ctx, e.lease, e.job, card)
}

func (e *execution) measureSingleModel(ctx context.Context) (*scorecard.Scorecard, error) {
	result, err := e.measureSubject(ctx, schedule.Subject{}, func(progress client.Progress) {
		e.lease.updateState(func(state *client.Run) { state.Progress = progress })
	})
	if err != nil {
		return nil, err
	}
	manifest, err := schema.Marshal(result.Manifest)
	e.lease.updateState(func(state *client.Run) {
		state.Manifest = manifest
		state.Pull = result.Pull
		state.Export = result.Export
	})
	return result.Scorecard, err
}

// measureSubject runs the trials of subject, and retries while the router is unreachable.
func (e *execution) measureSubject(
	ctx context.Context, subject schedule.Subject, onProgress func(client.Progress),
) (*pipelines.Result, error) {
	if err := e.copyReusableTrials(ctx, subject.Route); err != nil {
		return nil, err
	}

	var outageStart time.Time
	reportProgress := func(progress client.Progress) {
		onProgress(progress)
		if progress.Done > progress.Resumed && !outageStart.IsZero() {
			outageStart = time.Time{}
			e.lease.updateState(func(state *client.Run) { state.Error = "" })
		}
	}
	for {
		plan, err := e.preparePlan(ctx, subject)
		if err != nil {
			return nil, err
		}
		result, err := plan.Run(ctx, journal{e.lease, subject.Route}, reportProgress)
		switch {
		case err == nil:
			return result, e.validateResult(result)
		case errors.Is(err, chat.ErrBudgetExceeded), errors.Is(err, chat.ErrRejected):
			return nil, subjectError{err}
		case !errors.Is(err, chat.ErrRouterUnavailable):
			return nil, err
		}

		outageStart = cmp.Or(outageStart, e.Now())
		if err := e.waitForRouter(ctx, outageStart, err); err != nil {
			return nil, err
		}
	}
}

// validateResult returns a subjectError if result has too few measurements to publish.
func (e *execution) validateResult(result *pipelines.Result) error {
	// A version without scores would remove every score from the routers that follow the source.
	if len(result.Scorecard.Scores) == 0 {
		first := result.Trials[0]
		return subjectError{fmt.Errorf("no trial was measured; case %q: %s", first.Case, first.Error)}
	}
	if e.lease.getRun().Draft && e.job.Sweep == nil {
		return nil
	}
	if err := result.ValidateCoverage(); err != nil {
		return subjectError{err}
	}
	return nil
}

// waitForRouter sleeps for routerRetryInterval. It returns routerErr if the outage has exceeded its timeout.
func (e *execution) waitForRouter(ctx context.Context, outageStart time.Time, routerErr error) error {
	timeout := routerStartTimeout
	if e.lease.getRun().State.Progress.Done > 0 {
		timeout = routerRestartTimeout
	}
	if e.Now().Sub(outageStart) > timeout {
		return routerErr
	}

	e.lease.updateState(func(state *client.Run) { state.Error = "waiting: " + routerErr.Error() })
	select {
	case <-time.After(routerRetryInterval):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// preparePlan plans the trials of subject. In a sweep, its cost limit is maxUsd minus the other subjects' cost.
func (e *execution) preparePlan(ctx context.Context, subject schedule.Subject) (*pipelines.Plan, error) {
	run := e.lease.getRun()
	request := ApplySubject(e.job.Pinned.Request, subject)
	if e.job.Sweep != nil {
		spentUSD, err := e.DB.SumCostOfOtherModels(ctx, run.Run, subject.Route)
		if err != nil {
			return nil, err
		}
		limitUSD := float64(pipelines.DefaultMaxUSD)
		if request.MaxUSD != nil {
			limitUSD = *request.MaxUSD
		}
		request.MaxUSD = new(max(0, limitUSD-spentUSD))
	}
	if run.State.RescoreOf == "" {
		return e.Planner.preparePlan(ctx, run.Tenant, request)
	}

	gradedJournals, err := loadGradedJournals(ctx, e.DB.Reader, run, subject.Route)
	if err != nil {
		return nil, err
	}
	return e.Planner.prepareRescorePlan(ctx, run.Run, request, subject.Route, gradedJournals...)
}
