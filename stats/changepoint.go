package stats

import (
	"math"
	"slices"
)

const (
	// A change point is accepted when its log-likelihood ratio (LLR) reaches a threshold. A busy model is tested about
	// 100,000 times an hour, so the threshold for a degradation is high. The threshold for an improvement is lower,
	// because an improved model still needs enough samples before it can become the primary.
	degradationLLRThreshold = 14
	improvementLLRThreshold = 6

	// minSpanLength is the number of points in the shortest span that is searched for a change point.
	minSpanLength = 8
	// recentFailureCount is the number of failures from which the current time to failure is estimated.
	recentFailureCount = 3
)

// JitterMs is added to durations before they are compared by ratio, so that 2 ms does not count as twice as slow as 1 ms.
const JitterMs = 10

// signals are the quantities that are monitored for change points. For each, a lower value is better.
var signals = [...]struct {
	isPresent func(sample) bool
	getValue  func(sample) float64
	// noiseLLR is the LLR that a stationary series commonly reaches by chance.
	noiseLLR float64
}{
	{
		isPresent: func(sample) bool { return true },
		getValue:  getFailureIndicator,
		noiseLLR:  0.5,
	},
	{
		isPresent: func(s sample) bool { return s.isSuccess },
		getValue:  func(s sample) float64 { return computeLogMs(s.ms) },
		noiseLLR:  2,
	},
	{
		isPresent: func(s sample) bool { return s.isSuccess && s.firstTokenMs > 0 },
		getValue:  func(s sample) float64 { return computeLogMs(s.firstTokenMs) },
		noiseLLR:  2,
	},
	{
		isPresent: func(s sample) bool { return s.isSuccess && s.nanoUSD > 0 },
		getValue:  func(s sample) float64 { return math.Log(float64(s.nanoUSD)) },
		noiseLLR:  2,
	},
}

func getFailureIndicator(s sample) float64 {
	if s.isSuccess {
		return 0
	}
	return 1
}

func computeLogMs(durationMs uint32) float64 { return math.Log(float64(durationMs) + JitterMs) }

// trend is the result of change-point detection on a series.
type trend struct {
	// recent holds the samples since the last change point, or all samples if there is none.
	recent series
	// latest is the suffix of recent, if any, that suggests an improvement. improvementLLR is its LLR minus noiseLLR;
	// the LLR is below improvementLLRThreshold.
	latest         series
	improvementLLR float64
}

// detectTrend runs change-point detection on s. It tests for an improvement only among attempts that started early enough to
// have failed by nowMs. Successes complete sooner than timeouts that started at the same time, and would otherwise look like a
// recovery.
func (s series) detectTrend(nowMs int64) trend {
	return s.detectTrendWithCutoff(nowMs - s.findLongestRecentFailureMs())
}

func (s series) detectTrendWithCutoff(cutoffMs int64) trend {
	isAfterCutoff := func(attempt sample) bool {
		return attempt.isSuccess && attempt.atMs-int64(attempt.ms) > cutoffMs
	}
	result := trend{recent: s}
	degradedAtMs, improvedAtMs := s[0].atMs, s[0].atMs
	allPoints, pointsBeforeCutoff := make(timeSeries, 0, len(s)), make(timeSeries, 0, len(s))

	for _, signal := range signals {
		allPoints, pointsBeforeCutoff = allPoints[:0], pointsBeforeCutoff[:0]
		for _, attempt := range s {
			if !signal.isPresent(attempt) {
				continue
			}
			current := point{attempt.atMs, signal.getValue(attempt)}
			allPoints = append(allPoints, current)
			if !isAfterCutoff(attempt) {
				pointsBeforeCutoff = append(pointsBeforeCutoff, current)
			}
		}

		if atMs, llr := allPoints.findChangePoint(degradation, degradationLLRThreshold); llr >= degradationLLRThreshold {
			degradedAtMs = max(degradedAtMs, atMs)
		}
		atMs, llr := pointsBeforeCutoff.findChangePoint(improvement, improvementLLRThreshold)
		if llr >= improvementLLRThreshold {
			improvedAtMs = max(improvedAtMs, atMs)
		} else if llr-signal.noiseLLR > result.improvementLLR {
			result.latest = s.sliceFromTime(atMs)
			result.improvementLLR = llr - signal.noiseLLR
		}
	}

	switch {
	case improvedAtMs > degradedAtMs:
		sinceImprovement := s.sliceFromTime(improvedAtMs)
		result = sinceImprovement.detectTrendWithCutoff(cutoffMs)
		if isLastChangePoint := len(result.recent) == len(sinceImprovement); isLastChangePoint {
			result.recent = slices.DeleteFunc(slices.Clone(result.recent), isAfterCutoff)
		}
	case degradedAtMs > s[0].atMs:
		result = s.sliceFromTime(degradedAtMs).detectTrendWithCutoff(cutoffMs)
	}
	return result
}

func (s series) findLongestRecentFailureMs() (longestMs int64) {
	remaining := recentFailureCount
	for i := len(s) - 1; i >= 0 && remaining > 0; i-- {
		if !s[i].isSuccess {
			longestMs = max(longestMs, int64(s[i].ms))
			remaining--
		}
	}
	return longestMs
}

// timeSeries holds the values of one signal. Points with equal times have no meaningful order, so no split separates them.
type timeSeries []point

type point struct {
	atMs  int64
	value float64
}

// The directions of a change in a signal's mean.
const (
	degradation = 1
	improvement = -1
)

// findChangePoint returns the change point with the highest LLR, and stops at the first whose LLR reaches threshold.
// It searches increasingly long spans of the newest points, because a long span dilutes a short outage.
func (t timeSeries) findChangePoint(direction, threshold float64) (atMs int64, llr float64) {
	start := len(t)
	for length := minSpanLength; start > 0 && llr < threshold; length += length / 2 {
		start = max(0, len(t)-length)
		for start > 0 && t[start-1].atMs == t[start].atMs {
			start--
		}

		span := t[start:]
		best := span.findBestSplit(direction)
		if best.index == 0 {
			continue
		}
		if spanLLR := span.computeLLR(best); spanLLR > llr {
			atMs = span[best.index].atMs
			llr = spanLLR
		}
	}
	return atMs, llr
}

// split divides a timeSeries before index. midpoint is halfway between the means of the two parts.
type split struct {
	index    int
	midpoint float64
}

// findBestSplit returns the split with the most significant change of the mean in direction. Its index is 0 if the mean
// does not change in that direction at any split.
func (t timeSeries) findBestSplit(direction float64) (best split) {
	var total, prefixSum, bestStatistic float64
	for _, p := range t {
		total += p.value
	}
	mean := total / float64(len(t))

	for index := 1; index < len(t); index++ {
		prefixSum += t[index-1].value
		olderCount, newerCount := float64(index), float64(len(t)-index)
		excess := mean*olderCount - prefixSum
		if excess*direction > 0 && excess*excess > bestStatistic*olderCount*newerCount && t[index-1].atMs < t[index].atMs {
			best = split{index, (prefixSum/olderCount + (total-prefixSum)/newerCount) / 2}
			bestStatistic = excess * excess / (olderCount * newerCount)
		}
	}
	return best
}

// computeLLR returns the log-likelihood ratio of a change point at s.index. It uses only the side of s.midpoint on which each
// point lies, which makes it robust to outliers.
func (t timeSeries) computeLLR(s split) float64 {
	olderAbove := t[:s.index].countPointsAbove(s.midpoint)
	newerAbove := t[s.index:].countPointsAbove(s.midpoint)
	return computeLogLikelihood(olderAbove, s.index) +
		computeLogLikelihood(newerAbove, len(t)-s.index) -
		computeLogLikelihood(olderAbove+newerAbove, len(t))
}

func (t timeSeries) countPointsAbove(threshold float64) (count int) {
	for _, p := range t {
		if p.value > threshold {
			count++
		}
	}
	return count
}

// computeLogLikelihood returns the maximum Bernoulli log-likelihood of hitCount hits in trialCount trials.
func computeLogLikelihood(hitCount, trialCount int) float64 {
	if hitCount == 0 || hitCount == trialCount {
		return 0
	}
	rate := float64(hitCount) / float64(trialCount)
	return float64(hitCount)*math.Log(rate) + float64(trialCount-hitCount)*math.Log(1-rate)
}
