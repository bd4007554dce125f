package adaptive

import (
	"math"

	"github.com/evalloop/evalloop/stats"
)

// The margin is the smallest difference between two models that can change their order.
const (
	relativeMargin = 0.05
	// successRateMargin is in percentage points.
	successRateMargin = 1.0
	// maxPeerMargins is how many margins behind the leader a model may be and still share its load.
	maxPeerMargins = 6
)

// Assumed coefficients of variation of one sample, for a score that has no standard error.
const (
	defaultVariation = 0.7
	p95Variation     = 1.5
)

// normalizedScore is a metric value on a scale on which lower is better and one margin equals 1.
type normalizedScore struct{ value, stderr float64 }

func (m *liveMetrics) normalizeOrderingMetric(metric string) normalizedScore {
	if metric != stats.SuccessRate && m.getFailureRate() == 1 {
		// A model with no successes ranks last, regardless of the latency or cost of its failures.
		return normalizedScore{value: math.Inf(1)}
	}
	return normalizeReading(metric, m.orderingMetric.Reading)
}

// normalizeReading converts reading to a normalizedScore. It uses a linear scale for the success rate, and a
// logarithmic scale for other metrics.
func normalizeReading(metric string, reading stats.Reading) normalizedScore {
	n := float64(max(1, reading.N))
	if metric == stats.SuccessRate {
		// Laplace smoothing keeps the standard error of 30 successes in 30 attempts above zero.
		p := (reading.Value/100*n + 1) / (n + 2)
		return normalizedScore{
			value:  -reading.Value / successRateMargin,
			stderr: 100 * math.Sqrt(p*(1-p)/(n+2)) / successRateMargin,
		}
	}

	value := reading.Value
	if stats.GetLiveTask(metric) == stats.TaskLatency {
		value += stats.JitterMs
	}
	variation := defaultVariation
	if metric == stats.LatencyP95 || metric == stats.FirstTokenP95 {
		variation = p95Variation
	}
	score := normalizedScore{value: math.Log(value) / relativeMargin, stderr: variation / math.Sqrt(n) / relativeMargin}
	if reading.Stderr > 0 {
		score.stderr = reading.Stderr / value / relativeMargin
	}
	if metric == stats.TokensPerSecond {
		score.value = -score.value
	}
	return score
}

// normalizeThreshold returns the score of an exact value of metric, which has no standard error.
func normalizeThreshold(metric string, threshold float64) normalizedScore {
	return normalizedScore{value: normalizeReading(metric, stats.Reading{Value: threshold}).value}
}

// isBetterThan reports whether s beats other by more than one margin plus zScore standard errors.
func (s normalizedScore) isBetterThan(other normalizedScore, zScore float64) bool {
	return s.value+1+zScore*math.Hypot(s.stderr, other.stderr) < other.value
}

func (s normalizedScore) isPeerOf(leader normalizedScore) bool {
	return s.value <= leader.value+maxPeerMargins
}
