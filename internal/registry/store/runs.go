package store

import (
	"context"
	"errors"
	"time"
)

// The values of runs.status that the store interprets. Every other status is final.
const (
	statusQueued  = "queued"
	statusRunning = "running"
)

// Run is a row of the runs table.
type Run struct {
	// ID is also the id of the scorecard that the run produces.
	ID, Tenant, Source string
	Draft              bool
	// Schedule is the id of the schedule that started the run, if any.
	Schedule string
	// RootID is the run that produced the answers: the rescored run for a rescore, and otherwise ID.
	RootID string
	Status string
	// FinishedAt and TrialsDeletedAt are zero until that event.
	FinishedAt, TrialsDeletedAt time.Time
	// StateJSON holds progress and results, which the store does not interpret.
	StateJSON []byte

	seq         int64
	leaseHolder string
	leaseUntil  int64
}

// IsActive reports whether the run is queued or running, or a worker that is stopping it may still hold its lease.
func (r Run) IsActive() bool {
	return r.Status == statusQueued || r.Status == statusRunning || r.leaseUntil > time.Now().UnixMilli()
}

// RunFilter selects runs. An empty field matches any value.
type RunFilter struct {
	Status, Source, Schedule string
}

const (
	selectRuns = `SELECT seq, id, tenant, source, draft, schedule, root, status, holder, lease_until,
		finished_at, trials_deleted_at, state FROM runs r `
	unfinishedCondition = `status IN ('queued', 'running')`
)

func scanRun(scan ScanFunc) (r Run, err error) {
	var draft, finishedAt, trialsDeletedAt int64
	err = scan(&r.seq, &r.ID, &r.Tenant, &r.Source, &draft, &r.Schedule, &r.RootID, &r.Status, &r.leaseHolder,
		&r.leaseUntil, &finishedAt, &trialsDeletedAt, &r.StateJSON)
	r.Draft = draft != 0
	r.FinishedAt = decodeOptionalTime(finishedAt)
	r.TrialsDeletedAt = decodeOptionalTime(trialsDeletedAt)
	return r, err
}

func decodeOptionalTime(unixMilli int64) time.Time {
	if unixMilli == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli).UTC()
}

// AddRun inserts run with the status "queued". job is the specification that a worker executes.
func (tx *Tx) AddRun(ctx context.Context, run Run, job Compressed) (err error) {
	draft := 0
	if run.Draft {
		draft = 1
	}
	run.seq, err = QueryOne(ctx, tx.Reader, ScanColumn[int64], `INSERT INTO runs
		(id, tenant, source, draft, schedule, root, status, state) VALUES ($1, $2, $3, $4, $5, $6, 'queued', $7) RETURNING seq`,
		run.ID, run.Tenant, run.Source, draft, run.Schedule, run.RootID, run.StateJSON)
	if err != nil {
		return err
	}
	return tx.SetJob(ctx, run, job)
}

// SetJob replaces the job of run.
func (tx *Tx) SetJob(ctx context.Context, run Run, job Compressed) error {
	_, err := tx.Exec(ctx, `INSERT INTO jobs (run, content) VALUES ($1, $2)
		ON CONFLICT (run) DO UPDATE SET content = excluded.content`, run.seq, []byte(job))
	return err
}

// ReadJob returns the decompressed job of run.
func (r Reader) ReadJob(ctx context.Context, run Run) ([]byte, error) {
	return r.queryCompressedValue(ctx, `SELECT content FROM jobs WHERE run = $1`, run.seq)
}

// SetRunStatus updates the status of run. finishedAt must be zero unless status is final.
func (tx *Tx) SetRunStatus(ctx context.Context, run Run, status string, finishedAt time.Time) error {
	_, err := tx.Exec(ctx, `UPDATE runs SET status = $1, finished_at = $2 WHERE seq = $3`,
		status, max(0, finishedAt.UnixMilli()), run.seq)
	return err
}

// GetRun returns the run with the given id, or ErrNotFound.
func (r Reader) GetRun(ctx context.Context, tenant, id string) (Run, error) {
	return QueryOne(ctx, r, scanRun, selectRuns+`WHERE tenant = $1 AND id = $2`, tenant, id)
}

// GetLastScheduledRun returns the most recent run of a schedule, or the zero Run if it has none.
func (r Reader) GetLastScheduledRun(ctx context.Context, tenant, scheduleID string) (Run, error) {
	const query = selectRuns + `WHERE tenant = $1 AND schedule = $2 ORDER BY seq DESC LIMIT 1`
	run, err := QueryOne(ctx, r, scanRun, query, tenant, scheduleID)
	if errors.Is(err, ErrNotFound) {
		return Run{}, nil
	}
	return run, err
}

// CountUnfinishedRuns returns the number of tenant's runs that are queued or running.
func (r Reader) CountUnfinishedRuns(ctx context.Context, tenant string) (int, error) {
	return QueryOne(ctx, r, ScanColumn[int],
		`SELECT count(*) FROM runs WHERE `+unfinishedCondition+` AND tenant = $1`, tenant)
}

// ListRuns returns a page of runs, newest first.
func (r Reader) ListRuns(
	ctx context.Context, tenant string, filter RunFilter, paging Paging,
) (page []Run, next string, err error) {
	upperBound, err := paging.parseDescendingCursor()
	if err != nil {
		return nil, "", err
	}
	const query = selectRuns + `WHERE tenant = $1 AND seq < $2
		AND $3 IN ('', status) AND $4 IN ('', source) AND $5 IN ('', schedule) ORDER BY seq DESC LIMIT $6`
	page, err = QueryAll(ctx, r, scanRun, query,
		tenant, upperBound, filter.Status, filter.Source, filter.Schedule, paging.Limit+1)
	page, next = trimPage(page, paging, func(last Run) string { return formatSeqCursor(last.seq) })
	return page, next, err
}

// ListRunsByRoot returns the run rootID and all its rescores, oldest first.
func (r Reader) ListRunsByRoot(ctx context.Context, rootID string) ([]Run, error) {
	return QueryAll(ctx, r, scanRun, selectRuns+`WHERE root = $1 ORDER BY seq`, rootID)
}
