package main

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/evalloop/evalloop/diff/significance"
)

const referenceAlpha = 0.05

// isRegressedByFisherPerCase reports whether any single case dropped significantly in a two-sided Fisher test.
func isRegressedByFisherPerCase(baseline, candidate *run) bool {
	for i := range baseline.passCounts {
		before := significance.Proportion{Count: baseline.passCounts[i], N: baseline.trialCount}
		after := significance.Proportion{Count: candidate.passCounts[i], N: candidate.trialCount}
		if after.Count < before.Count && significance.ComputeTwoSidedFisherP(before, after) < referenceAlpha {
			return true
		}
	}
	return false
}

// isRegressedByUnpairedZ runs a two-sided z test on the two means, as if the runs had different cases.
func isRegressedByUnpairedZ(baseline, candidate *run) bool {
	before, beforeStderr := baseline.computeMeanAndStderr()
	after, afterStderr := candidate.computeMeanAndStderr()
	return after < before && 2*significance.ComputeZTestP(after-before, math.Hypot(beforeStderr, afterStderr)) < referenceAlpha
}

// isRegressedByTwoTests reports whether the sign-flip test, or the Poisson test on collapsed cases, detects a
// regression. It equals the gate without history and without the stability test.
func isRegressedByTwoTests(baseline, candidate *run) bool {
	const alpha = 0.03
	before, after := baseline.computePassRates(), candidate.computePassRates()
	differences := make([]float64, len(before))
	collapsedCount := 0
	expectedCount := 0.0
	for i := range differences {
		differences[i] = after[i] - before[i]
		if pooled := (before[i] + after[i]) / 2; differences[i] == -1 {
			collapsedCount++
		} else if differences[i] != 1 {
			expectedCount += math.Pow(pooled*(1-pooled), float64(baseline.trialCount))
		}
	}
	return significance.ComputeSignFlipP(differences) <= alpha ||
		baseline.trialCount >= 3 && significance.ComputePoissonTail(collapsedCount, expectedCount) <= alpha
}

func (r *run) computePassRates() []float64 {
	rates := make([]float64, len(r.passCounts))
	for i, passCount := range r.passCounts {
		rates[i] = float64(passCount) / float64(r.trialCount)
	}
	return rates
}

func (r *run) computeMeanAndStderr() (mean, stderr float64) {
	mean, stddev := stat.MeanStdDev(r.computePassRates(), nil)
	return mean, stat.StdErr(stddev, float64(len(r.passCounts)))
}
