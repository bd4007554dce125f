package documents

import (
	"context"

	"github.com/maypok86/otter/v2"

	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/scorecard"
)

const (
	maxCachedRefs       = 20_000
	maxCachedBodyBytes  = 128 << 20
	maxCachedIndexBytes = 128 << 20
	entryOverheadBytes  = 256
)

// Cache holds resolved refs, document bodies and score indexes, each with a size limit, and the watchers of long
// polls. Pass its Invalidate method as store.Options.OnChange.
type Cache struct {
	resolutions *otter.Cache[store.Ref, *Resolution]
	// Documents are immutable, so entries that are keyed by document id never become stale.
	bodies   *otter.Cache[string, []byte]
	indexes  *otter.Cache[string, sizedIndex]
	watchers watcherSet
}

// Resolution is the result of looking up a ref. It is shared, and must not be modified.
type Resolution struct {
	// Record is zero unless Exists is true.
	store.Record
	// err is store.ErrNotFound, store.ErrDownsampled or nil.
	err error
	// loadNumber is the value of Reader.loadCount when the database query started.
	loadNumber uint64
}

// Exists reports whether the ref points to a document.
func (r *Resolution) Exists() bool { return r.err == nil }

type sizedIndex struct {
	*scorecard.Index
	byteCount int
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{
		resolutions: otter.Must(&otter.Options[store.Ref, *Resolution]{MaximumSize: maxCachedRefs}),
		bodies: otter.Must(&otter.Options[string, []byte]{
			MaximumWeight: maxCachedBodyBytes,
			Weigher:       func(_ string, body []byte) uint32 { return uint32(entryOverheadBytes + cap(body)) },
		}),
		indexes: otter.Must(&otter.Options[string, sizedIndex]{
			MaximumWeight: maxCachedIndexBytes,
			Weigher: func(_ string, index sizedIndex) uint32 {
				return uint32(entryOverheadBytes + index.byteCount)
			},
		}),
		watchers: watcherSet{byRef: map[store.Ref]map[periodic.Trigger]struct{}{}},
	}
}

// Invalidate evicts refs and notifies their watchers. The zero Ref notifies all watchers.
//
// It evicts entries instead of updating them, so the order of concurrent calls does not matter, and a load that is
// in flight is discarded.
func (c *Cache) Invalidate(refs ...store.Ref) {
	for _, ref := range refs {
		// Otherwise a source that changes every second would fill the caches with old versions.
		if previous, ok := c.resolutions.Invalidate(ref); ok {
			c.bodies.Invalidate(previous.ID)
			c.indexes.Invalidate(previous.ID)
		}
	}
	// Notify only after all evictions: a poll could otherwise resolve another of its refs to a downsampled version.
	for _, ref := range refs {
		if ref == (store.Ref{}) {
			c.watchers.notifyAllWatchers()
		} else {
			c.watchers.notifyRef(ref)
		}
	}
}

// CountBytes estimates the memory used by cached bodies and indexes.
func (c *Cache) CountBytes() uint64 {
	return c.bodies.WeightedSize() + c.indexes.WeightedSize()
}

// CountWatchedRefs returns the number of distinct refs on which long polls are waiting.
func (c *Cache) CountWatchedRefs() int {
	c.watchers.mu.Lock()
	defer c.watchers.mu.Unlock()
	return len(c.watchers.byRef)
}

// GetOrLoad returns the cached value of key, or calls load. Concurrent misses share one call of load. Its context is
// never cancelled, because one caller's cancellation would fail the others.
func GetOrLoad[K comparable, V any](cache *otter.Cache[K, V], key K, load func(context.Context) (V, error)) (V, error) {
	if value, ok := cache.GetIfPresent(key); ok {
		return value, nil
	}
	loader := otter.LoaderFunc[K, V](func(ctx context.Context, _ K) (V, error) { return load(ctx) })
	return cache.Get(context.Background(), key, loader)
}
