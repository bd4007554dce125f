package plan

import (
	"slices"
	"time"

	"github.com/evalloop/evalloop/routing/internal/adaptive"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// Plan is every target that a request may try, in order.
type Plan struct {
	Profile *Profile
	Tier    string
	// Quality is the query that ordered the lists: the profile's or the request's. It may be nil.
	Quality *scorecard.Query
	IsRoute bool
	// Budget is the request's total timeout.
	Budget time.Duration

	// Targets is the order for the router's keys, and BYOKTargets the order for a caller who supplies a key.
	Targets     []*Target
	BYOKTargets []*Target
	// BYOKEndpoint is the only endpoint that receives the caller's key, or nil.
	BYOKEndpoint *Endpoint

	policy adaptive.Policy
}

func newPlan(profile *Profile, quality *scorecard.Query, isRoute bool) *Plan {
	plan := &Plan{
		Profile: profile,
		Quality: quality,
		IsRoute: isRoute,
		Budget:  profile.ListBudget,
		policy:  newAdaptivePolicy(profile, quality),
	}
	if isRoute {
		plan.Budget = profile.RouteBudget
	}
	return plan
}

// addList adds the ranked targets of list. Lists must be added in phase order.
func (p *Plan) addList(list *List, targets []*Target) {
	p.BYOKTargets = append(p.BYOKTargets, targets...)

	// The paid list is added after the free list, and has precedence for the caller's key.
	isFirstEligible := list.Phase != stats.PhaseFallback && p.BYOKEndpoint == nil
	if list.Endpoint.acceptsCallerKey() && (list.Phase == stats.PhasePaid || isFirstEligible) {
		p.BYOKEndpoint = list.Endpoint
	}

	if !slices.ContainsFunc(targets, hasCredential) {
		return
	}
	if list.First {
		p.Targets = slices.Concat(targets, p.Targets)
	} else {
		p.Targets = append(p.Targets, targets...)
	}
}

// hasCredential reports whether target can be called by a request that sets no key outside its route.
func hasCredential(target *Target) bool {
	for i := range target.Deployments {
		if deployment := &target.Deployments[i]; deployment.AllowsRouterKey || deployment.CallerKey != "" {
			return true
		}
	}
	return false
}

// usesLiveScores reports whether the plan depends on the live scorecard.
func (p *Plan) usesLiveScores() bool {
	return p.policy.Metric != "" || p.policy.Guards != adaptive.Guards{} || p.Profile.Hedging.AtP95
}
