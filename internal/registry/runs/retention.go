package runs

import (
	"context"
	"slices"
	"time"

	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines/trace"
)

const (
	expiryInterval = time.Hour
	// expiryBatchSize is the number of runs expired per transaction.
	expiryBatchSize = 100
)

// Retention deletes trials on request and when they expire. Scorecards are not affected.
type Retention struct {
	DB     *store.Store
	Reader *Reader
	// DraftTTL applies to runs that published no version, and VersionTTL to runs whose version is no longer the
	// newest. 0 retains trials indefinitely.
	DraftTTL, VersionTTL time.Duration
	Now                  func() time.Time

	// lastExpiryAt is accessed only by PruneTrials.
	lastExpiryAt time.Time
}

// DeleteTrials deletes the trials of the run at ref, of its root run, and of all their rescores. Unless force is
// set, it rejects runs that a label, decision or claim references.
func (r *Retention) DeleteTrials(ctx context.Context, caller auth.Caller, ref store.Ref, force bool) error {
	run, err := r.Reader.findWritableRun(ctx, caller, ref)
	if err != nil {
		return err
	}
	err = r.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := checkTrialsDeletable(ctx, tx, run.Run, force); err != nil {
			return err
		}
		return tx.MarkTrialsDeleted(ctx, run.RootID, r.Now())
	})
	if err != nil {
		return err
	}
	return r.purgeTrials(ctx)
}

func checkTrialsDeletable(ctx context.Context, tx *store.Tx, run store.Run, force bool) error {
	related, err := tx.ListRunsByRoot(ctx, run.RootID)
	if err != nil {
		return err
	}
	if index := slices.IndexFunc(related, store.Run.IsActive); index >= 0 {
		return errdefs.New(errdefs.Conflict, "cannot delete trials: run %s is still active; wait for it, or cancel it",
			related[index].ID)
	}

	pinnedIDs, err := tx.ListPinnedRunIDs(ctx, run.RootID)
	if err != nil {
		return err
	}
	if len(pinnedIDs) > 0 && !force && run.TrialsDeletedAt.IsZero() {
		return errdefs.New(errdefs.Conflict,
			"cannot delete trials: scorecard %s is referenced by a label, decision or claim; set force=true to override",
			pinnedIDs[0])
	}
	return nil
}

// PruneTrials purges soft-deleted trials and, once per expiryInterval, soft-deletes expired ones first.
// It must not be called concurrently with itself.
func (r *Retention) PruneTrials(ctx context.Context) error {
	now := r.Now()
	if now.Sub(r.lastExpiryAt) >= expiryInterval {
		r.lastExpiryAt = now
		if err := r.expireTrials(ctx, now); err != nil {
			return err
		}
	}
	return r.purgeTrials(ctx)
}

func (r *Retention) expireTrials(ctx context.Context, now time.Time) error {
	cutoffs := store.RetentionCutoffs{
		Drafts:   computeCutoff(now, r.DraftTTL),
		Versions: computeCutoff(now, r.VersionTTL),
	}
	var last store.Run
	for {
		expired, err := r.DB.ListExpiredRuns(ctx, cutoffs, last, expiryBatchSize)
		if err != nil || len(expired) == 0 {
			return err
		}
		err = r.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			for _, run := range expired {
				if err := tx.ExpireTrials(ctx, cutoffs, run, now); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		last = expired[len(expired)-1]
	}
}

func computeCutoff(now time.Time, ttl time.Duration) time.Time {
	if ttl == 0 {
		return time.Time{}
	}
	return now.Add(-ttl)
}

func (r *Retention) purgeTrials(ctx context.Context) error {
	rows, err := r.DB.ListRunsToPurge(ctx)
	if err != nil {
		return err
	}
	for _, run := range rows {
		job, err := r.encodeJobWithoutTraces(ctx, run)
		if err != nil {
			return err
		}
		if err := r.DB.PurgeTrials(ctx, run, job); err != nil {
			return err
		}
	}
	return nil
}

// encodeJobWithoutTraces removes the traces, which contain answers, from the job of run. The rest of the job is
// still needed by VerifyManifest. It returns nil if the job has no traces.
func (r *Retention) encodeJobWithoutTraces(ctx context.Context, run store.Run) (store.Compressed, error) {
	job, err := LoadJob(ctx, r.DB.Reader, run)
	if err != nil || len(job.Submitted.Traces) == 0 {
		return nil, err
	}
	// pipelines.ParseRequest requires at least one trace.
	placeholder := []trace.Trace{{CaseID: job.Submitted.Traces[0].CaseID, Events: []trace.Event{}}}
	job.Submitted.Traces = placeholder
	job.Pinned.Traces = placeholder
	return encodeJob(job)
}
