// Package picker makes one request's choices from an immutable plan: which target comes first, which deployment
// serves each target, whether its breakers admit the attempt, and how long the attempt may take. Nothing here blocks.
package picker

import (
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/plan"
)

// Picker chooses the deployment that serves a target. It must be safe for concurrent use and must not block.
type Picker interface {
	// Pick returns a candidate for target. Its SkipReason is set if no deployment can serve the request.
	Pick(target *plan.Target, info Info) Candidate
}

// Info is what a Picker knows about a request.
type Info struct {
	Filter Filter
	Now    time.Time
	// AllowsProbes lets the request start with a model other than the leader, to measure that model.
	AllowsProbes bool
}

// Filter applies a request's key, privacy and capability rules.
type Filter interface {
	// CheckDeployment returns the caller's key for deployment ("" for the router's key), and the reason to skip it or nil.
	CheckDeployment(target *plan.Target, deployment *plan.Deployment) (callerKey string, reason *SkipReason)
}

// Candidate is a target and its deployment, as chosen for one request.
type Candidate struct {
	Target     *plan.Target
	Deployment *plan.Deployment
	// CallerKey is the caller's key for this deployment, or "" for the router's key.
	CallerKey string
	// SkipReason is nil if the candidate may be attempted.
	SkipReason *SkipReason
	// IsProbe marks a candidate that was moved to the front of its list for exploration.
	IsProbe bool
}

// SkipReason says why a candidate is not attempted.
type SkipReason struct {
	providers.Failure
	// BudgetScope names the spend limit that the attempt would exceed, for providers.KindBudget.
	BudgetScope string
	// BlockedByBreaker means that the breaker is open or, with InCooldown, that a cooldown has not ended.
	BlockedByBreaker bool
	InCooldown       bool
}

// NewSkipReason returns a reason that is unrelated to breakers and spend limits.
func NewSkipReason(kind providers.Kind, message string) *SkipReason {
	return &SkipReason{Failure: providers.Failure{Kind: kind, Message: message}}
}

// PickFirst is a Picker that chooses the first deployment that passes the filter and its breakers.
type PickFirst struct{}

// Pick implements Picker. If every deployment is skipped, it returns the last one with its reason.
func (PickFirst) Pick(target *plan.Target, info Info) Candidate {
	candidate := Candidate{Target: target}
	for i := range target.Deployments {
		candidate.Deployment = &target.Deployments[i]
		candidate.CallerKey, candidate.SkipReason = info.Filter.CheckDeployment(target, candidate.Deployment)
		if candidate.SkipReason == nil {
			candidate.SkipReason = candidate.checkBreakers(info.Now)
		}
		if candidate.SkipReason == nil {
			break
		}
	}
	return candidate
}

// AcceptAll is a Filter that passes every deployment, on the router's key.
type AcceptAll struct{}

// CheckDeployment implements Filter.
func (AcceptAll) CheckDeployment(*plan.Target, *plan.Deployment) (string, *SkipReason) {
	return "", nil
}
