// Package ratelimit limits each caller's requests in a sliding window.
//
// Each decision uses local memory, so a single router never exceeds the limit. Routers sync their
// counts in the background, so several routers together may exceed it slightly.
// docs/design/rate-limit.md gives the bounds.
package ratelimit

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/routing/internal/statesync"
)

const (
	// maxCallers bounds the counters in memory. The least active are evicted, and reloaded from the
	// store on their next request.
	maxCallers = 100_000
	// maxBuckets bounds the size of a requestLog. If Config.Max is higher, requests are bucketed by time.
	maxBuckets = 64
)

// Options are a Limiter's store, clock and logger. All fields are optional.
type Options = statesync.Options

// Limiter is a per-caller rate limiter. It is safe for concurrent use.
type Limiter struct {
	config  Config
	options Options
	// bucketWidth is in nanoseconds.
	bucketWidth int64
	jobs        *statesync.Jobs
	hasher      *statesync.CallerHasher
	counters    *otter.Cache[statesync.CallerDigest, *callerCounter]
	syncQueue   syncQueue
}

// callerCounter holds one caller's requests, as far as this router knows them.
type callerCounter struct {
	caller statesync.CallerDigest
	// writerID is the key of local in the store. It is unique to this counter, so the requests of an
	// evicted counter of the same caller are counted as remote.
	writerID string
	// loaded is closed when the initial read from the store has finished.
	loaded <-chan struct{}

	// mu guards the fields below.
	mu            sync.Mutex
	local         requestLog
	remote        requestLog
	unsyncedCount int
}

// New returns a Limiter for a config that has passed Validate. The caller must close it.
func New(config Config, options Options) *Limiter {
	options = options.WithDefaults()
	l := &Limiter{
		config:      config,
		options:     options,
		bucketWidth: 1,
		jobs:        statesync.NewJobs(options),
		hasher:      statesync.NewCallerHasher(options.Store),
		syncQueue:   syncQueue{trigger: periodic.NewTrigger(), counters: map[*callerCounter]struct{}{}},
	}
	if config.Max > maxBuckets {
		l.bucketWidth = max(1, int64(config.Window/maxBuckets))
	}
	l.counters = otter.Must(&otter.Options[statesync.CallerDigest, *callerCounter]{
		MaximumSize:      maxCallers,
		ExpiryCalculator: otter.ExpiryAccessing[statesync.CallerDigest, *callerCounter](config.Window),
		Executor:         func(maintenance func()) { maintenance() },
	})
	l.jobs.RunPeriodically(syncInterval, l.syncQueue.trigger, l.syncQueuedCounters)
	return l
}

// Allow counts a request and returns true, or returns false and the time until a retry can succeed.
// It does not count a rejected request, or a request whose caller is "". It waits for the store only
// for a caller that this router has not seen within the window, and then for at most 20 ms.
func (l *Limiter) Allow(ctx context.Context, caller string) (ok bool, retryAfter time.Duration) {
	if caller == "" {
		return true, 0
	}
	counter := l.getOrCreateCounter(statesync.DigestCaller(caller))
	l.jobs.WaitForPrefetch(ctx, counter.loaded)

	counter.mu.Lock()
	defer counter.mu.Unlock()
	now := l.options.Now().UnixNano()
	windowStart := now - int64(l.config.Window)
	counter.local = counter.local.dropExpiredBuckets(windowStart)
	counter.remote = counter.remote.dropExpiredBuckets(windowStart)
	if excess := counter.local.countRequests() + counter.remote.countRequests() - l.config.Max; excess >= 0 {
		return false, time.Duration(findNthOldestTime(counter.local, counter.remote, excess+1) - windowStart)
	}

	counter.local = counter.local.appendRequest(now, l.bucketWidth)
	if counter.unsyncedCount > 0 || l.syncQueue.addCounter(counter) {
		counter.unsyncedCount++
	}
	if counter.unsyncedCount >= l.config.Max/syncThresholdDivisor && !l.syncQueue.lastSyncFailed.Load() {
		l.syncQueue.trigger.Fire()
	}
	return true, 0
}

func (l *Limiter) getOrCreateCounter(caller statesync.CallerDigest) *callerCounter {
	counter, _ := l.counters.ComputeIfAbsent(caller, func() (*callerCounter, bool) {
		created := &callerCounter{caller: caller, writerID: rand.Text()[:12]}
		created.loaded = l.jobs.StartPrefetch(func(ctx context.Context) { l.loadCounter(ctx, created) })
		return created, false
	})
	return counter
}

// Close stops the background sync, and writes the unsynced counts for at most closeTimeout.
func (l *Limiter) Close() {
	l.jobs.Close()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	l.syncQueuedCounters(ctx)
	l.counters.StopAllGoroutines()
}
