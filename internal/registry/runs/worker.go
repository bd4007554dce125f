package runs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// WorkerOptions configures a Worker.
type WorkerOptions struct {
	DB       *store.Store
	Executor *Executor
	// MaxRuns is the number of runs that this replica executes concurrently. 0 leaves all runs to other replicas.
	MaxRuns       int
	LeaseDuration time.Duration
	Now           func() time.Time
	// OnFinished is called after a run has succeeded or failed, and its status is stored.
	OnFinished func(status string)
	// OnSlotFree is called when a finished run has freed its slot.
	OnSlotFree func()
	// OnReleaseError is called if the final state of a run cannot be stored.
	OnReleaseError func(error)
}

// Worker leases queued runs and executes them.
type Worker struct {
	options WorkerOptions
	// slots holds one element for each run in progress.
	slots   chan struct{}
	running sync.WaitGroup
	// stopped is cancelled by Stop.
	stopped context.Context
	stop    context.CancelFunc
}

// NewWorker returns an idle Worker.
func NewWorker(options WorkerOptions) *Worker {
	stopped, stop := context.WithCancel(context.Background())
	return &Worker{options: options, slots: make(chan struct{}, options.MaxRuns), stopped: stopped, stop: stop}
}

// StartQueuedRuns starts runs until every slot is in use or none is queued. The runs are interrupted when ctx ends.
// It must not be called concurrently with itself.
func (w *Worker) StartQueuedRuns(ctx context.Context) error {
	// Only this loop fills slots, so the send below cannot block.
	for len(w.slots) < cap(w.slots) && w.stopped.Err() == nil {
		row, err := w.options.DB.AcquireRun(ctx, w.options.LeaseDuration)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		run, err := decodeRun(row)
		if err != nil {
			return err
		}

		w.slots <- struct{}{}
		w.running.Go(func() {
			isInterrupted := w.runWithLease(ctx, run)
			<-w.slots
			// An interrupted run waits for the next periodic call, which avoids a busy loop during an outage.
			if !isInterrupted {
				w.options.OnSlotFree()
			}
		})
	}
	return nil
}

// Stop interrupts the runs in progress, which stay available to other replicas, and starts no more.
func (w *Worker) Stop() {
	w.stop()
}

// Wait blocks until no run is in progress.
func (w *Worker) Wait() {
	w.running.Wait()
}

// CountActiveRuns returns the number of runs in progress on this replica.
func (w *Worker) CountActiveRuns() int {
	return len(w.slots)
}

// runWithLease executes run while it renews the lease, and then releases it. An interrupted run keeps its status,
// so that a worker acquires it again.
func (w *Worker) runWithLease(ctx context.Context, run Run) (isInterrupted bool) {
	ctx, cancel := context.WithCancelCause(ctx)
	runLease := &lease{db: w.options.DB, duration: w.options.LeaseDuration, cancel: cancel, run: run}
	unregister := context.AfterFunc(w.stopped, func() { cancel(errStopped) })
	defer unregister()

	var renewal sync.WaitGroup
	renewal.Go(func() { runLease.renewLeaseUntilDone(ctx) })
	runErr := w.options.Executor.executeRun(ctx, runLease)
	isInterrupted = runErr != nil && (ctx.Err() != nil || isInterruption(runErr))
	cancel(nil)
	renewal.Wait()

	var finalStatus, errorMessage string
	switch {
	case isInterrupted:
	case runErr != nil:
		finalStatus = client.StatusFailed
		errorMessage = runErr.Error()
	default:
		finalStatus = client.StatusSucceeded
	}
	runLease.updateState(func(state *client.Run) { state.Error = errorMessage })
	if err := runLease.releaseLeaseWithStatus(ctx, finalStatus, store.TruncateTime(w.options.Now())); err != nil {
		w.options.OnReleaseError(err)
	} else if !isInterrupted {
		w.options.OnFinished(finalStatus)
	}
	return isInterrupted
}

func isInterruption(err error) bool {
	return errors.Is(err, errStopped) || errors.Is(err, store.ErrLeaseLost) || store.IsTransient(err)
}
