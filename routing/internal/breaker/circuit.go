package breaker

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// failureRetention is how long a failure counts toward opening the circuit, and how long an open
	// circuit stays open if no probe is attempted.
	failureRetention = int64(10 * time.Minute)
	initialBackoff   = int64(5 * time.Second)
	maxBackoff       = int64(2 * time.Minute)
	// probeTimeout is how long an in-flight probe excludes other probes. It exceeds the default request
	// timeout, and is finite so that a long stream or a lost permit cannot block the model indefinitely.
	probeTimeout = int64(30 * time.Second)
	// maxCooldown covers a monthly quota reset, and bounds the effect of an invalid Retry-After header.
	maxCooldown = 32 * 24 * time.Hour
)

// CauseFailing is the Block.Cause of an open circuit.
const CauseFailing = "failing"

// Block describes why a circuit rejects attempts, and until when.
type Block struct {
	Until time.Time
	// InCooldown is true for a cooldown, and false for an open circuit.
	InCooldown bool
	Cause      string
}

// Circuit is the circuit breaker of one model or one provider key. It is safe for concurrent use.
type Circuit struct {
	breaker *Breaker
	name    string
	// id is a digest of name, and the circuit's key in sharedStates.
	id    string
	state atomic.Pointer[circuitState]

	// mu guards history, and serializes the writers of state.
	mu      sync.Mutex
	history resultHistory
}

// circuitState is immutable once it is stored in Circuit.state.
type circuitState struct {
	sharedState
	// generation increases each time the circuit opens or closes. The result of a permit from an
	// earlier generation is ignored.
	generation uint64
	// probeDeadline is when the in-flight probe stops excluding others. It also identifies that probe.
	probeDeadline int64
}

func (s *circuitState) checkBlockedState(now int64) (Block, bool) {
	var openUntil int64
	if s.isOpen(now) {
		openUntil = max(s.ProbeAt, s.probeDeadline)
	}
	switch {
	case now < s.CooldownUntil:
		until := time.Unix(0, max(openUntil, s.CooldownUntil)).UTC()
		return Block{Until: until, InCooldown: true, Cause: s.CooldownCause}, true
	case now < openUntil:
		return Block{Until: time.Unix(0, openUntil).UTC(), Cause: CauseFailing}, true
	}
	return Block{}, false
}

// CheckBlocked reports whether the circuit would reject an attempt at now. It takes no lock and no
// permit. It returns false when a probe is due.
func (c *Circuit) CheckBlocked(now time.Time) (Block, bool) {
	return c.state.Load().checkBlockedState(now.UnixNano())
}

// AcquirePermit returns a permit for one attempt, or false if the circuit is blocked. When a probe is
// due, exactly one of the concurrent callers gets a permit.
func (c *Circuit) AcquirePermit(now time.Time) (Permit, bool) {
	nowNanos := now.UnixNano()
	if current := c.state.Load(); current.Backoff == 0 && nowNanos >= current.CooldownUntil {
		return Permit{circuit: c, generation: current.generation}, true
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	next := *c.state.Load()
	if _, blocked := next.checkBlockedState(nowNanos); blocked {
		return Permit{}, false
	}
	if next.isOpen(nowNanos) {
		next.probeDeadline = nowNanos + probeTimeout
		c.state.Store(&next)
		return Permit{circuit: c, generation: next.generation, probeDeadline: next.probeDeadline}, true
	}

	// The open state is older than failureRetention. It expires on every router at the same time, so
	// this change is not published.
	next.Backoff = 0
	next.ProbeAt = 0
	c.applyState(next.sharedState)
	return Permit{circuit: c, generation: c.state.Load().generation}, true
}

// ForcePermit returns a permit regardless of the circuit's state. If the attempt succeeds, the
// circuit closes and the cooldown that the attempt bypassed is cleared.
func (c *Circuit) ForcePermit() Permit {
	current := c.state.Load()
	return Permit{circuit: c, generation: current.generation, bypassedCooldown: current.CooldownStartedAt}
}

// StartCooldown blocks the circuit until the given time, unless a longer cooldown is active. cause is
// stored and shown to users, so it must be a short label and never text from a provider.
func (c *Circuit) StartCooldown(until time.Time, cause string) {
	now := c.breaker.options.Now()
	cappedUntil := now.Add(min(until.Sub(now), maxCooldown)).UnixNano()

	c.mu.Lock()
	defer c.mu.Unlock()
	next := c.state.Load().sharedState
	if !until.After(now) || cappedUntil <= next.CooldownUntil {
		return
	}
	next.CooldownUntil = cappedUntil
	next.CooldownCause = cause
	next.CooldownStartedAt = max(now.UnixNano(), next.CooldownStartedAt+1, next.ClearedThrough+1)
	c.publishState(next)
}

// publishState applies a local state change and triggers a sync. The caller holds c.mu.
func (c *Circuit) publishState(shared sharedState) {
	c.applyState(shared)
	c.breaker.syncTrigger.Fire()
}

// applyState replaces the circuit's shared state. The caller holds c.mu.
func (c *Circuit) applyState(shared sharedState) {
	next := *c.state.Load()
	if next.sharedState == shared {
		return
	}
	wasClosed := next.Backoff == 0
	isClosed := shared.Backoff == 0
	if wasClosed != isClosed {
		next.generation++
		next.probeDeadline = 0
		if isClosed {
			c.history = resultHistory{}
		}
	}
	next.sharedState = shared
	c.state.Store(&next)
}

// endProbe clears the active probe, so that the next probe can start. The caller holds c.mu.
func (c *Circuit) endProbe() {
	next := *c.state.Load()
	next.probeDeadline = 0
	c.state.Store(&next)
}

func (c *Circuit) hasRecentState(now int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return now < max(c.state.Load().computeExpiry(), c.history.lastResultAt+failureRetention)
}
