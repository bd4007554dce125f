package catalog

import (
	"context"
	"time"

	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/routing/state"
)

// runRefreshLoop keeps every catalog younger than maxCatalogAge, until Close.
func (c *Cache) runRefreshLoop() {
	periodic.Run(c.ctx, periodic.Job{Schedule: periodic.Every(ageCheckInterval), Run: func(context.Context) {
		c.forEachEntry(func(entry *cacheEntry) { c.refreshCatalogIfStale(entry, maxCatalogAge-ageCheckInterval) })
	}})
}

// serveRefreshRequests handles RequestRefresh for one provider, until Close.
func (c *Cache) serveRefreshRequests(entry *cacheEntry) {
	periodic.Run(c.ctx, periodic.Job{Trigger: entry.refreshTrigger, Run: func(ctx context.Context) {
		c.refreshEntry(ctx, entry)
		_ = state.SleepContext(ctx, minRequestedRefreshInterval) // periodic.Run handles cancellation.
	}})
}

// retryFailedFetches retries each failed fetch with exponential backoff, until Close.
func (c *Cache) retryFailedFetches(entry *cacheEntry) {
	periodic.Run(c.ctx, periodic.Job{Trigger: entry.retryTrigger, Run: func(ctx context.Context) {
		backoff := initialRetryBackoff
		for entry.isFailing() && state.SleepContext(ctx, backoff) == nil {
			if entry.isFailing() {
				c.refreshEntry(ctx, entry)
			}
			backoff = min(2*backoff, maxRetryBackoff)
		}
	}})
}

// refreshCatalogIfStale fetches from the provider only if no persisted catalog, including one that another
// router fetched, is younger than maxAge.
func (c *Cache) refreshCatalogIfStale(entry *cacheEntry, maxAge time.Duration) {
	for _, storage := range [...]storage{c.disk, c.shared} {
		if !entry.isFresh(c.options.Now(), maxAge) {
			c.restoreCatalog(entry, storage)
		}
	}
	if entry.isFresh(c.options.Now(), maxAge) {
		return
	}
	c.refreshEntry(c.ctx, entry)
	if entry.isFailing() && entry.catalog.Load() != nil {
		// The catalog is unchanged, but some of its models may have come within expiryNoticePeriod.
		c.notifyChange()
	}
}

// refreshEntry fetches the catalog from the provider. Calls that queue behind the same fetch are
// coalesced into one further fetch.
func (c *Cache) refreshEntry(ctx context.Context, entry *cacheEntry) {
	fetchCountBefore := entry.fetchCount.Load()
	select {
	case entry.fetchLock <- struct{}{}:
		defer func() { <-entry.fetchLock }()
	case <-ctx.Done():
		return
	}
	if !entry.fetchCount.CompareAndSwap(fetchCountBefore, fetchCountBefore+1) {
		return // A fetch that started after this call has already finished.
	}

	switch catalog, err := entry.fetchCatalog(ctx, c.options.Now); {
	case err == nil:
		entry.catalog.Store(catalog)
		entry.lastError.Store(new(""))
		c.notifyChange()
		c.persistCatalog(entry, catalog)
	case ctx.Err() != nil:
		entry.fetchCount.Store(fetchCountBefore) // A cancelled fetch must not satisfy the queued calls.
	default:
		if previousError := entry.lastError.Swap(new(err.Error())); *previousError != err.Error() {
			c.options.Log.Warn("failed to fetch the provider's model catalog", "provider", entry.Name, "problem", err)
		}
		entry.retryTrigger.Fire()
	}
}
