package picker

import (
	"cmp"
	"strings"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/breaker"
)

// defaultKeyCooldown applies to an account-wide failure that states no reset time.
const defaultKeyCooldown = 15 * time.Second

// checkBreakers returns the reason why a breaker blocks the candidate, or nil. It acquires no permit.
// Cooldowns belong to the router's key, and do not apply to a caller's key.
func (c *Candidate) checkBreakers(now time.Time) *SkipReason {
	usesRouterKey := c.CallerKey == ""
	if usesRouterKey {
		if block, isBlocked := c.Deployment.GetKeyCircuit().CheckBlocked(now); isBlocked {
			return newBlockedReason(block, now, true)
		}
	}
	if circuit := c.Deployment.Circuit; circuit != nil {
		if block, isBlocked := circuit.CheckBlocked(now); isBlocked && (usesRouterKey || !block.InCooldown) {
			return newBlockedReason(block, now, false)
		}
	}
	return nil
}

func newBlockedReason(block breaker.Block, now time.Time, accountWide bool) *SkipReason {
	if !block.InCooldown {
		return newCircuitOpenReason()
	}
	kind, limit, _ := strings.Cut(block.Cause, " ")
	return &SkipReason{
		BlockedByBreaker: true,
		InCooldown:       true,
		Failure: providers.Failure{
			Kind:        providers.Kind(kind),
			Limit:       providers.Limit(limit),
			AccountWide: accountWide,
			RetryAfter:  block.Until.Sub(now),
			Message:     "in cooldown until " + block.Until.Format(time.RFC3339) + " (cause=" + block.Cause + ")",
		},
	}
}

func newCircuitOpenReason() *SkipReason {
	reason := NewSkipReason(providers.KindUnavailable, "circuit breaker is open after repeated failures")
	reason.BlockedByBreaker = true
	return reason
}

// PermitOptions change how breakers admit an attempt.
type PermitOptions struct {
	// BypassBreakers admits an attempt on the router's key despite an open breaker or a cooldown.
	BypassBreakers bool
	// Uncounted keeps the attempt's result from the model's breaker.
	Uncounted bool
}

// Permits authorize one attempt. Call exactly one of RecordSuccess, RecordFailure or Release.
type Permits struct {
	model breaker.Permit
	key   breaker.Permit
}

// AcquirePermits returns the permits for an attempt, or the reason why the model's breaker rejects it.
func (c *Candidate) AcquirePermits(options PermitOptions, now time.Time) (Permits, *SkipReason) {
	var permits Permits
	usesRouterKey := c.CallerKey == ""
	if options.BypassBreakers && usesRouterKey {
		keyCircuit := c.Deployment.GetKeyCircuit()
		if _, isBlocked := keyCircuit.CheckBlocked(now); isBlocked {
			permits.key = keyCircuit.ForcePermit()
		}
	}

	circuit := c.Deployment.Circuit
	if circuit == nil || options.Uncounted {
		return permits, nil
	}
	if (options.BypassBreakers || c.IsProbe) && usesRouterKey {
		permits.model = circuit.ForcePermit()
		return permits, nil
	}

	var isAdmitted bool
	permits.model, isAdmitted = circuit.AcquirePermit(now)
	if !isAdmitted && usesRouterKey {
		// Since the candidate was picked, the breaker has opened or another request has taken its only probe.
		return permits, newCircuitOpenReason()
	}
	return permits, nil
}

// RecordSuccess closes the breakers, and ends any cooldown that the attempt bypassed.
func (p *Permits) RecordSuccess(now time.Time) {
	p.model.RecordSuccess(now)
	p.key.RecordSuccess(now)
}

// RecordFailure counts a failure against the model.
func (p *Permits) RecordFailure(now time.Time) {
	p.model.RecordFailure(now)
}

// Release releases the permits without recording a success or a failure.
func (p *Permits) Release() {
	p.model.Release()
}

// StartCooldowns starts a cooldown for the router's key or for the model, if failure requires one.
func (c *Candidate) StartCooldowns(failure *providers.Failure, now time.Time) {
	if c.CallerKey != "" {
		return
	}
	// The cause is stored and shared between routers. newBlockedReason parses it.
	cause := strings.TrimSpace(string(failure.Kind) + " " + string(failure.Limit))

	if !failure.AccountWide {
		if failure.RetryAfter > 0 && c.Deployment.Circuit != nil {
			c.Deployment.Circuit.StartCooldown(now.Add(failure.RetryAfter), cause)
		}
		return
	}

	until := now.Add(cmp.Or(failure.RetryAfter, defaultKeyCooldown))
	if failure.Scope != providers.PaidModels {
		c.Deployment.Endpoint.FreeKeyCircuit.StartCooldown(until, cause)
	}
	if failure.Scope != providers.FreeModels {
		c.Deployment.Endpoint.PaidKeyCircuit.StartCooldown(until, cause)
	}
}
