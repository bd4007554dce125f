package statesync

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/routing/state"
)

const (
	// prefetchWaitTimeout is the maximum time that a request waits for a best-effort read.
	prefetchWaitTimeout     = 20 * time.Millisecond
	maxConcurrentPrefetches = 256
	errorLogInterval        = time.Minute
)

// Jobs owns the background goroutines that access a store on behalf of requests.
type Jobs struct {
	store             state.Store
	log               *slog.Logger
	ctx               context.Context
	cancel            context.CancelFunc
	prefetchSemaphore chan struct{}
	// lastErrorLogAt is in Unix nanoseconds.
	lastErrorLogAt atomic.Int64

	// startMu prevents a job from starting after Close has begun to wait on goroutines.
	startMu    sync.RWMutex
	goroutines sync.WaitGroup
}

// NewJobs returns an empty group of jobs. options must be the result of Options.WithDefaults.
func NewJobs(options Options) *Jobs {
	ctx, cancel := context.WithCancel(context.Background())
	return &Jobs{
		store:             options.Store,
		log:               options.Log,
		ctx:               ctx,
		cancel:            cancel,
		prefetchSemaphore: make(chan struct{}, maxConcurrentPrefetches),
	}
}

// Go runs job in a goroutine, with a context that Close cancels. After Close it returns false and
// does not run job.
func (j *Jobs) Go(job func(context.Context)) bool {
	j.startMu.RLock()
	defer j.startMu.RUnlock()
	if j.ctx.Err() != nil {
		return false
	}
	j.goroutines.Go(func() { job(j.ctx) })
	return true
}

// RunPeriodically runs job in the background: immediately, once per interval, and whenever
// trigger, which may be nil, fires.
func (j *Jobs) RunPeriodically(interval time.Duration, trigger periodic.Trigger, job func(context.Context)) {
	j.Go(func(ctx context.Context) {
		periodic.Run(ctx, periodic.Job{Schedule: periodic.Every(interval), Trigger: trigger, RunAtStart: true, Run: job})
	})
}

// Subscribe passes the store's published messages to handler until Close.
func (j *Jobs) Subscribe(handler func(message string)) {
	j.store.Subscribe(j.ctx, handler)
}

// StartPrefetch runs a best-effort read in the background, unless maxConcurrentPrefetches are in
// flight. The returned channel is closed when read has returned or was skipped.
func (j *Jobs) StartPrefetch(read func(context.Context)) <-chan struct{} {
	done := make(chan struct{})
	select {
	case j.prefetchSemaphore <- struct{}{}:
	default:
		close(done)
		return done
	}

	finishPrefetch := func() {
		<-j.prefetchSemaphore
		close(done)
	}
	started := j.Go(func(ctx context.Context) {
		defer finishPrefetch()
		read(ctx)
	})
	if !started {
		finishPrefetch()
	}
	return done
}

// WaitForPrefetch waits up to prefetchWaitTimeout for a channel from StartPrefetch. It returns
// immediately while the store is unresponsive.
func (j *Jobs) WaitForPrefetch(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	default:
		ctx, cancel := context.WithTimeout(ctx, prefetchWaitTimeout)
		defer cancel()
		_ = j.store.Await(ctx, done) // After any error, the request proceeds without the result.
	}
}

// LogError logs a non-nil err as a warning, at most once per errorLogInterval. It ignores
// cancellation, and state.ErrUnavailable, because the NATS connection logs outages itself.
func (j *Jobs) LogError(message string, err error) {
	if err == nil || errors.Is(err, state.ErrUnavailable) || errors.Is(err, context.Canceled) {
		return
	}
	now := time.Now().UnixNano()
	lastLogAt := j.lastErrorLogAt.Load()
	if now-lastLogAt >= int64(errorLogInterval) && j.lastErrorLogAt.CompareAndSwap(lastLogAt, now) {
		j.log.Warn(message, "error", err)
	}
}

// Close cancels the jobs and waits for them to return.
func (j *Jobs) Close() {
	j.startMu.Lock()
	j.cancel()
	j.startMu.Unlock()
	j.goroutines.Wait()
}
