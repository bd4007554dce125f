package adaptive

import (
	"sync/atomic"
	"time"
)

// Tracker holds one router's local observations of one model, which the live scorecard does not
// contain. The zero value is ready to use, and it is safe for concurrent use.
type Tracker struct {
	probesSinceScorecard atomic.Int64
	totalProbeCount      atomic.Int64
	lastRateDecrease     atomic.Pointer[rateDecrease]
	// pendingCount counts the requests started since the model's last response.
	pendingCount atomic.Int64
	// stalledSince is when pendingCount reached minOverdueRequests, in Unix nanoseconds, or 0.
	stalledSince atomic.Int64

	hedgeTracker
}

// maxProbesPerScorecard stops probing when scorecards stop arriving, because the results would not be used.
const maxProbesPerScorecard = 30

// RecordProbe counts a probe of the model.
func (t *Tracker) RecordProbe() {
	t.probesSinceScorecard.Add(1)
	t.totalProbeCount.Add(1)
}

// CanProbe reports whether the model may be probed. It returns false after maxProbesPerScorecard probes without a call
// to ResetProbeCount.
func (t *Tracker) CanProbe() bool {
	return t.probesSinceScorecard.Load() < maxProbesPerScorecard
}

// ResetProbeCount resets the counter that CanProbe checks. It must be called for each new live scorecard.
func (t *Tracker) ResetProbeCount() {
	t.probesSinceScorecard.Store(0)
}

func (t *Tracker) getTotalProbeCount() int {
	return int(t.totalProbeCount.Load())
}

// A model is stalled if at least minPendingRequests are pending, and minOverdueRequests of them have
// exceeded the stall threshold. Fewer would happen by chance.
const (
	minPendingRequests = 3
	minOverdueRequests = 2
)

// RecordRequest records the start of an attempt. RecordResponse must follow.
func (t *Tracker) RecordRequest(now time.Time) {
	if t.pendingCount.Add(1) == minOverdueRequests {
		t.stalledSince.Store(now.UnixNano())
	}
}

// RecordResponse records that an attempt has ended with any outcome, or that its stream has started.
func (t *Tracker) RecordResponse() {
	t.pendingCount.Store(0)
	t.stalledSince.Store(0)
}

// getStallDuration returns how long minOverdueRequests have been pending, or 0 if fewer than
// minPendingRequests are pending. It detects a hang long before the attempts time out.
func (t *Tracker) getStallDuration(now time.Time) time.Duration {
	if since := t.stalledSince.Load(); since != 0 && t.pendingCount.Load() >= minPendingRequests {
		return time.Duration(now.UnixNano() - since)
	}
	return 0
}

// A model's admitted fraction of requests follows additive increase and multiplicative decrease (AIMD),
// so its load converges to just below its rate limit.
const (
	decreaseFactor      = 0.85
	increasePerSecond   = 0.01
	minAdmittedFraction = 0.1
	// minDecreaseInterval ignores the 429 responses to requests that were sent before the last decrease.
	minDecreaseInterval = 250 * time.Millisecond
)

type rateDecrease struct {
	time             time.Time
	admittedFraction float64
}

// RecordRateLimit records that the provider rejected a request because of the model's rate limit.
func (t *Tracker) RecordRateLimit(now time.Time) {
	last := t.lastRateDecrease.Load()
	if last != nil && now.Sub(last.time) < minDecreaseInterval {
		return
	}
	fraction := max(minAdmittedFraction, decreaseFactor*t.getAdmittedFraction(now))
	t.lastRateDecrease.CompareAndSwap(last, &rateDecrease{time: now, admittedFraction: fraction})
}

// getAdmittedFraction returns the fraction of the offered requests that the model should receive.
func (t *Tracker) getAdmittedFraction(now time.Time) float64 {
	last := t.lastRateDecrease.Load()
	if last == nil {
		return 1
	}
	return min(1, last.admittedFraction+increasePerSecond*max(0, now.Sub(last.time).Seconds()))
}
