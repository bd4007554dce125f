package ratelimit

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/state"
)

const (
	syncInterval = 250 * time.Millisecond
	// syncThresholdDivisor triggers an immediate sync once Config.Max/20 requests of a caller are unsynced.
	syncThresholdDivisor = 20
	maxConcurrentSyncs   = 8
	closeTimeout         = time.Second
)

// storedLogs is the stored form of one caller's requests, keyed by writer ID. Each writer replaces
// its whole log, so writes are idempotent.
type storedLogs map[string]requestLog

// syncQueue is the set of counters that have unsynced requests.
type syncQueue struct {
	// trigger starts a sync before syncInterval has elapsed.
	trigger periodic.Trigger
	// lastSyncFailed suppresses trigger, so that a store that is down is retried only once per syncInterval.
	lastSyncFailed atomic.Bool

	mu       sync.Mutex
	counters map[*callerCounter]struct{}
}

// addCounter enqueues counter for the next sync. It returns false if the queue is full.
func (q *syncQueue) addCounter(counter *callerCounter) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.counters) >= maxCallers {
		return false
	}
	q.counters[counter] = struct{}{}
	return true
}

func (q *syncQueue) listCounters() []*callerCounter {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Collect(maps.Keys(q.counters))
}

func (q *syncQueue) removeCounter(counter *callerCounter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.counters, counter)
}

// syncQueuedCounters syncs each queued counter with the store. It stops at the first error. The remaining counters stay
// queued for the next run.
func (l *Limiter) syncQueuedCounters(ctx context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentSyncs)
	for _, counter := range l.syncQueue.listCounters() {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error { return l.syncCounter(ctx, counter) })
	}
	err := group.Wait()
	l.syncQueue.lastSyncFailed.Store(err != nil)
	l.jobs.LogError("failed to sync rate limit counters with the store", err)
}

// syncCounter reads the caller's remote requests from the store, and writes the local ones.
func (l *Limiter) syncCounter(ctx context.Context, counter *callerCounter) error {
	key, err := l.hasher.Hash(ctx, counter.caller)
	if err != nil {
		return err
	}

	syncedCount := 0
	err = statesync.Update(ctx, l.options.Store, state.BucketRates, key, l.config.Window, func(current []byte) ([]byte, error) {
		logs, err := l.applyRemoteLogs(counter, current)
		if err != nil {
			return nil, err
		}
		counter.mu.Lock()
		logs[counter.writerID] = slices.Clone(counter.local)
		syncedCount = counter.unsyncedCount
		counter.mu.Unlock()
		return json.Marshal(logs)
	})
	if err != nil {
		return err
	}

	counter.mu.Lock()
	defer counter.mu.Unlock()
	counter.unsyncedCount -= syncedCount
	if counter.unsyncedCount == 0 {
		l.syncQueue.removeCounter(counter)
	}
	return nil
}

// loadCounter reads the caller's remote requests from the store.
func (l *Limiter) loadCounter(ctx context.Context, counter *callerCounter) {
	key, err := l.hasher.Hash(ctx, counter.caller)
	var entry state.Entry
	if err == nil {
		entry, err = l.options.Store.Get(ctx, state.BucketRates, key)
	}
	if err == nil {
		_, err = l.applyRemoteLogs(counter, entry.Value)
	}
	l.jobs.LogError("failed to load a rate limit counter from the store", err)
}

// applyRemoteLogs decodes storedValue, sets counter.remote to the other writers' requests that are
// still in the window, and returns those writers' logs.
func (l *Limiter) applyRemoteLogs(counter *callerCounter, storedValue []byte) (storedLogs, error) {
	var stored storedLogs
	if storedValue != nil {
		if err := json.Unmarshal(storedValue, &stored); err != nil {
			return nil, err
		}
	}

	windowStart := l.options.Now().Add(-l.config.Window).UnixNano()
	remoteLogs := storedLogs{}
	var merged requestLog
	for writerID, log := range stored {
		log = log.dropExpiredBuckets(windowStart)
		if len(log) > 0 && writerID != counter.writerID {
			remoteLogs[writerID] = log
			merged = append(merged, log...)
		}
	}
	slices.SortFunc(merged, func(a, b requestBucket) int { return cmp.Compare(a.LatestAt, b.LatestAt) })

	counter.mu.Lock()
	defer counter.mu.Unlock()
	counter.remote = merged
	return remoteLogs, nil
}
