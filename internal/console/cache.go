package console

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"
)

const (
	// maxCachedRows is about 200 MiB, which fits the largest scorecard that the registry accepts at 5 trials per case.
	maxCachedRows = 1_000_000
	// entryOverheadRows is the fixed weight of an entry, which bounds the number of small entries.
	entryOverheadRows = 100
	cacheTTL          = 5 * time.Minute

	// At most maxLargeLoads scorecards with more than largeLoadTrials trials load concurrently, to bound memory.
	largeLoadTrials = 20_000
	maxLargeLoads   = 2
)

// pageCache stores expensive results so that pagination does not recompute them. It is shared by all tenants, so a key
// must contain either the user's secret or scorecard ids that the registry returned for the user's own token.
type pageCache struct {
	entries    *otter.Cache[string, cacheValue]
	largeLoads *semaphore.Weighted
}

type cacheValue interface {
	// countRows returns the value's weight in the cache.
	countRows() int
}

func newPageCache() *pageCache {
	return &pageCache{
		largeLoads: semaphore.NewWeighted(maxLargeLoads),
		entries: otter.Must(&otter.Options[string, cacheValue]{
			MaximumWeight:    maxCachedRows,
			Weigher:          func(_ string, value cacheValue) uint32 { return uint32(entryOverheadRows + value.countRows()) },
			ExpiryCalculator: otter.ExpiryWriting[string, cacheValue](cacheTTL),
		}),
	}
}

// getOrLoad returns the cached value for key, or calls load. Concurrent calls with the same key share one load.
// trialCount is the number of trials that load reads into memory.
func getOrLoad[T cacheValue](r *pageRequest, key string, trialCount int, load func(*pageRequest) (T, error)) (T, error) {
	loader := func(ctx context.Context, _ string) (cacheValue, error) {
		if trialCount > largeLoadTrials {
			if err := r.cache.largeLoads.Acquire(ctx, 1); err != nil {
				return nil, err
			}
			defer r.cache.largeLoads.Release(1)
		}

		// Other requests may be waiting for this load, so cancelling r must not cancel it.
		detached := *r
		detached.ctx = context.WithoutCancel(ctx)
		return load(&detached)
	}

	value, err := r.cache.entries.Get(r.ctx, key, otter.LoaderFunc[string, cacheValue](loader))
	typed, _ := value.(T)
	return typed, err
}
