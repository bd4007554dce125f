// Package plan turns profiles, catalogs and scorecards into plans: the ordered targets that a request may try.
//
// It is pure: it performs no I/O, reads no clock and writes no log, and its results are immutable. Circuits and
// trackers, which do change, belong to the caller; a plan only points to them.
//
//	Profile + catalogs         -> ResolvedLists  (Planner.ResolveLists)
//	ResolvedLists + scorecards -> Snapshot       (Planner.BuildSnapshot)
//	Snapshot -> Plan -> Target -> Deployment
package plan

import (
	"time"

	"github.com/evalloop/evalloop/routing/internal/adaptive"
	"github.com/evalloop/evalloop/routing/internal/breaker"
	"github.com/evalloop/evalloop/routing/internal/catalog"
	"github.com/evalloop/evalloop/scorecard"
)

// Planner builds plans from one config. It is safe for concurrent use if its functions are.
type Planner struct {
	// Profiles is sorted by name.
	Profiles  []*Profile
	Endpoints map[string]*Endpoint
	Trust     catalog.Trust

	// GetCatalog returns the provider's catalog, or nil if it has none.
	GetCatalog func(provider string) *catalog.Catalog
	// GetCircuit and GetTracker return the same value each time for the same argument.
	GetCircuit func(name string) *breaker.Circuit
	GetTracker func(ModelKey) *adaptive.Tracker
}

// Profile is a profile's settings, with defaults and inheritance applied.
type Profile struct {
	// Name is empty for the profile of requests that name none.
	Name string
	// Text applies to requests without images, and Images to the others.
	Text   Variant
	Images Variant
	// Route, unless empty, replaces the lists.
	Route   []RouteStep
	Quality *scorecard.Query

	// ListBudget and RouteBudget are the total timeouts of a request that follows lists or a route.
	ListBudget  time.Duration
	RouteBudget time.Duration

	Private     bool
	MaxTokens   int
	Temperature *float64
	// AllowsPaidExtras lets a free model incur charges, as for a web search.
	AllowsPaidExtras bool

	ProbeShare float64
	Guards     adaptive.Guards
	Hedging    Hedging
}

// Variant is a profile's lists for one tier.
type Variant struct {
	Tier string
	// Lists are in phase order.
	Lists []ListSpec
}

func (p *Profile) selectVariant(hasImages bool) *Variant {
	if hasImages {
		return &p.Images
	}
	return &p.Text
}

// ListSpec is a list as configured, before it is resolved against a catalog.
type ListSpec struct {
	Settings ListSettings
	Models   catalog.ListSpec
}

// RouteStep is one model at one provider.
type RouteStep struct {
	Provider string
	Model    string
	// APIKey is the caller's own key for this step, or "".
	APIKey string
}

// Hedging says when a second attempt starts in parallel with a slow one. The zero value disables hedging.
type Hedging struct {
	Delay time.Duration
	// AtP95 derives the delay from the target's live 95th percentile latency.
	AtP95 bool
}

// IsEnabled reports whether requests may be hedged.
func (h Hedging) IsEnabled() bool {
	return h.Delay > 0 || h.AtP95
}

// ComputeDelay returns how long an attempt at target may run before the next one starts, or 0 for no limit.
func (h Hedging) ComputeDelay(target *Target, stream bool) time.Duration {
	if !h.AtP95 || target.Order == nil {
		return h.Delay
	}
	return target.Tracker.ComputeHedgeDelay(target.Order.GetP95Latency(target.Rank, stream))
}
