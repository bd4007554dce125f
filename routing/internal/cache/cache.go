// Package cache is a two-level response cache: local memory in front of the store that routers share.
package cache

import (
	"context"
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/state"
)

// Limits of a cache.
const (
	// MaxEntryBytes is the maximum size of a value. Put ignores a larger value.
	MaxEntryBytes = 1_000_000
	DefaultTTL    = 24 * time.Hour
	MaxTTL        = 30 * 24 * time.Hour

	maxLocalBytes      = 32 << 20
	entryOverheadBytes = 128
	// maxQueuedBytes and maxQueuedWrites bound the write-behind queue. When it is full, new entries
	// are cached only locally.
	maxQueuedBytes  = 8 << 20
	maxQueuedWrites = 4096
	closeTimeout    = 500 * time.Millisecond
)

// Options are a Cache's store, clock and logger. All fields are optional.
type Options = statesync.Options

// Cache is safe for concurrent use.
type Cache struct {
	options     Options
	jobs        *statesync.Jobs
	local       *otter.Cache[[32]byte, entry]
	writeQueue  chan queuedWrite
	queuedBytes atomic.Int64
}

// entry is the stored form of a value: its expiry time in big-endian Unix nanoseconds, then the value.
type entry []byte

const expiryBytes = 8

func newEntry(value []byte, expiresAt time.Time) entry {
	e := make(entry, expiryBytes, expiryBytes+len(value))
	binary.BigEndian.PutUint64(e, uint64(expiresAt.UnixNano()))
	return append(e, value...)
}

// getRemainingTTL returns the duration from now until the entry expires. It returns 0 or less for an absent or expired
// entry.
func (e entry) getRemainingTTL(now time.Time) time.Duration {
	if len(e) < expiryBytes {
		return 0
	}
	return time.Duration(int64(binary.BigEndian.Uint64(e)) - now.UnixNano())
}

type queuedWrite struct {
	key   [32]byte
	entry entry
}

// New returns an empty Cache. The caller must close it.
func New(options Options) *Cache {
	options = options.WithDefaults()
	c := &Cache{options: options, jobs: statesync.NewJobs(options), writeQueue: make(chan queuedWrite, maxQueuedWrites)}
	c.local = otter.Must(&otter.Options[[32]byte, entry]{
		MaximumWeight: maxLocalBytes,
		Weigher:       func(_ [32]byte, e entry) uint32 { return uint32(len(e) + entryOverheadBytes) },
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[[32]byte, entry]) time.Duration {
			return max(e.Value.getRemainingTTL(options.Now()), 1)
		}),
		Executor: func(maintenance func()) { maintenance() },
	})
	c.jobs.Go(c.processWriteQueue)
	return c
}

// Get returns the value of key, which the caller must not modify. After a local miss, it waits up to
// 20 ms for the store.
func (c *Cache) Get(ctx context.Context, key [32]byte) ([]byte, bool) {
	if value, ok := c.getLocalValue(key); ok {
		return value, true
	}
	done := c.jobs.StartPrefetch(func(ctx context.Context) { c.loadFromStore(ctx, key) })
	c.jobs.WaitForPrefetch(ctx, done)
	return c.getLocalValue(key)
}

// Put caches a copy of value, and never waits for the store. A ttl of 0 means DefaultTTL, and a ttl
// above MaxTTL is capped.
func (c *Cache) Put(key [32]byte, value []byte, ttl time.Duration) {
	if len(value) > MaxEntryBytes || ttl < 0 {
		return
	}
	if ttl == 0 {
		ttl = DefaultTTL
	}
	e := newEntry(value, c.options.Now().Add(min(ttl, MaxTTL)))
	c.local.Set(key, e)
	c.enqueueWrite(queuedWrite{key: key, entry: e})
}

// Close waits up to closeTimeout for the write queue to drain, and then stops the background jobs.
func (c *Cache) Close() {
	deadline := time.Now().Add(closeTimeout)
	for c.queuedBytes.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
	c.jobs.Close()
	c.local.StopAllGoroutines()
}

func (c *Cache) getLocalValue(key [32]byte) ([]byte, bool) {
	if e, _ := c.local.GetIfPresent(key); e.getRemainingTTL(c.options.Now()) > 0 {
		return e[expiryBytes:], true
	}
	return nil, false
}

func (c *Cache) loadFromStore(ctx context.Context, key [32]byte) {
	stored, err := c.options.Store.Get(ctx, state.BucketCache, string(key[:]))
	c.jobs.LogError("failed to read a response cache entry from the store", err)
	if entry(stored.Value).getRemainingTTL(c.options.Now()) <= 0 {
		return
	}
	c.local.Compute(key, func(current entry, _ bool) (entry, otter.ComputeOp) {
		if current.getRemainingTTL(c.options.Now()) > 0 {
			return current, otter.CancelOp // A concurrent Put stored a newer value during the read.
		}
		return stored.Value, otter.WriteOp
	})
}

// enqueueWrite adds write to the write queue, or drops it if the queue is full.
func (c *Cache) enqueueWrite(write queuedWrite) {
	size := int64(len(write.entry))
	if c.queuedBytes.Add(size) <= maxQueuedBytes {
		select {
		case c.writeQueue <- write:
			return
		default:
		}
	}
	c.queuedBytes.Add(-size)
}

// processWriteQueue writes the queued entries to the store. It writes one entry at a time, so that a ledger write on
// the same connection never waits behind more than one cache entry.
func (c *Cache) processWriteQueue(ctx context.Context) {
	for {
		select {
		case write := <-c.writeQueue:
			c.writeToStore(ctx, write)
		case <-ctx.Done():
			return
		}
	}
}

func (c *Cache) writeToStore(ctx context.Context, write queuedWrite) {
	defer c.queuedBytes.Add(-int64(len(write.entry)))
	if ttl := write.entry.getRemainingTTL(c.options.Now()); ttl > 0 {
		err := c.options.Store.Put(ctx, state.BucketCache, string(write.key[:]), write.entry, ttl)
		c.jobs.LogError("failed to write a response cache entry to the store", err)
	}
}
