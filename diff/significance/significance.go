// Package significance implements the gate's hypothesis tests and confidence intervals as pure functions.
//
// Unless its name says otherwise, a test is one-sided: its p-value is the probability, under the null hypothesis of no
// change, of a drop at least as large as the observed one. An interval is two-sided, at 95%, for after minus before.
package significance

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// Interval is a lower and an upper bound.
type Interval [2]float64

const upperQuantile = 0.975

var z95 = distuv.UnitNormal.Quantile(upperQuantile)

// ComputeZTestP tests a difference whose standard error is known and positive.
func ComputeZTestP(difference, stderr float64) float64 {
	return distuv.UnitNormal.CDF(difference / stderr)
}

// ComputeNormalInterval returns the interval that corresponds to ComputeZTestP.
func ComputeNormalInterval(difference, stderr float64) Interval {
	return Interval{difference - z95*stderr, difference + z95*stderr}
}

// ComputeMinDetectableEffect returns the drop that a test at level alpha detects with 80% power.
func ComputeMinDetectableEffect(stderr, alpha float64) float64 {
	return (distuv.UnitNormal.Quantile(1-alpha) + distuv.UnitNormal.Quantile(0.8)) * stderr
}

// ComputePoissonTail returns the probability of at least count events in a Poisson distribution with the given mean.
func ComputePoissonTail(count int, mean float64) float64 {
	if count == 0 {
		return 1
	}
	return mathext.GammaIncReg(float64(count), mean)
}

// ComputePoissonTestSize returns the probability that ComputePoissonTail is at most alpha under the null hypothesis.
// Counts are discrete, so it can be far below alpha.
func ComputePoissonTestSize(mean, alpha float64) float64 {
	for count := int(mean) + 1; ; count++ {
		if tail := ComputePoissonTail(count, mean); tail <= alpha {
			return tail
		}
	}
}

// ApplyHolmCorrection returns p-values that are adjusted to control the family-wise error rate, in the input's order.
func ApplyHolmCorrection(pValues []float64) []float64 {
	order := make([]int, len(pValues))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(pValues[a], pValues[b]) })

	adjusted := make([]float64, len(pValues))
	runningMax := 0.0
	for rank, i := range order {
		runningMax = max(runningMax, pValues[i]*float64(len(pValues)-rank))
		adjusted[i] = math.Min(runningMax, 1)
	}
	return adjusted
}

// EstimatePassAtK estimates pass@k, the probability that any of k trials passes, from n trials. It requires k <= n.
func EstimatePassAtK(passed, n, k int) float64 { return 1 - EstimatePassAllK(n-passed, n, k) }

// EstimatePassAllK estimates pass^k, the probability that all of k trials pass, from n trials. It requires k <= n.
func EstimatePassAllK(passed, n, k int) float64 {
	if k > passed {
		return 0
	}
	probability := 1.0
	for i := range k {
		probability *= float64(passed-i) / float64(n-i)
	}
	return probability
}
