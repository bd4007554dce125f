package stats

import (
	"math"
	"slices"
	"time"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// seriesSummary holds the inputs of a series' scores. Its sums are integers, so they do not depend on summation order.
type seriesSummary struct {
	totalMs, nanoUSD int64
	// latencyMs and firstTokenMs are sorted, and cover only successful attempts.
	latencyMs, firstTokenMs []uint32
	// The metered fields cover the successful attempts with positive completionTokens and ms.
	meteredCount             int
	meteredTokens, meteredMs int64
}

func (s series) computeSummary() seriesSummary {
	summary := seriesSummary{latencyMs: make([]uint32, 0, len(s))}
	for _, attempt := range s {
		summary.totalMs += int64(attempt.ms)
		summary.nanoUSD += min(attempt.nanoUSD, math.MaxInt64-summary.nanoUSD)
		if !attempt.isSuccess {
			continue
		}

		summary.latencyMs = append(summary.latencyMs, attempt.ms)
		if attempt.firstTokenMs > 0 {
			summary.firstTokenMs = append(summary.firstTokenMs, attempt.firstTokenMs)
		}
		if attempt.completionTokens > 0 && attempt.ms > 0 {
			summary.meteredCount++
			summary.meteredTokens += int64(attempt.completionTokens)
			summary.meteredMs += int64(attempt.ms)
		}
	}
	slices.Sort(summary.latencyMs)
	slices.Sort(summary.firstTokenMs)
	return summary
}

func (s series) computeScores(key seriesKey) (scores []scorecard.Score) {
	day := schema.NewDay(time.UnixMilli(s.getNewestTimeMs()))
	addScore := func(metric string, value float64, sampleCount int) {
		scores = append(scores, scorecard.Score{
			Model:          key.model,
			Slice:          key.provider,
			Task:           GetLiveTask(metric),
			Metric:         metric,
			Value:          value,
			N:              sampleCount,
			HigherIsBetter: metric == SuccessRate || metric == TokensPerSecond,
			MeasuredAt:     day,
		})
	}
	addPercentile := func(metric string, percent int, sorted []uint32) {
		if count := len(sorted); count > 0 {
			addScore(metric, float64(sorted[(percent*count+99)/100-1]), count)
		}
	}

	summary := s.computeSummary()
	attemptCount := len(s)
	successCount := len(summary.latencyMs)
	divisor := float64(max(1, successCount))

	addScore(SuccessRate, ComputePercent(int64(successCount), int64(attemptCount)), attemptCount)
	addPercentile(LatencyP50, 50, summary.latencyMs)
	addPercentile(LatencyP95, 95, summary.latencyMs)
	addScore(TimePerAnswer, float64(summary.totalMs)/divisor, attemptCount)
	if successCount > 0 && attemptCount > 1 {
		timePerAnswer := &scores[len(scores)-1]
		timePerAnswer.Stderr = new(s.computeTimePerAnswerStderr(timePerAnswer.Value, successCount))
	}
	addPercentile(FirstTokenP50, 50, summary.firstTokenMs)
	addPercentile(FirstTokenP95, 95, summary.firstTokenMs)

	// Throughput uses the whole duration, including the time to first token: non-streaming calls have no first-token
	// time, and hidden reasoning tokens are billed but generated before the first token.
	if summary.meteredCount > 0 {
		addScore(TokensPerSecond, 1000*float64(summary.meteredTokens)/float64(summary.meteredMs), summary.meteredCount)
	}
	if summary.nanoUSD > 0 {
		addScore(CostPerAnswer, float64(summary.nanoUSD)/1e9/divisor, attemptCount)
	}
	return scores
}

// ComputePercent returns 100 × part ÷ total, rounded half up to one decimal. total must be positive.
func ComputePercent(part, total int64) float64 {
	// Integer arithmetic avoids floating-point error at an exact half.
	return float64((2000*part+total)/(2*total)) / 10
}

// computeTimePerAnswerStderr returns the standard error of a ratio of two sums, by the delta method. It includes the
// variance of successCount.
func (s series) computeTimePerAnswerStderr(timePerAnswer float64, successCount int) float64 {
	var sumOfSquares float64
	for _, attempt := range s {
		residual := float64(attempt.ms)
		if attempt.isSuccess {
			residual -= timePerAnswer
		}
		sumOfSquares += residual * residual
	}
	count := float64(len(s))
	return math.Sqrt(sumOfSquares*count/(count-1)) / float64(successCount)
}
