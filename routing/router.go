// Package routing serves each request from the first model that can answer it, within a time budget and spend
// limits, and orders the models by scorecards.
//
// Plans are rebuilt when a catalog or a scorecard changes. A request reads its plan from an immutable snapshot,
// so it never waits for planning, and then runs the failover loop over the plan's targets.
// Wire formats and vendor differences belong to package providers.
package routing

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/breaker"
	"github.com/evalloop/evalloop/routing/internal/budget"
	"github.com/evalloop/evalloop/routing/internal/cache"
	"github.com/evalloop/evalloop/routing/internal/catalog"
	"github.com/evalloop/evalloop/routing/internal/picker"
	"github.com/evalloop/evalloop/routing/internal/plan"
	"github.com/evalloop/evalloop/routing/internal/ratelimit"
	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/state"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// Options are a router's dependencies. All are optional.
type Options struct {
	// Observers are notified of the start and end of each request and attempt, in slice order.
	Observers []Observer
	// OnAttempt is called once for each attempt and each skipped model, on the request's goroutine, so it must
	// not block. The event contains no prompt, answer, key or caller.
	OnAttempt func(stats.Attempt)
	// Adapters replaces the adapters of configured providers, by provider name.
	Adapters map[string]providers.Provider
	// Store holds spend ledgers, breaker state, rate limit counts, catalogs and the response cache.
	// The default is in memory. Close the router before the store.
	Store state.Store
	// CatalogueDir is a directory that keeps the providers' catalogs across restarts.
	CatalogueDir string
	// Previous is the router that this one replaces, as after a config change.
	// Its scorecards, its leaders and its measurements of each model carry over.
	Previous *Router
	Log      *slog.Logger
	// Now is the clock for event timestamps and score ages. Timeouts always use the real clock.
	Now func() time.Time
}

// Router routes requests to models. It is safe for concurrent use.
type Router struct {
	config    Config
	log       *slog.Logger
	now       func() time.Time
	observers []Observer

	planner *plan.Planner
	// defaultProfile applies to a request that names a route but no profile.
	defaultProfile *plan.Profile
	snapshots      *snapshotManager
	selector       *picker.Selector

	catalogs *catalog.Cache
	breaker  *breaker.Breaker
	spend    *budget.Limiter
	cache    *responseCache
	// rateLimiter is nil if the config sets no rate limit.
	rateLimiter *ratelimit.Limiter

	// priceWarnings limits the warning about an unknown price to one for each provider.
	priceWarnings map[string]*sync.Once
}

// New validates config and returns its router, which must be closed. It waits up to three seconds for the
// providers' catalogs. The error is a schema.Problems.
func New(config Config, options Options) (*Router, error) {
	adapters, err := config.validateAndCreateAdapters(options.Adapters)
	if err != nil {
		return nil, err
	}
	config = config.applyDefaults()
	deps := statesync.Options{Store: options.Store, Now: options.Now, Log: options.Log}.WithDefaults()

	r := &Router{
		config:         config,
		log:            deps.Log,
		now:            deps.Now,
		observers:      collectObservers(options),
		defaultProfile: config.resolveProfile("", nil),
		selector:       picker.NewSelector(picker.PickFirst{}, uint64(deps.Now().UnixNano())),
		breaker:        breaker.New(deps),
		spend:          budget.New(config.Spend, deps),
		cache:          &responseCache{entries: cache.New(deps), configDigests: computeConfigDigests(&config)},
		priceWarnings:  map[string]*sync.Once{},
	}
	if config.RateLimit != nil {
		r.rateLimiter = ratelimit.New(*config.RateLimit, deps)
	}

	r.planner = &plan.Planner{Endpoints: map[string]*plan.Endpoint{}, Trust: config.Trust, GetCircuit: r.breaker.GetCircuit}
	for name, provider := range config.Providers {
		r.planner.Endpoints[name] = provider.newEndpoint(name, adapters[name], options.Adapters[name] != nil, r.breaker)
		r.priceWarnings[name] = new(sync.Once)
	}
	for _, name := range r.ListProfiles() {
		r.planner.Profiles = append(r.planner.Profiles, config.resolveProfile(name, r.planner.Endpoints))
	}

	r.snapshots = &snapshotManager{planner: r.planner, log: deps.Log, now: deps.Now}
	r.catalogs = catalog.NewCache(catalog.Options{
		Sources:  config.listCatalogSources(r.planner),
		Store:    deps.Store,
		Dir:      options.CatalogueDir,
		OnChange: r.snapshots.refreshLists,
		Log:      deps.Log,
		Now:      deps.Now,
	})
	r.planner.GetCatalog = r.catalogs.Get
	r.planner.GetTracker = r.snapshots.getTracker

	var previous *snapshotManager
	if options.Previous != nil {
		previous = options.Previous.snapshots
	}
	r.snapshots.initializeSnapshot(previous, func() { r.catalogs.Start(context.Background()) })
	return r, nil
}

// Close stops background work and returns unspent leases. All requests must have finished.
func (r *Router) Close() {
	r.catalogs.Close()
	if r.rateLimiter != nil {
		r.rateLimiter.Close()
	}
	r.cache.entries.Close()
	r.spend.Close()
	r.breaker.Close()
}

// SetScorecards replaces the scorecards that order the lists. Requests that start after it returns use the new order.
func (r *Router) SetScorecards(scorecards []*scorecard.Index) {
	r.snapshots.setScorecards(scorecards)
}

// ListProfiles returns the sorted profile and tier names that a request may use as its model.
func (r *Router) ListProfiles() []string {
	return listSortedKeys(r.config.Profiles)
}

// HasModels reports whether any profile has a model that the router's own keys can call.
func (r *Router) HasModels() bool {
	return len(r.snapshots.current.Load().Lists.Listed) > 0
}

// Name returns the router's name, which is the source of its candidates.
func (r *Router) Name() string { return r.config.Name }

func listSortedKeys[V any](byName map[string]V) []string {
	return slices.Sorted(maps.Keys(byName))
}
