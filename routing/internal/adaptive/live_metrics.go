package adaptive

import (
	"cmp"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

const (
	// A model is hanging if its failure rate is at least minHangFailureRate, and its failures take longer
	// than both minHangMs and twice its median latency.
	minHangFailureRate = 0.1
	minHangMs          = 1000
	// mostlyFailingRate is the failure rate at which a model is treated as down. A single success is then
	// evidence of recovery.
	mostlyFailingRate = 0.5
)

// metricValue is the current value of one live metric. N is 0 if the model has no such score.
type metricValue struct {
	// Reading covers the samples since the latest change point, and is corrected for hedge losses.
	stats.Reading
	// windowN is the sample count of the whole window. After a change point it exceeds N.
	windowN int
	// uncorrectedValue is Value before the correction for hedge losses.
	uncorrectedValue float64
	hasChangePoint   bool
	score            *scorecard.Score
}

// hasImprovedToTarget reports whether the newest samples are better than the earlier ones, and at least
// as good as target.
func (v metricValue) hasImprovedToTarget(target normalizedScore) bool {
	if v.score == nil {
		return false
	}
	latest := stats.GetLatestReading(v.score)
	return latest.N > 0 && normalizeReading(v.score.Metric, latest).value <= target.value
}

func (v metricValue) String() string {
	if v.hasChangePoint {
		return fmt.Sprintf("%.6g (n=%d since the change point)", v.Value, v.N)
	}
	return fmt.Sprintf("%.6g (n=%d)", v.Value, v.N)
}

// liveMetrics combines one model's live scores with the router's local observations.
type liveMetrics struct {
	successRate   metricValue
	timePerAnswer metricValue
	latencyP50    metricValue
	latencyP95    metricValue
	firstTokenP95 metricValue
	costPerAnswer metricValue
	// orderingMetric is the value of Policy.Metric.
	orderingMetric metricValue
	// improvementLLR is the log-likelihood ratio that the model is now better than these values indicate.
	improvementLLR float64
	hedgeLosses    hedgeLosses
	isHanging      bool
}

func readLiveMetrics(live *scorecard.Index, model Model, orderingMetric string) liveMetrics {
	losses := model.Tracker.summarizeLosses()
	readMetric := func(metric string) metricValue {
		score := live.FindLiveScore(scorecard.Query{Task: stats.GetLiveTask(metric), Metric: metric}, model.Model)
		if score == nil {
			return metricValue{}
		}
		value := metricValue{windowN: score.N, score: score}
		value.Reading, value.hasChangePoint = stats.GetCurrentReading(score)
		value.uncorrectedValue = value.Value
		value.Value = losses.correctLatency(metric, value.Value)
		return value
	}

	m := liveMetrics{
		successRate:   readMetric(stats.SuccessRate),
		timePerAnswer: readMetric(stats.TimePerAnswer),
		latencyP50:    readMetric(stats.LatencyP50),
		latencyP95:    readMetric(stats.LatencyP95),
		firstTokenP95: readMetric(stats.FirstTokenP95),
		costPerAnswer: readMetric(stats.CostPerAnswer),
		hedgeLosses:   losses,
	}
	if orderingMetric != "" {
		m.orderingMetric = readMetric(orderingMetric)
	}
	if m.successRate.score != nil {
		m.improvementLLR = stats.GetImprovementLLR(m.successRate.score)
	}
	m.isHanging = losses.rate > 0 ||
		(m.getFailureRate() >= minHangFailureRate && m.estimateFailureMs() > max(2*m.latencyP50.Value, minHangMs))
	return m
}

// getFailureRate returns the fraction of attempts that failed, from 0 to 1, or 0 if there are no samples.
func (m *liveMetrics) getFailureRate() float64 {
	if m.successRate.N == 0 {
		return 0
	}
	return 1 - m.successRate.Value/100
}

func (m *liveMetrics) isMostlyFailing() bool {
	return m.getFailureRate() >= mostlyFailingRate
}

// estimateAttemptMs returns the mean duration of an attempt, successful or not.
func (m *liveMetrics) estimateAttemptMs() float64 {
	return m.timePerAnswer.Value * max(1-m.getFailureRate(), 1/float64(max(1, m.successRate.N)))
}

// estimateFailureMs returns the approximate mean duration of a failed attempt. The failure rate must be above 0.
func (m *liveMetrics) estimateFailureMs() float64 {
	return (m.estimateAttemptMs() - (1-m.getFailureRate())*m.latencyP50.Value) / m.getFailureRate()
}

// describeAdjustments explains how the ordering metric differs from the scorecard's whole-window value.
func (m *liveMetrics) describeAdjustments() (description string) {
	if m.orderingMetric.hasChangePoint {
		description = "change point detected; ranked by " + m.orderingMetric.String()
	}
	if m.hedgeLosses.rate > 0 {
		losses := fmt.Sprintf("latency adjusted upward: %.0f%% of recent attempts on this router lost to a hedge", 100*m.hedgeLosses.rate)
		description = joinReasons(description, losses)
	}
	return description
}

// GetP95Latency returns the live p95 latency of the model at index, or its p95 time to first token if
// isStream is set. If that model has too few samples it returns the leader's value, and failing that 0.
func (o *Order) GetP95Latency(index int, isStream bool) time.Duration {
	getModelP95 := func(model *RankedModel) time.Duration {
		p95 := model.latencyP95
		if isStream {
			p95 = model.firstTokenP95
		}
		if p95.windowN < max(1, o.policy.MinN) {
			return 0
		}
		return convertMillisecondsToDuration(max(p95.uncorrectedValue, stats.JitterMs))
	}
	return cmp.Or(getModelP95(o.Models[index]), getModelP95(o.leader))
}

func convertMillisecondsToDuration(milliseconds float64) time.Duration {
	return time.Duration(milliseconds * float64(time.Millisecond))
}
