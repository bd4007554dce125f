package plan

import (
	"strings"

	"github.com/evalloop/evalloop/stats"
)

// NewRoutePlan returns an empty plan for a request's own route. Fill it with Planner.AddRouteStep.
func NewRoutePlan(profile *Profile) *Plan {
	return newPlan(profile, profile.Quality, true)
}

// AddRouteStep appends step to plan. The step's provider must exist. It reports false if the step is not permitted:
// it would use the router's key for a model that is in no list, at an endpoint without AnyModel.
func (p *Planner) AddRouteStep(plan *Plan, snapshot *Snapshot, step RouteStep, hasCallerKey bool) bool {
	list := p.newRouteList(snapshot.Lists, step, true)
	endpoint := list.Endpoint
	target := list.targets[0]
	deployment := &target.Deployments[0]
	if endpoint.acceptsCallerKey() {
		deployment.CallerKey = strings.TrimSpace(step.APIKey)
	}
	if plan.Profile.Hedging.AtP95 && !target.IsUnlisted {
		plan.applyAdaptiveOrder(list.targets, snapshot.Live, nil)
	}
	plan.addList(list, list.targets)

	usesCallerKey := deployment.CallerKey != "" || (hasCallerKey && endpoint == plan.BYOKEndpoint)
	return usesCallerKey || !endpoint.Ready || endpoint.AnyModel ||
		snapshot.Lists.Listed[NewModelKey(endpoint.Name, deployment.Model)] != nil
}

// newRouteList returns a list with one target for step. Each step has its own list, so that timeout allocation
// reserves time for the steps after it. fromRequest is false for a profile's route.
func (p *Planner) newRouteList(resolved *ResolvedLists, step RouteStep, fromRequest bool) *List {
	list := &List{ListSettings: ListSettings{Phase: stats.PhaseRoute, Endpoint: p.Endpoints[step.Provider]}}
	model := step.Model
	listed := resolved.Listed[NewModelKey(step.Provider, model)]
	if listed != nil {
		model = listed.Model
		list.ConfiguredFree = listed.Free
		list.ConfiguredNoTraining = listed.configuredNoTraining
	}

	target := p.newTarget(list, model, fromRequest && listed == nil)
	deployment := &target.Deployments[0]
	deployment.PriceUnverified = fromRequest && listed != nil && listed.PriceUnverified
	deployment.AllowsRouterKeyForBYOK = deployment.Free
	list.targets = []*Target{target}
	return list
}
