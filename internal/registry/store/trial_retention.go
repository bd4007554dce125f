package store

import (
	"context"
	"time"
)

// A root run and its rescores hold copies of the same answers, so their trials are retained or deleted together.

// RetentionCutoffs are the times before which a run must have finished for its trials to expire. Versions applies
// to runs that published a version, and Drafts to all others. The zero time disables expiry.
type RetentionCutoffs struct {
	Drafts, Versions time.Time
}

// reusableCondition matches a sweep r until its schedule's next run has had the chance to reuse r's answers.
const reusableCondition = `(EXISTS (SELECT 1 FROM items i WHERE i.tenant = r.tenant
		AND i.kind = 'schedule' AND i.id = r.schedule)
	AND EXISTS (SELECT 1 FROM trials t WHERE t.run = r.seq AND t.model > '')
	AND NOT EXISTS (SELECT 1 FROM runs n WHERE n.tenant = r.tenant AND n.schedule = r.schedule AND n.seq > r.seq
		AND n.status IN ('succeeded', 'failed')))`

// expiredCondition matches a root run r that is not reusable, if neither r nor any of its rescores is unfinished,
// newer than its cutoff ($1 for drafts, $2 for versions), pinned, or the newest version of its source.
const expiredCondition = `r.root = r.id AND r.trials_deleted_at = 0 AND NOT ` + reusableCondition + `
	AND NOT EXISTS (SELECT 1 FROM runs m LEFT JOIN documents d ON d.id = m.id WHERE m.root = r.id AND (
		m.` + unfinishedCondition + ` OR coalesce(d.version, 0) = 0 AND m.finished_at >= $1
		OR d.version > 0 AND m.finished_at >= $2 OR ` + protectedCondition + `))`

// ListExpiredRuns returns up to limit root runs, of any tenant, whose trials have expired. It starts after the run
// after, which is the zero Run for the first page.
func (r Reader) ListExpiredRuns(ctx context.Context, cutoffs RetentionCutoffs, after Run, limit int) ([]Run, error) {
	const query = selectRuns + `WHERE ` + expiredCondition + ` AND r.seq > $3 ORDER BY r.seq LIMIT $4`
	return QueryAll(ctx, r, scanRun, query, cutoffs.Drafts.UnixMilli(), cutoffs.Versions.UnixMilli(), after.seq, limit)
}

// ExpireTrials calls MarkTrialsDeleted for a run from ListExpiredRuns, unless it has since been pinned or resumed.
func (tx *Tx) ExpireTrials(ctx context.Context, cutoffs RetentionCutoffs, run Run, now time.Time) error {
	const query = `SELECT 1 FROM runs r WHERE ` + expiredCondition + ` AND r.seq = $3`
	matches, err := QueryAll(ctx, tx.Reader, ScanColumn[int], query,
		cutoffs.Drafts.UnixMilli(), cutoffs.Versions.UnixMilli(), run.seq)
	if err != nil || len(matches) == 0 {
		return err
	}
	return tx.MarkTrialsDeleted(ctx, run.RootID, now)
}

// ListPinnedRunIDs returns the ids, among the run rootID and its rescores, that a label, decision or claim pins.
func (r Reader) ListPinnedRunIDs(ctx context.Context, rootID string) ([]string, error) {
	const query = `SELECT d.id FROM runs m JOIN documents d ON d.id = m.id WHERE m.root = $1 AND d.cited = 1 ORDER BY m.seq`
	return QueryAll(ctx, r, ScanColumn[string], query, rootID)
}

// MarkTrialsDeleted soft-deletes the trials of the run rootID and of its rescores. PurgeTrials deletes the rows.
func (tx *Tx) MarkTrialsDeleted(ctx context.Context, rootID string, now time.Time) error {
	_, err := tx.Exec(ctx, `UPDATE runs SET trials_deleted_at = $1, to_purge = 1 WHERE root = $2 AND trials_deleted_at = 0`,
		now.UnixMilli(), rootID)
	return err
}

// ListRunsToPurge returns the runs whose trials are soft-deleted and not yet purged.
func (r Reader) ListRunsToPurge(ctx context.Context) ([]Run, error) {
	return QueryAll(ctx, r, scanRun, selectRuns+`WHERE to_purge = 1`)
}

// PurgeTrials deletes the trials of a run from ListRunsToPurge. If job is not nil, it replaces the run's job.
func (s *Store) PurgeTrials(ctx context.Context, run Run, job Compressed) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		var isDone bool
		err := s.Write(ctx, func(ctx context.Context, tx *Tx) (err error) {
			isDone, err = tx.purgeTrialBatch(ctx, run, job)
			return err
		})
		if err != nil || isDone {
			return err
		}
	}
}

func (tx *Tx) purgeTrialBatch(ctx context.Context, run Run, job Compressed) (isDone bool, err error) {
	// The batch size bounds how long this transaction blocks other writes.
	const batchSize = 2000
	deletedCount, err := tx.Exec(ctx,
		`DELETE FROM trials WHERE seq IN (SELECT seq FROM trials WHERE run = $1 ORDER BY seq LIMIT $2)`, run.seq, batchSize)
	if err != nil || deletedCount == batchSize {
		return false, err
	}
	_, err = tx.Exec(ctx, `UPDATE runs SET to_purge = 0 WHERE seq = $1`, run.seq)
	if err != nil || job == nil {
		return true, err
	}
	return true, tx.SetJob(ctx, run, job)
}
