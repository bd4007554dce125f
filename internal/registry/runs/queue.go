package runs

import (
	"context"
	"errors"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
)

// maxUnfinishedRuns limits each tenant's queued and running runs. docs/registry-runs.md documents it.
const maxUnfinishedRuns = 1000

// Queue submits, cancels and resumes runs. Its methods return after the change is durable.
type Queue struct {
	DB      *store.Store
	Reader  *Reader
	Planner *Planner
	Limiter *documents.ParseLimiter
	Now     func() time.Time
	// OnChanged is called after a run is queued or its status changes.
	OnChanged func()
}

// SubmitRun validates and queues request, and returns the id of the run.
func (q *Queue) SubmitRun(
	ctx context.Context, caller auth.Caller, request pipelines.Request, options documents.PushOptions,
) (id string, err error) {
	if err := caller.AuthorizeOptionalSource(request.Source); err != nil {
		return "", err
	}
	submission, err := q.Planner.PlanRun(ctx, caller.Tenant, request)
	if err != nil {
		return "", err
	}
	submission.Run.Draft = submission.Run.Draft || options.Draft
	submission.Job.Merge = options.Merge

	if err := q.Planner.CheckRunPublishable(ctx, submission.Run, submission.Job); err != nil {
		return "", err
	}
	if err := q.Planner.CheckMergeConflicts(ctx, submission); err != nil {
		return "", err
	}
	return q.enqueueRun(ctx, submission)
}

// SubmitRescore queues a run that judges the stored answers of the run at ref again, and returns its id.
func (q *Queue) SubmitRescore(
	ctx context.Context, caller auth.Caller, ref store.Ref, changes RescoreRequest, draft bool,
) (id string, err error) {
	original, err := q.Reader.findWritableRun(ctx, caller, ref)
	if err != nil {
		return "", err
	}
	if original.Status != client.StatusSucceeded {
		return "", errdefs.New(errdefs.Conflict,
			"run %s has status %s; only a succeeded run can be rescored", original.ID, original.Status)
	}

	var submission *Submission
	err = q.Limiter.RunForCases(ctx, original.State.Progress.Total, func() (err error) {
		submission, err = q.Planner.planRescore(ctx, original, changes)
		return err
	})
	if err != nil {
		return "", err
	}
	submission.Run.Draft = submission.Run.Draft || draft
	return q.enqueueRun(ctx, submission)
}

func (q *Queue) enqueueRun(ctx context.Context, submission *Submission) (id string, err error) {
	if err := q.Planner.CheckModels(ctx, submission); err != nil {
		return "", err
	}
	row, job, err := submission.EncodeRows()
	if err != nil {
		return "", err
	}

	err = q.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		unfinishedCount, err := tx.CountUnfinishedRuns(ctx, row.Tenant)
		if err != nil {
			return err
		}
		if unfinishedCount >= maxUnfinishedRuns {
			return errdefs.New(errdefs.QuotaExceeded,
				"tenant %q has reached the limit of %d queued or running runs; retry later, or cancel runs", row.Tenant, unfinishedCount)
		}
		return tx.AddRun(ctx, row, job)
	})
	if err != nil {
		return "", err
	}
	q.OnChanged()
	return row.ID, nil
}

// CancelRun stops the run at ref, and keeps its finished trials. Cancelling a cancelled run is a no-op.
func (q *Queue) CancelRun(ctx context.Context, caller auth.Caller, ref store.Ref) error {
	run, err := q.Reader.findWritableRun(ctx, caller, ref)
	if err != nil {
		return err
	}
	return q.updateRun(ctx, run.Run, func(ctx context.Context, tx *store.Tx, current store.Run) error {
		_, err := tx.ResolveRef(ctx, buildScorecardRef(current))
		isPublished := err == nil
		switch {
		case isPublished, current.Status == client.StatusFailed:
			return errdefs.New(errdefs.Conflict, "cannot cancel run %s: it has already finished", current.ID)
		case !errors.Is(err, store.ErrNotFound):
			return err
		case current.Status == client.StatusCancelled:
			return nil
		}
		return tx.SetRunStatus(ctx, current, client.StatusCancelled, store.TruncateTime(q.Now()))
	})
}

// ResumeRun queues the failed or cancelled run at ref again. If maxUSD is not nil, it replaces the run's cost limit.
func (q *Queue) ResumeRun(ctx context.Context, caller auth.Caller, ref store.Ref, maxUSD *float64) error {
	run, err := q.Reader.findWritableRun(ctx, caller, ref)
	if err != nil {
		return err
	}
	job, err := LoadJob(ctx, q.DB.Reader, run.Run)
	if err != nil {
		return err
	}
	if maxUSD != nil {
		job.Pinned.MaxUSD = maxUSD
	}
	encodedJob, err := encodeJob(job)
	if err != nil {
		return err
	}

	return q.updateRun(ctx, run.Run, func(ctx context.Context, tx *store.Tx, current store.Run) error {
		if err := checkRunResumable(ctx, tx, current); err != nil {
			return err
		}
		if err := tx.SetJob(ctx, current, encodedJob); err != nil {
			return err
		}
		return tx.SetRunStatus(ctx, current, client.StatusQueued, time.Time{})
	})
}

// updateRun reads run again inside a transaction, and passes that row to update.
func (q *Queue) updateRun(
	ctx context.Context, run store.Run, update func(context.Context, *store.Tx, store.Run) error,
) error {
	err := q.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		current, err := tx.GetRun(ctx, run.Tenant, run.ID)
		if err != nil {
			return err
		}
		return update(ctx, tx, current)
	})
	if err != nil {
		return err
	}
	q.OnChanged()
	return nil
}

func checkRunResumable(ctx context.Context, tx *store.Tx, run store.Run) error {
	if run.Status != client.StatusFailed && run.Status != client.StatusCancelled {
		return errdefs.New(errdefs.Conflict,
			"run %s has status %s; only a failed or cancelled run can be resumed", run.ID, run.Status)
	}
	if err := checkTrialsRetained(run); err != nil || run.Schedule == "" {
		return err
	}

	// A schedule prevents overlapping runs by checking only its last run, so no earlier run may become active.
	last, err := tx.GetLastScheduledRun(ctx, run.Tenant, run.Schedule)
	if err == nil && last.ID != run.ID {
		return errdefs.New(errdefs.Conflict,
			"schedule %q has started a newer run, %s; only the last run of a schedule can be resumed", run.Schedule, last.ID)
	}
	return err
}
