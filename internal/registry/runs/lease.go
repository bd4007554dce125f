package runs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// renewalDelay is the pause between two renewals, and therefore about how stale the progress in a run's record can be.
const renewalDelay = 300 * time.Millisecond

// errStopped is the cancellation cause when a run is cancelled, its lease is lost, or the worker stops.
var errStopped = errors.New("run was interrupted: it was cancelled, its lease was lost, or the worker stopped")

// lease is this replica's exclusive right to execute a run. It holds the run's state, and stores it at each renewal.
type lease struct {
	db       *store.Store
	duration time.Duration
	// cancel interrupts the execution.
	cancel context.CancelCauseFunc

	mu  sync.Mutex // guards run.State
	run Run
}

// getRun returns a shallow copy of the run.
func (l *lease) getRun() Run {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.run
}

// updateState calls update under the lock. Copies from getRun share slices with the state, so update must replace a
// slice instead of writing to its elements.
func (l *lease) updateState(update func(*client.Run)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	update(&l.run.State)
}

// renewLeaseUntilDone renews the lease repeatedly until ctx ends.
func (l *lease) renewLeaseUntilDone(ctx context.Context) {
	// A replica that cannot reach the database must stop spending once another replica may hold the lease.
	expiry := time.AfterFunc(l.duration, func() { l.cancel(errStopped) })
	defer expiry.Stop()
	// The delay starts after each write. A fixed rate would queue renewals back to back on a slow database.
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewalDelay):
		}
		err := l.writeActiveRun(ctx, func(ctx context.Context, tx *store.Tx) (string, error) {
			return l.storeState(ctx, tx, l.duration)
		})
		if err == nil {
			expiry.Reset(l.duration)
		}
	}
}

// storeState stores the run's state and extends the lease to duration from now. It returns the run's status.
func (l *lease) storeState(ctx context.Context, tx *store.Tx, duration time.Duration) (status string, err error) {
	row, err := l.getRun().encodeRow()
	if err != nil {
		return "", err
	}
	return tx.RenewLease(ctx, row, duration)
}

// writeActiveRun calls update, which returns the run's status, in a transaction. It interrupts the execution if
// the lease is lost or that status is no longer "running".
func (l *lease) writeActiveRun(
	ctx context.Context, update func(context.Context, *store.Tx) (status string, err error),
) error {
	var status string
	err := l.db.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		status, err = update(ctx, tx)
		return err
	})
	if errors.Is(err, store.ErrLeaseLost) || err == nil && status != client.StatusRunning {
		l.cancel(errStopped)
	}
	return err
}

// releaseLeaseWithStatus stores the state and releases the lease. It also sets finalStatus, unless that is empty or the
// run is no longer running.
func (l *lease) releaseLeaseWithStatus(ctx context.Context, finalStatus string, finishedAt time.Time) error {
	return l.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		status, err := l.storeState(ctx, tx, 0)
		if err != nil || finalStatus == "" || status != client.StatusRunning {
			return err
		}
		return tx.SetRunStatus(ctx, l.getRun().Run, finalStatus, finishedAt)
	})
}
