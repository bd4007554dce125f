package adaptive

import (
	"math/bits"
	"sync"
	"time"

	"github.com/evalloop/evalloop/stats"
)

// Attempts that a hedge cancels are missing from the live p95, which is therefore biased low. The hedge
// delay is a multiple of that p95, adjusted until targetHedgeRate of the requests are hedged.
const (
	targetHedgeRate = 0.05
	delayFactorStep = 0.02
	// initialDelayFactor is close to the typical converged value, because a router with little traffic
	// converges slowly.
	initialDelayFactor = 1.1
	maxDelayFactor     = 2
)

const (
	// hedgeHistorySize is the number of bits in hedgeTracker.lossBits.
	hedgeHistorySize = 32
	// minHedgeLosses is the number of losses in the history at which a model's latency is corrected.
	minHedgeLosses = 8
	// improvementLLRPerWin is the log-likelihood ratio of recovery for each consecutive attempt that no
	// hedge beat.
	improvementLLRPerWin = 0.4
)

// hedgeTracker holds one model's hedging history. Only requests that may hedge take its lock.
type hedgeTracker struct {
	mu sync.Mutex
	// lossBits has one bit per recent attempt, set if the attempt lost to a hedge. Bit 0 is the newest.
	lossBits uint32
	// meanLossMs is the moving average of the time at which the losing attempts were cancelled.
	meanLossMs float64
	// delayFactorOffset is added to initialDelayFactor, so that the zero value is ready to use.
	delayFactorOffset float64
}

// ComputeHedgeDelay returns how long to wait before hedging an attempt on a model with the given live p95.
func (h *hedgeTracker) ComputeHedgeDelay(p95 time.Duration) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Duration(float64(p95) * (initialDelayFactor + h.delayFactorOffset))
}

// AdjustHedgeDelay updates the delay factor after an attempt. exceededDelay is whether the attempt took
// longer than ComputeHedgeDelay.
func (h *hedgeTracker) AdjustHedgeDelay(exceededDelay bool) {
	step := -delayFactorStep * targetHedgeRate
	if exceededDelay {
		step += delayFactorStep
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.delayFactorOffset = min(max(1-initialDelayFactor, h.delayFactorOffset+step), maxDelayFactor-initialDelayFactor)
}

// RecordHedgeResult records the end of an attempt that could have lost to a hedge.
func (h *hedgeTracker) RecordHedgeResult(lostToHedge bool, elapsed time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lossBits <<= 1
	if lostToHedge {
		h.lossBits |= 1
		h.meanLossMs += (float64(elapsed.Milliseconds()) - h.meanLossMs) / float64(bits.OnesCount32(h.lossBits))
	}
}

// hedgeLosses summarizes the attempts that a model lost to hedges. No live score counts those attempts,
// so without this correction a leader that became slow would keep its good scores.
type hedgeLosses struct {
	rate           float64
	meanMs         float64
	improvementLLR float64
}

// summarizeLosses returns statistics of the recent attempts that lost to a hedge. It returns the zero value if there
// are fewer than minHedgeLosses.
func (h *hedgeTracker) summarizeLosses() hedgeLosses {
	h.mu.Lock()
	defer h.mu.Unlock()
	lossCount := bits.OnesCount32(h.lossBits)
	if lossCount < minHedgeLosses {
		return hedgeLosses{}
	}
	return hedgeLosses{
		rate:           float64(lossCount) / hedgeHistorySize,
		meanMs:         h.meanLossMs,
		improvementLLR: improvementLLRPerWin * float64(bits.TrailingZeros32(h.lossBits)),
	}
}

// correctLatency raises a latency metric to a lower bound on its value had the losing attempts not been
// cancelled. It returns the value of any other metric unchanged.
func (l hedgeLosses) correctLatency(metric string, value float64) float64 {
	switch metric {
	case stats.TimePerAnswer:
		return max(value, (1-l.rate)*value+l.rate*l.meanMs)
	case stats.LatencyP95, stats.FirstTokenP95:
		return max(value, l.meanMs)
	case stats.LatencyP50, stats.FirstTokenP50:
		if l.rate > 0.5 {
			return max(value, l.meanMs)
		}
	}
	return value
}
