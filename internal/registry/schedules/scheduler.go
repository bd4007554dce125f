package schedules

import (
	"context"
	"errors"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/items"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines/schedule"
)

// Scheduler fires schedules, when they are due or on request.
type Scheduler struct {
	DB        *store.Store
	Schedules *items.Repository[client.Schedule]
	Planner   *runs.Planner
	Subjects  *SubjectSelector
	Now       func() time.Time
	// OnFired is called after a firing is committed. missedCount is the number of firings that it skipped.
	OnFired func(outcome string, missedCount int)
}

// FireDueSchedules fires every schedule whose time has come. Several replicas may call it concurrently.
func (s *Scheduler) FireDueSchedules(ctx context.Context) error {
	due, err := Collection.ListItemsDueAtTime(ctx, s.DB.Reader, s.Now(), store.MaxPageSize)
	for _, item := range due {
		_, firingErr := s.attemptFiring(ctx, item, false)
		if !errors.Is(firingErr, store.ErrConcurrentUpdate) {
			err = errors.Join(err, firingErr)
		}
	}
	return err
}

// FireSchedule fires the schedule id now, even if it is paused, and does not change its next time. The outcome is
// client.FiringStarted or client.FiringIdle; any other is an errdefs.Conflict error.
func (s *Scheduler) FireSchedule(ctx context.Context, caller auth.Caller, id string) (client.Firing, error) {
	for {
		item, err := s.Schedules.GetItem(ctx, caller.Tenant, id)
		if err != nil {
			return client.Firing{}, err
		}
		if err := caller.AuthorizeOptionalSource(item.Source); err != nil {
			return client.Firing{}, err
		}

		firing, err := s.attemptFiring(ctx, item, true)
		switch {
		case errors.Is(err, store.ErrConcurrentUpdate):
			continue
		case err != nil:
			return client.Firing{}, err
		case firing.Outcome == client.FiringOverlapped:
			return client.Firing{}, errdefs.New(errdefs.Conflict,
				"run %s of schedule %q is still active; wait for it, or cancel it", firing.ScorecardID, id)
		case firing.Outcome == client.FiringRejected:
			return client.Firing{}, errdefs.New(errdefs.Conflict,
				"schedule %q cannot start a run: %s", id, firing.Error)
		}
		return firing, nil
	}
}

// attemptFiring queues the run and advances the schedule in one transaction. It returns store.ErrConcurrentUpdate if
// another replica committed first, so each firing happens once.
func (s *Scheduler) attemptFiring(ctx context.Context, item scheduleItem, isManual bool) (client.Firing, error) {
	firing, submission, err := s.prepareFiring(ctx, item, isManual)
	isOverlapped := firing.Outcome == client.FiringOverlapped
	if err != nil || isManual && isOverlapped {
		return firing, err
	}

	missedCount := 0
	if !isManual {
		cron, err := schedule.Parse(item.Value.Cron, item.Value.TimeZone)
		if err != nil {
			return firing, err
		}
		var nextAt time.Time
		missedCount, nextAt = cron.CatchUp(item.Value.NextAt, s.Now())
		setNextFiring(&item, nextAt)
	}
	if isOverlapped {
		missedCount++
	} else {
		item.Value.Fired++
	}
	item.Value.Missed += missedCount
	item.Value.Last = &firing

	if err := s.commitFiring(ctx, item, submission); err != nil {
		return firing, err
	}
	s.OnFired(firing.Outcome, missedCount)
	return firing, nil
}

// prepareFiring determines the outcome of a firing, and plans its run. It returns a nil submission unless the outcome
// is client.FiringStarted.
func (s *Scheduler) prepareFiring(
	ctx context.Context, item scheduleItem, isManual bool,
) (client.Firing, *runs.Submission, error) {
	firing := client.Firing{At: store.TruncateTime(s.Now())}
	lastRun, err := s.DB.GetLastScheduledRun(ctx, item.Tenant, item.ID)
	if err != nil {
		return firing, nil, err
	}
	if lastRun.IsActive() {
		firing.Outcome = client.FiringOverlapped
		firing.ScorecardID = lastRun.ID
		return firing, nil, nil
	}

	submission, err := s.planRun(ctx, item, isManual)
	switch {
	case errdefs.IsRejection(err):
		firing.Outcome = client.FiringRejected
		firing.Error = err.Error()
		return firing, nil, nil
	case err != nil:
		return firing, nil, err
	case submission.Job.Sweep != nil && len(submission.Job.Subjects) == 0:
		firing.Outcome = client.FiringIdle
		return firing, nil, nil
	}
	firing.Outcome = client.FiringStarted
	firing.ScorecardID = submission.Run.ID
	return firing, submission, nil
}

func (s *Scheduler) planRun(ctx context.Context, item scheduleItem, isManual bool) (*runs.Submission, error) {
	submission, err := planStoredSchedule(ctx, s.Planner, item)
	if err != nil {
		return nil, err
	}
	submission.Run.State.Schedule = item.ID
	if err := s.Planner.CheckMergeConflicts(ctx, submission); err != nil {
		return nil, err
	}
	if submission.Job.Sweep == nil {
		return submission, nil
	}
	return submission, s.Subjects.assignSubjects(ctx, submission, item.Value, isManual)
}

// commitFiring stores item and, unless submission is nil, queues its run.
func (s *Scheduler) commitFiring(ctx context.Context, item scheduleItem, submission *runs.Submission) (err error) {
	var row store.Run
	var job store.Compressed
	if submission != nil {
		if row, job, err = submission.EncodeRows(); err != nil {
			return err
		}
	}

	return s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := Collection.Put(ctx, tx, item); err != nil || submission == nil {
			return err
		}
		// The last run may have been resumed since prepareFiring read it.
		lastRun, err := tx.GetLastScheduledRun(ctx, item.Tenant, item.ID)
		if err != nil {
			return err
		}
		if lastRun.IsActive() {
			return store.ErrConcurrentUpdate
		}
		// Each schedule has at most one active run, so the tenant's limit on unfinished runs is not applied.
		return tx.AddRun(ctx, row, job)
	})
}
