package state

import (
	"bytes"
	"container/list"
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// entryOverheadBytes approximates an entry's metadata, so that small entries count toward maxBytes.
	entryOverheadBytes  = 128
	expirySweepInterval = time.Minute
)

type memoryStore struct {
	buckets [bucketCount]memoryBucket
	subscribers
}

// NewMemory returns a Store for the routers of one process. It starts no goroutine.
func NewMemory() Store {
	store := &memoryStore{}
	for i := range store.buckets {
		store.buckets[i].config = bucketConfigs[i]
		store.buckets[i].elementsByKey = map[string]*list.Element{}
	}
	return store
}

func (m *memoryStore) Get(_ context.Context, bucket Bucket, key string) (Entry, error) {
	return m.buckets[bucket].readEntry(key), nil
}

func (m *memoryStore) Put(_ context.Context, bucket Bucket, key string, value []byte, ttl time.Duration) error {
	return m.buckets[bucket].writeEntry(key, value, ttl, nil)
}

func (m *memoryStore) CompareAndSwap(
	_ context.Context, bucket Bucket, key string, value []byte, ttl time.Duration, revision uint64,
) error {
	return m.buckets[bucket].writeEntry(key, value, ttl, &revision)
}

func (m *memoryStore) Publish(message string) {
	m.dispatchMessage(message)
}

func (m *memoryStore) Await(ctx context.Context, done <-chan struct{}) error {
	return waitForJob(ctx, done, nil)
}

func (m *memoryStore) Close() {}

type memoryEntry struct {
	Entry
	key string
	// expiresAt is zero for an entry without a TTL.
	expiresAt time.Time
}

func (e *memoryEntry) countBytes() int {
	return len(e.key) + len(e.Value) + entryOverheadBytes
}

func (e *memoryEntry) isExpired(now time.Time) bool {
	return !e.expiresAt.IsZero() && !now.Before(e.expiresAt)
}

type memoryBucket struct {
	config bucketConfig

	// mu guards the fields below.
	mu            sync.Mutex
	elementsByKey map[string]*list.Element
	// writeOrder is a list of *memoryEntry, least recently written first.
	writeOrder   list.List
	sizeBytes    int
	lastRevision uint64
	lastSweepAt  time.Time
}

func (b *memoryBucket) readEntry(key string) Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	entry := b.findEntry(key, time.Now())
	if entry == nil {
		return Entry{}
	}
	return Entry{Value: bytes.Clone(entry.Value), Revision: entry.Revision}
}

// writeEntry stores value under key for ttl, if the key's revision equals expectedRevision. It writes unconditionally
// if expectedRevision is nil.
func (b *memoryBucket) writeEntry(key string, value []byte, ttl time.Duration, expectedRevision *uint64) error {
	if err := validateValueSize(value); err != nil {
		return err
	}
	now := time.Now()
	entry := &memoryEntry{Entry: Entry{Value: bytes.Clone(value)}, key: key}
	if ttl > 0 {
		entry.expiresAt = now.Add(roundUpToSecond(ttl))
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.removeExpiredEntries(now)

	var currentRevision uint64
	addedBytes := entry.countBytes()
	if existing := b.findEntry(key, now); existing != nil {
		currentRevision = existing.Revision
		addedBytes -= existing.countBytes()
	}
	if expectedRevision != nil && *expectedRevision != currentRevision {
		return ErrConflict
	}
	if !b.config.evictsOldest && b.sizeBytes+addedBytes > b.config.maxBytes {
		return fmt.Errorf("bucket %s has reached its size limit of %d bytes", b.config.name, b.config.maxBytes)
	}

	b.removeEntry(key)
	b.lastRevision++
	entry.Revision = b.lastRevision
	b.elementsByKey[key] = b.writeOrder.PushBack(entry)
	b.sizeBytes += entry.countBytes()
	for b.sizeBytes > b.config.maxBytes {
		b.removeEntry(b.writeOrder.Front().Value.(*memoryEntry).key)
	}
	return nil
}

// findEntry returns the entry for key, or nil if it is absent or expired at now. It removes an expired entry.
func (b *memoryBucket) findEntry(key string, now time.Time) *memoryEntry {
	element := b.elementsByKey[key]
	if element == nil {
		return nil
	}
	entry := element.Value.(*memoryEntry)
	if entry.isExpired(now) {
		b.removeEntry(key)
		return nil
	}
	return entry
}

func (b *memoryBucket) removeEntry(key string) {
	if element := b.elementsByKey[key]; element != nil {
		b.sizeBytes -= b.writeOrder.Remove(element).(*memoryEntry).countBytes()
		delete(b.elementsByKey, key)
	}
}

// removeExpiredEntries frees the expired entries that are never read again, at most once per expirySweepInterval.
func (b *memoryBucket) removeExpiredEntries(now time.Time) {
	if now.Sub(b.lastSweepAt) < expirySweepInterval {
		return
	}
	b.lastSweepAt = now
	for key, element := range b.elementsByKey {
		if element.Value.(*memoryEntry).isExpired(now) {
			b.removeEntry(key)
		}
	}
}
