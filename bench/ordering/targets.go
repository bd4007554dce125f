package main

import (
	"fmt"
	"math"
	"slices"
)

// target is a bound on one metric that must hold in every trial that it applies to.
type target struct {
	name          string
	appliesTo     func(trial) bool
	computeMetric func(trialResult) float64
	bound         float64
	// isLowerBound requires the metric to be at least bound. Otherwise it must be at most bound.
	isLowerBound bool
}

var targets = []target{
	{
		name:          "mean latency ÷ oracle mean latency, at ≥ 5 requests/s",
		bound:         1.15,
		appliesTo:     func(t trial) bool { return t.requestsPerSecond >= 5 },
		computeMetric: func(r trialResult) float64 { return r.evalloop.meanMs / r.oracle.meanMs },
	},
	{
		name:          "mean latency ÷ fixed-order mean latency",
		bound:         1.05,
		appliesTo:     func(trial) bool { return true },
		computeMetric: func(r trialResult) float64 { return r.evalloop.meanMs / r.fixedOrder.meanMs },
	},
	{
		name:          "fixed-order p95 ÷ Evalloop p95, with a slow or hanging model",
		bound:         2,
		isLowerBound:  true,
		appliesTo:     func(t trial) bool { return t.measuresTailLatency },
		computeMetric: func(r trialResult) float64 { return r.fixedOrder.p95Ms / r.evalloop.p95Ms },
	},
	{
		name:          "requests until a recovered model is ranked first",
		bound:         1500,
		appliesTo:     func(t trial) bool { return t.recovers },
		computeMetric: func(r trialResult) float64 { return r.evalloop.requestsToRecover },
	},
	{
		name:          "leader changes per hour, with two identical models",
		bound:         2,
		appliesTo:     func(t trial) bool { return t.measuresFlapping },
		computeMetric: func(r trialResult) float64 { return r.evalloop.leaderChangesPerHour },
	},
	{
		name:          "p99 without hedging ÷ p99 with hedging",
		bound:         2,
		isLowerBound:  true,
		appliesTo:     func(t trial) bool { return t.measuresHedging },
		computeMetric: func(r trialResult) float64 { return r.evalloop.p99Ms / r.hedged.p99Ms },
	},
	{
		name:          "attempts with hedging ÷ attempts without hedging",
		bound:         1.07,
		appliesTo:     func(t trial) bool { return t.measuresHedging },
		computeMetric: func(r trialResult) float64 { return float64(r.hedged.attemptCount) / float64(r.evalloop.attemptCount) },
	},
}

// computeExcess returns a positive value if result misses the target.
func (t target) computeExcess(result trialResult) float64 {
	if t.isLowerBound {
		return t.bound - t.computeMetric(result)
	}
	return t.computeMetric(result) - t.bound
}

// evaluateResults returns the target's row of the report, or "" if the target applies to no result.
func (t target) evaluateResults(results []trialResult) (row string, isMet bool) {
	results = slices.DeleteFunc(slices.Clone(results), func(r trialResult) bool { return !t.appliesTo(r.trial) })
	if len(results) == 0 {
		return "", true
	}
	worst := results[0]
	missCount := 0
	for _, result := range results {
		excess := t.computeExcess(result)
		if excess > t.computeExcess(worst) {
			worst = result
		}
		if excess > 0 || math.IsNaN(excess) {
			missCount++
		}
	}

	status := fmt.Sprintf("met in all %d trials", len(results))
	if missCount > 0 {
		status = fmt.Sprintf("MISSED in %d of %d trials", missCount, len(results))
	}
	operator := "≤"
	if t.isLowerBound {
		operator = "≥"
	}
	row = fmt.Sprintf("%s\t%s %v\t%.4g\t%s\t%s, %v/s, %d routers, seed %d\n",
		t.name, operator, t.bound, t.computeMetric(worst), status, worst.name, worst.requestsPerSecond, worst.routerCount, worst.seed)
	return row, missCount == 0
}
