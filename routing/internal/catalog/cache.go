package catalog

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/state"
)

const (
	maxCatalogAge  = 24 * time.Hour
	startupTimeout = 3 * time.Second
	// ageCheckInterval is how often the cache looks for catalogs that would exceed maxCatalogAge before
	// the next check.
	ageCheckInterval = time.Hour
	// minRequestedRefreshInterval rate-limits RequestRefresh for each provider.
	minRequestedRefreshInterval = time.Minute
	initialRetryBackoff         = 2 * time.Second
	maxRetryBackoff             = 30 * time.Minute
)

// Source is a provider whose catalog is cached.
type Source struct {
	Name string
	providers.ModelLister
	APIKey string
	// ModelIDs are all the IDs that the config lists for this provider.
	ModelIDs []string
	// Identity is the provider's type and URL. A catalog persisted under another Identity is ignored.
	Identity string
}

// Options configures a Cache. All fields are optional.
type Options struct {
	Sources []Source
	// Store shares catalogs between routers.
	Store state.Store
	// Dir persists catalogs on disk, so that they survive a restart while Store is unavailable.
	Dir string
	// OnChange is called when the model lists must be resolved again. Calls are serialized, and may
	// happen before Start returns. OnChange must not call RefreshAll or Close.
	OnChange func()
	Log      *slog.Logger
	Now      func() time.Time
}

// Status describes one provider's catalog.
type Status struct {
	Provider string `json:"provider"`
	// CheckedAt and Models describe the last successful fetch.
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	Models    int       `json:"models"`
	// Problem is the error of the latest fetch, or "" if it succeeded.
	Problem string `json:"problem,omitempty"`
}

// Cache holds the last successfully fetched catalog of each provider. It is safe for concurrent use.
type Cache struct {
	options Options
	entries []*cacheEntry
	disk    diskStorage
	shared  sharedStorage
	// ctx is cancelled by Close.
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	// onChangeMu serializes the calls of Options.OnChange.
	onChangeMu sync.Mutex
}

// NewCache returns an empty Cache. It performs no I/O until Start or RefreshAll.
func NewCache(options Options) *Cache {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Now == nil {
		options.Now = time.Now
	}
	c := &Cache{options: options, disk: diskStorage{dir: options.Dir}, shared: sharedStorage{store: options.Store}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	for _, source := range options.Sources {
		c.entries = append(c.entries, newCacheEntry(source))
	}
	return c
}

// Start loads the persisted catalogs, and fetches those that are missing or stale. It returns when that
// has finished, ctx is done, or startupTimeout has elapsed. Retries and daily refreshes continue in the
// background until Close.
func (c *Cache) Start(ctx context.Context) {
	initialLoadDone := make(chan struct{})
	c.goroutines.Go(func() {
		defer close(initialLoadDone)
		c.forEachEntry(func(entry *cacheEntry) { c.refreshCatalogIfStale(entry, maxCatalogAge) })
	})
	for _, entry := range c.entries {
		c.goroutines.Go(func() { c.retryFailedFetches(entry) })
		c.goroutines.Go(func() { c.serveRefreshRequests(entry) })
	}
	c.goroutines.Go(c.runRefreshLoop)

	select {
	case <-initialLoadDone:
	case <-ctx.Done():
	case <-time.After(startupTimeout):
	}
}

// Get returns the last good catalog of providerName, or nil if there has never been one.
func (c *Cache) Get(providerName string) *Catalog {
	if entry := c.findEntry(providerName); entry != nil {
		return entry.catalog.Load()
	}
	return nil
}

// RefreshAll fetches every catalog now, regardless of its age, and returns the resulting statuses.
func (c *Cache) RefreshAll(ctx context.Context) []Status {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopCancelOnClose := context.AfterFunc(c.ctx, cancel)
	defer stopCancelOnClose()

	c.forEachEntry(func(entry *cacheEntry) { c.refreshEntry(ctx, entry) })
	return c.ListStatuses()
}

// RequestRefresh fetches the catalog of providerName in the background, at most once a minute.
func (c *Cache) RequestRefresh(providerName string) {
	if entry := c.findEntry(providerName); entry != nil {
		entry.refreshTrigger.Fire()
	}
}

// ListStatuses returns one Status per provider, in the order of Options.Sources.
func (c *Cache) ListStatuses() []Status {
	statuses := make([]Status, len(c.entries))
	for i, entry := range c.entries {
		statuses[i] = entry.getStatus()
	}
	return statuses
}

// Close stops the background goroutines and waits for them.
func (c *Cache) Close() {
	c.cancel()
	c.goroutines.Wait()
}

func (c *Cache) findEntry(providerName string) *cacheEntry {
	for _, entry := range c.entries {
		if entry.Name == providerName {
			return entry
		}
	}
	return nil
}

// forEachEntry calls visit concurrently for every cache entry and waits for all calls, so that a slow provider does not
// delay the others.
func (c *Cache) forEachEntry(visit func(*cacheEntry)) {
	var group sync.WaitGroup
	for _, entry := range c.entries {
		group.Go(func() { visit(entry) })
	}
	group.Wait()
}

func (c *Cache) notifyChange() {
	c.onChangeMu.Lock()
	defer c.onChangeMu.Unlock()
	if c.options.OnChange != nil && c.ctx.Err() == nil {
		c.options.OnChange()
	}
}
