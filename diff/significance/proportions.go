package significance

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"
)

// Proportion is Count out of N. N must be positive.
type Proportion struct{ Count, N int }

// Rate returns Count divided by N.
func (p Proportion) Rate() float64 { return float64(p.Count) / float64(p.N) }

// ComputeWilsonInterval returns the score interval of one proportion.
func ComputeWilsonInterval(p Proportion) Interval {
	n := float64(p.N)
	rate := p.Rate()
	zSquared := z95 * z95
	center := rate + zSquared/(2*n)
	margin := z95 * math.Sqrt(rate*(1-rate)/n+zSquared/(4*n*n))
	return Interval{max(0, (center-margin)/(1+zSquared/n)), min(1, (center+margin)/(1+zSquared/n))}
}

// ComputeNewcombeInterval returns the interval of the difference of two independent proportions.
func ComputeNewcombeInterval(before, after Proportion) Interval {
	beforeInterval, afterInterval := ComputeWilsonInterval(before), ComputeWilsonInterval(after)
	difference := after.Rate() - before.Rate()
	return Interval{
		difference - math.Hypot(after.Rate()-afterInterval[0], beforeInterval[1]-before.Rate()),
		difference + math.Hypot(afterInterval[1]-after.Rate(), before.Rate()-beforeInterval[0]),
	}
}

// ComputeFisherP runs Fisher's exact test on two independent proportions.
func ComputeFisherP(before, after Proportion) float64 {
	// The exact sum has about as many terms as the count's standard deviation, and above this size its logarithms lose
	// precision. The normal approximation is accurate long before that.
	const maxExactN = 1e9
	if n := float64(before.N + after.N); n > maxExactN {
		pooled := float64(before.Count+after.Count) / n
		if pooled == 0 || pooled == 1 {
			return 1
		}
		correctedDifference := after.Rate() - before.Rate() + 0.5/float64(before.N) + 0.5/float64(after.N)
		return ComputeZTestP(correctedDifference, math.Sqrt(pooled*(1-pooled)*n/float64(before.N)/float64(after.N)))
	}

	if after.Rate() <= before.Rate() {
		return sumHypergeometricTail(before, after)
	}
	if after.Count == after.N || before.Count == 0 {
		return 1
	}
	return max(0, 1-sumHypergeometricTail(Proportion{after.Count + 1, after.N}, Proportion{before.Count - 1, before.N}))
}

// sumHypergeometricTail returns the one-sided tail probability of the 2x2 table of before and after. It starts at the
// observed table and stops when the terms are negligible.
func sumHypergeometricTail(before, after Proportion) (sum float64) {
	for term := computeTableProbability(before, after); term > sum*1e-16; {
		sum += term
		term *= float64(after.Count) * float64(before.N-before.Count) /
			float64(after.N-after.Count+1) / float64(before.Count+1)
		before.Count++
		after.Count--
	}
	return min(sum, 1)
}

// computeTableProbability returns the hypergeometric probability of the 2x2 table, given its margins.
func computeTableProbability(a, b Proportion) float64 {
	logChoose := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	return math.Exp(logChoose(a.N, a.Count) + logChoose(b.N, b.Count) - logChoose(a.N+b.N, a.Count+b.Count))
}

// ComputeTwoSidedFisherP sums the probabilities of the tables that are at most as likely as the observed one.
// Its cost is linear in the counts.
func ComputeTwoSidedFisherP(a, b Proportion) (p float64) {
	observed := computeTableProbability(a, b)
	total := a.Count + b.Count
	for count := max(0, total-b.N); count <= min(total, a.N); count++ {
		probability := computeTableProbability(Proportion{count, a.N}, Proportion{total - count, b.N})
		if probability <= observed*(1+1e-7) {
			p += probability
		}
	}
	return min(p, 1)
}

// ComputeStratifiedFisherP runs Fisher's test on strata, each a {before, after} pair. It returns the probability that
// the sum of after.Count is at most the observed sum if each stratum's trials are permuted.
func ComputeStratifiedFisherP(strata [][2]Proportion) float64 {
	// The exact distribution costs the square of its width. Above this width it is normal.
	const maxExactWidth = 4000
	var deviation, variance float64
	var width, observedOffset int
	for _, stratum := range strata {
		before, after := stratum[0], stratum[1]
		minCount, maxCount := computeCountRange(before, after)
		n := float64(before.N + after.N)
		rate := float64(before.Count+after.Count) / n
		deviation += float64(after.Count) - float64(after.N)*rate
		variance += float64(before.N) * float64(after.N) * rate * (1 - rate) / (n - 1)
		width += maxCount - minCount
		observedOffset += after.Count - minCount
	}
	if width > maxExactWidth {
		return ComputeZTestP(deviation+0.5, math.Sqrt(variance))
	}

	distribution := []float64{1}
	for _, stratum := range strata {
		distribution = convolveStratum(distribution, stratum[0], stratum[1])
	}
	return min(floats.Sum(distribution[:observedOffset+1]), 1)
}

// computeCountRange returns the values that after.Count can have, given the table's margins.
func computeCountRange(before, after Proportion) (minCount, maxCount int) {
	total := before.Count + after.Count
	return max(0, total-before.N), min(after.N, total)
}

// convolveStratum convolves distribution with the hypergeometric distribution of after.Count minus its minimum.
func convolveStratum(distribution []float64, before, after Proportion) []float64 {
	minCount, maxCount := computeCountRange(before, after)
	if minCount == maxCount {
		return distribution
	}

	total := before.Count + after.Count
	convolved := make([]float64, len(distribution)+maxCount-minCount)
	for count := minCount; count <= maxCount; count++ {
		probability := computeTableProbability(Proportion{total - count, before.N}, Proportion{count, after.N})
		floats.AddScaled(convolved[count-minCount:][:len(distribution)], probability, distribution)
	}
	return convolved
}

// ComputeMcNemarP runs McNemar's exact test on the counts of discordant pairs.
func ComputeMcNemarP(brokenCount, fixedCount int) float64 {
	if brokenCount == 0 {
		return 1
	}
	return mathext.RegIncBeta(float64(brokenCount), float64(fixedCount+1), 0.5)
}

// ComputeTangoInterval returns the score interval of the difference of two paired proportions.
func ComputeTangoInterval(brokenCount, fixedCount, caseCount int) Interval {
	fixed, broken, n := float64(fixedCount), float64(brokenCount), float64(caseCount)
	isRejected := func(difference float64) bool {
		// brokenRate is the maximum likelihood estimate of the fraction of broken cases, given difference.
		linearTerm := -fixed - broken + (2*n-fixed+broken)*difference
		discriminant := linearTerm*linearTerm + 8*n*broken*difference*(1-difference)
		brokenRate := (math.Sqrt(max(0, discriminant)) - linearTerm) / (4 * n)
		variance := n * (2*brokenRate + difference*(1-difference))
		return math.Abs(fixed-broken-n*difference) > z95*math.Sqrt(max(0, variance))
	}
	bisectBound := func(outside float64) float64 {
		inside := (fixed - broken) / n
		for range 50 {
			if middle := (inside + outside) / 2; isRejected(middle) {
				outside = middle
			} else {
				inside = middle
			}
		}
		return inside
	}
	return Interval{bisectBound(-1), bisectBound(1)}
}
