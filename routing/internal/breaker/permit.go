package breaker

import "time"

// Permit authorizes one attempt. Call exactly one of RecordSuccess, RecordFailure or Release.
// The methods of the zero Permit are no-ops.
type Permit struct {
	circuit    *Circuit
	generation uint64
	// probeDeadline equals circuitState.probeDeadline if the attempt is a probe, and is 0 otherwise.
	probeDeadline int64
	// bypassedCooldown is the CooldownStartedAt of the cooldown that a forced attempt ignored, or 0.
	bypassedCooldown int64
}

// RecordSuccess closes the circuit if it is open, and clears a cooldown that the attempt bypassed.
func (p Permit) RecordSuccess(now time.Time) {
	current := p.lockCircuitIfCurrent()
	if current == nil {
		return
	}
	circuit := p.circuit
	defer circuit.mu.Unlock()

	nowNanos := now.UnixNano()
	if current.Backoff != 0 {
		circuit.publishState(current.withBackoff(0, nowNanos))
	}
	if p.bypassedCooldown != 0 {
		circuit.publishState(circuit.state.Load().mergeState(sharedState{ClearedThrough: p.bypassedCooldown}))
	}
	circuit.history.recordSuccess(nowNanos)
}

// RecordFailure records a failure that counts against the model. It may open the circuit. A failed
// probe doubles the backoff.
func (p Permit) RecordFailure(now time.Time) {
	current := p.lockCircuitIfCurrent()
	if current == nil {
		return
	}
	circuit := p.circuit
	defer circuit.mu.Unlock()

	nowNanos := now.UnixNano()
	circuit.history.recordFailure(nowNanos)
	switch {
	case current.Backoff == 0 && circuit.history.shouldOpen(nowNanos):
		circuit.publishState(current.withBackoff(initialBackoff, nowNanos))
	case p.isActiveProbe(current):
		// Set the backoff before ending the probe, or a concurrent CheckBlocked would find a probe due.
		circuit.publishState(current.withBackoff(min(2*current.Backoff, maxBackoff), nowNanos))
		circuit.endProbe()
	}
}

// Release ends the attempt without recording a result. If the attempt was the probe, another probe
// may start immediately.
func (p Permit) Release() {
	if p.probeDeadline == 0 {
		return
	}
	circuit := p.circuit
	circuit.mu.Lock()
	defer circuit.mu.Unlock()
	if p.isActiveProbe(circuit.state.Load()) {
		circuit.endProbe()
	}
}

// lockCircuitIfCurrent locks the circuit and returns its state. For the zero Permit, or a permit from an
// earlier generation, it returns nil and does not hold the lock.
func (p Permit) lockCircuitIfCurrent() *circuitState {
	if p.circuit == nil {
		return nil
	}
	p.circuit.mu.Lock()
	if current := p.circuit.state.Load(); current.generation == p.generation {
		return current
	}
	p.circuit.mu.Unlock()
	return nil
}

func (p Permit) isActiveProbe(current *circuitState) bool {
	return p.probeDeadline != 0 && p.generation == current.generation && p.probeDeadline == current.probeDeadline
}
