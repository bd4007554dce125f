package store

import (
	"context"
	"errors"
	"time"
)

// Leases use the replicas' wall clocks. Clock skew can transfer a run too early, but runs.holder is a fencing
// token: the previous holder can write nothing more.

// AcquireRun leases an unfinished run whose lease has expired, or returns ErrNotFound. It prefers the tenants with
// the fewest running runs.
func (s *Store) AcquireRun(ctx context.Context, leaseDuration time.Duration) (run Run, err error) {
	// Checking outside the transaction first keeps idle replicas from contending for the write lock.
	if _, err := s.findUnleasedRun(ctx); err != nil {
		return run, err
	}
	err = s.Write(ctx, func(ctx context.Context, tx *Tx) (err error) {
		if run, err = tx.findUnleasedRun(ctx); err != nil {
			return err
		}
		run.leaseHolder = NewRandomID("")
		run.Status = statusRunning
		_, err = tx.Exec(ctx, `UPDATE runs SET status = $1, holder = $2, lease_until = $3 WHERE seq = $4`,
			run.Status, run.leaseHolder, time.Now().Add(leaseDuration).UnixMilli(), run.seq)
		return err
	})
	return run, err
}

func (r Reader) findUnleasedRun(ctx context.Context) (Run, error) {
	const query = selectRuns + `WHERE ` + unfinishedCondition + ` AND lease_until < $1 ORDER BY
		(SELECT count(*) FROM runs o WHERE o.status = 'running' AND o.tenant = r.tenant AND o.lease_until >= $1), seq LIMIT 1`
	return QueryOne(ctx, r, scanRun, query, time.Now().UnixMilli())
}

// CheckLease returns the current status of a run from AcquireRun, or ErrLeaseLost.
func (tx *Tx) CheckLease(ctx context.Context, run Run) (status string, err error) {
	const query = `SELECT status FROM runs WHERE seq = $1 AND holder = $2`
	status, err = QueryOne(ctx, tx.Reader, ScanColumn[string], query, run.seq, run.leaseHolder)
	if errors.Is(err, ErrNotFound) {
		err = ErrLeaseLost
	}
	return status, err
}

// RenewLease calls CheckLease, stores run.StateJSON, and extends the lease to leaseDuration from now.
// A leaseDuration of 0 releases the lease.
func (tx *Tx) RenewLease(ctx context.Context, run Run, leaseDuration time.Duration) (status string, err error) {
	status, err = tx.CheckLease(ctx, run)
	if err != nil {
		return "", err
	}
	var leaseUntil int64
	if leaseDuration > 0 {
		leaseUntil = time.Now().Add(leaseDuration).UnixMilli()
	}
	_, err = tx.Exec(ctx, `UPDATE runs SET state = $1, lease_until = $2 WHERE seq = $3`, run.StateJSON, leaseUntil, run.seq)
	return status, err
}

// ReleaseAllLeases releases the leases left by a crashed registry. Call it only if IsShared is false.
func (s *Store) ReleaseAllLeases(ctx context.Context) error {
	return s.Write(ctx, func(ctx context.Context, tx *Tx) error {
		_, err := tx.Exec(ctx, `UPDATE runs SET lease_until = 0 WHERE `+unfinishedCondition)
		return err
	})
}
