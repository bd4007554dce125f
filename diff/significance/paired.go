package significance

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// maxEnumerated is the largest number of non-zero differences whose subset sums are enumerated exactly.
	maxEnumerated = 20
	// maxConvolved is the largest number whose distribution is convolved on a grid. Above it, their sum is normal.
	maxConvolved = 1000
	// The grid has maxStepsPerMean steps for each mean magnitude, or fewer to limit the convolution to maxGridCells.
	maxStepsPerMean = 200
	maxGridCells    = 8_000_000
	// epsilon is the fraction of the largest difference below which a difference is a rounding error.
	epsilon = 1e-9
)

// ComputePairedTInterval returns the interval and the standard error of the mean of two or more differences.
func ComputePairedTInterval(differences []float64) (interval Interval, stderr float64) {
	n := float64(len(differences))
	mean, stddev := stat.MeanStdDev(differences, nil)
	stderr = stat.StdErr(stddev, n)
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(upperQuantile) * stderr
	return Interval{mean - margin, mean + margin}, stderr
}

// ComputeSignFlipP runs a permutation test on paired differences. It returns the probability that random signs give a
// sum at most as large as the observed one.
//
// It computes the distribution instead of sampling it, so it needs no seed, and resolves the very small p-values that
// Holm's correction requires for many scores. Magnitudes without a common divisor, unlike those of pass rates, are
// rounded to a fine grid. Rounding is independent of the signs, so the test keeps its significance level.
func ComputeSignFlipP(differences []float64) float64 {
	maxMagnitude := floats.Norm(differences, math.Inf(1))
	var normalized []float64
	for _, difference := range differences {
		if math.Abs(difference) > epsilon*maxMagnitude {
			normalized = append(normalized, difference/maxMagnitude)
		}
	}
	n := len(normalized)
	if n <= maxEnumerated {
		return enumerateSignFlips(normalized)
	}

	step := computeCommonDivisor(normalized)
	if n > maxConvolved {
		return ComputeZTestP(floats.Sum(normalized)+step, floats.Norm(normalized, 2))
	}
	step = max(step, floats.Norm(normalized, 1)/float64(min(maxStepsPerMean*n, maxGridCells/n)))
	return convolveSignFlips(normalized, step)
}

// convolveSignFlips returns the sign-flip p-value of differences by convolution, with magnitudes rounded to multiples
// of step. A sum is at most the observed sum if and only if its positive terms add up to at most the observed positive
// terms, so only that range of totals is computed.
func convolveSignFlips(differences []float64, step float64) float64 {
	magnitudes := make([]int, len(differences))
	positiveTotal := 0
	for i, difference := range differences {
		magnitudes[i] = max(1, int(math.Round(math.Abs(difference)/step)))
		if difference > 0 {
			positiveTotal += magnitudes[i]
		}
	}

	probabilities := make([]float64, positiveTotal+1)
	probabilities[0] = 1
	maxTotal := 0
	for _, magnitude := range magnitudes {
		maxTotal = min(positiveTotal, maxTotal+magnitude)
		for total := maxTotal; total >= magnitude; total-- {
			probabilities[total] = (probabilities[total] + probabilities[total-magnitude]) / 2
		}
		floats.Scale(0.5, probabilities[:min(magnitude, maxTotal+1)])
	}
	return min(floats.Sum(probabilities), 1)
}

// enumerateSignFlips returns the fraction of subsets whose negation does not increase the sum, by meet in the middle.
func enumerateSignFlips(differences []float64) float64 {
	middle := len(differences) / 2
	firstSums := computeSortedSubsetSums(differences[:middle])
	secondSums := computeSortedSubsetSums(differences[middle:])

	count := 0
	for _, sum := range firstSums {
		index, _ := slices.BinarySearch(secondSums, -sum-epsilon)
		count += len(secondSums) - index
	}
	return float64(count) / float64(len(firstSums)*len(secondSums))
}

func computeSortedSubsetSums(values []float64) []float64 {
	sums := make([]float64, 1, 1<<len(values))
	for _, value := range values {
		for _, sum := range sums {
			sums = append(sums, sum+value)
		}
	}
	slices.Sort(sums)
	return sums
}

// computeCommonDivisor returns the greatest common divisor of magnitudes up to 1, or 0 if it is below 1e-5.
func computeCommonDivisor(values []float64) (divisor float64) {
	for _, value := range values {
		for remainder := math.Abs(value); remainder > epsilon; {
			divisor, remainder = remainder, math.Abs(math.Remainder(divisor, remainder))
		}
		if divisor < 1e-5 {
			return 0
		}
	}
	return divisor
}
