package catalog

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/evalloop/evalloop/internal/periodic"
)

const (
	fetchTimeout = 30 * time.Second
	maxClockSkew = time.Minute
)

// cacheEntry is the cached state of one provider.
type cacheEntry struct {
	Source
	catalog atomic.Pointer[Catalog]
	// lastError is the message of the latest fetch error, or "" after a success. It is never nil.
	lastError atomic.Pointer[string]
	// fetchLock is a mutex that is held during a fetch. It is a channel so that waiting can be cancelled.
	fetchLock  chan struct{}
	fetchCount atomic.Int64

	// retryTrigger fires after a failed fetch, and refreshTrigger on Cache.RequestRefresh.
	retryTrigger   periodic.Trigger
	refreshTrigger periodic.Trigger
}

func newCacheEntry(source Source) *cacheEntry {
	entry := &cacheEntry{
		Source:         source,
		fetchLock:      make(chan struct{}, 1),
		retryTrigger:   periodic.NewTrigger(),
		refreshTrigger: periodic.NewTrigger(),
	}
	entry.lastError.Store(new(""))
	return entry
}

func (e *cacheEntry) isFailing() bool {
	return *e.lastError.Load() != ""
}

// isFresh reports whether the catalog covers all configured model IDs and is no older than maxAge. A
// catalog dated in the future is stale, or one written with a wrong clock would never be refreshed.
func (e *cacheEntry) isFresh(now time.Time, maxAge time.Duration) bool {
	catalog := e.catalog.Load()
	return catalog.wereAllRequested(e.ModelIDs) && now.Sub(catalog.CheckedAt) <= maxAge && catalog.CheckedAt.Sub(now) < maxClockSkew
}

func (e *cacheEntry) getStatus() Status {
	status := Status{Provider: e.Name, Problem: *e.lastError.Load()}
	if catalog := e.catalog.Load(); catalog != nil {
		status.CheckedAt = catalog.CheckedAt
		status.Models = len(catalog.Models)
	}
	return status
}

// replaceCatalogIfNewer installs persisted if there is no catalog yet, or if persisted is newer and covers all
// configured model IDs. It reports whether it did.
func (e *cacheEntry) replaceCatalogIfNewer(persisted *Catalog) bool {
	current := e.catalog.Load()
	isImprovement := current == nil || (persisted.CheckedAt.After(current.CheckedAt) && persisted.wereAllRequested(e.ModelIDs))
	return isImprovement && len(persisted.Models) > 0 && e.catalog.CompareAndSwap(current, persisted)
}

func (e *cacheEntry) fetchCatalog(ctx context.Context, now func() time.Time) (*Catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	switch models, err := e.ListModels(ctx, e.APIKey, e.ModelIDs); {
	case err != nil && ctx.Err() != nil:
		return nil, errors.New("model catalog request timed out after " + fetchTimeout.String())
	case err != nil:
		return nil, err
	case len(models) == 0:
		return nil, errors.New("the provider returned an empty model catalog")
	default:
		return New(models, e.ModelIDs, now().UTC()), nil
	}
}
