package breaker

import (
	"cmp"
	"slices"
	"time"
)

// Values of Health.State. They are part of the GET /health response.
const (
	stateClosed   = "closed"
	stateOpen     = "open"
	stateHalfOpen = "probing"
	stateCooldown = "resting"
)

// Health describes one circuit.
type Health struct {
	Name string `json:"name"`
	// State is "closed", "open", "probing" (half-open: a probe is due or in flight) or "resting" (in cooldown).
	State string    `json:"state"`
	Until time.Time `json:"until,omitzero"`
	Cause string    `json:"cause,omitempty"`
	// Attempts and Failures are counted on this router, over the last 10 seconds.
	Attempts int `json:"attempts"`
	Failures int `json:"failures"`
}

// Snapshot returns the health of each circuit that was used or changed state in the last ten minutes,
// or is in cooldown. The result is sorted by name.
func (b *Breaker) Snapshot() []Health {
	now := b.options.Now().UnixNano()
	snapshot := []Health{}
	for _, circuit := range b.collectLiveCircuits(now) {
		if circuit.hasRecentState(now) {
			snapshot = append(snapshot, circuit.getHealth(now))
		}
	}
	slices.SortFunc(snapshot, func(a, b Health) int { return cmp.Compare(a.Name, b.Name) })
	return snapshot
}

func (c *Circuit) getHealth(now int64) Health {
	c.mu.Lock()
	defer c.mu.Unlock()
	current := c.state.Load()
	block, _ := current.checkBlockedState(now)
	health := Health{Name: c.name, State: stateClosed, Until: block.Until, Cause: block.Cause}
	health.Attempts, health.Failures = c.history.countResults(now)
	switch {
	case block.InCooldown:
		health.State = stateCooldown
	case current.isOpen(now) && now < current.ProbeAt:
		health.State = stateOpen
	case current.isOpen(now):
		health.State = stateHalfOpen
	}
	return health
}
