package plan

import (
	"slices"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/adaptive"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// ListSettings are the settings that apply to every model of a list.
type ListSettings struct {
	// Path is the list's location in the config. Profiles that inherit a list share it. A route's lists have none.
	Path     string
	Phase    stats.Phase
	Endpoint *Endpoint
	// First puts a paid list before the free list, for requests on the router's key.
	First bool
	// RequiresCallerKey marks a paid list on which the router's key must not be spent.
	RequiresCallerKey bool
	// AllowsRouterKeyForBYOK lets the router's key serve a caller who supplied their own key.
	AllowsRouterKeyForBYOK bool
	// ConfiguredFree and ConfiguredNoTraining are what the config declares about price and privacy.
	ConfiguredFree       bool
	ConfiguredNoTraining bool
}

func (s *ListSettings) allowsRouterKey() bool {
	return s.Endpoint.Ready && !s.RequiresCallerKey
}

// List is one provider's models in one phase.
type List struct {
	ListSettings
	// targets are in config order, and not ranked.
	targets []*Target
}

// Target is a model in a list. Scores rank targets.
type Target struct {
	List *List
	// Model identifies the target in scorecards.
	Model scorecard.Model
	// Deployments has at least one element.
	Deployments []Deployment
	// Origin says how a model that the config does not name was added to the list.
	Origin string
	// IsAutoRouter marks an ID for which the provider chooses the model. It is neither scored nor a candidate.
	IsAutoRouter bool
	// IsUnlisted marks an ID that only a request names. It is never published, and has no circuit or tracker.
	IsUnlisted bool
	Tracker    *adaptive.Tracker

	// Reason and Evidence explain the target's rank. RankingNote says why scores could not order its list.
	Reason      string
	Evidence    *scorecard.Evidence
	RankingNote string
	// Order is nil unless live scores adapt the list's order. Rank is the target's index in Order.
	Order *adaptive.Order
	Rank  int
}

// CountsTowardFreeLimit reports whether an attempt at the target counts toward a request's limit of free attempts.
func (t *Target) CountsTowardFreeLimit() bool {
	return t.List.Phase == stats.PhaseFree && !t.IsAutoRouter
}

// GetAdaptiveState returns the target's entry in Order, which must not be nil.
func (t *Target) GetAdaptiveState() *adaptive.RankedModel {
	return t.Order.Models[t.Rank]
}

// newTarget returns the target for model in list. mayBeUnlisted means that no list or profile route has the model.
func (p *Planner) newTarget(list *List, model string, mayBeUnlisted bool) *Target {
	endpoint := list.Endpoint
	entry := p.GetCatalog(endpoint.Name).Lookup(model)
	alias, _ := findModelSetting(endpoint.Aliases, model)
	target := &Target{
		List:         list,
		Model:        scorecard.Model{ID: model, Provider: endpoint.Name, Alias: alias},
		Deployments:  []Deployment{newDeployment(&list.ListSettings, model, entry)},
		IsAutoRouter: isAutoRouter(model),
		IsUnlisted:   mayBeUnlisted && entry == nil,
	}
	if !target.IsUnlisted {
		key := NewModelKey(endpoint.Name, model)
		target.Tracker = p.GetTracker(key)
		target.Deployments[0].Circuit = p.GetCircuit(key.formatCircuitName())
	}
	return target
}

// autoRouterModels covers every provider type, because a proxy of another type may pass such an ID on.
var autoRouterModels = listAutoRouterModels()

func listAutoRouterModels() []string {
	var models []string
	for _, providerType := range providers.ListTypes() {
		if model := providers.GetTraits(providerType).AutoRouterModel; model != "" {
			models = append(models, model)
		}
	}
	return models
}

func isAutoRouter(model string) bool {
	return slices.Contains(autoRouterModels, model)
}
