package stats

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// The tasks of the live scorecard.
const (
	TaskAvailability = "availability"
	TaskLatency      = "latency"
	TaskThroughput   = "throughput"
	TaskCost         = "cost"
)

// The metrics of the live scorecard. GetLiveTask returns the task of each.
const (
	SuccessRate     = "success_rate"
	LatencyP50      = "latency_p50_ms"
	LatencyP95      = "latency_p95_ms"
	TimePerAnswer   = "time_per_answer_ms"
	FirstTokenP50   = "first_token_p50_ms"
	FirstTokenP95   = "first_token_p95_ms"
	TokensPerSecond = "tokens_per_second"
	CostPerAnswer   = "cost_per_answer_usd"
)

// GetLiveTask returns the task of a live metric, or "" for any other metric.
func GetLiveTask(metric string) string {
	switch metric {
	case SuccessRate:
		return TaskAvailability
	case LatencyP50, LatencyP95, TimePerAnswer, FirstTokenP50, FirstTokenP95:
		return TaskLatency
	case TokensPerSecond:
		return TaskThroughput
	case CostPerAnswer:
		return TaskCost
	}
	return ""
}

// IsLiveTask reports whether the live scorecard has task, ignoring letter case.
func IsLiveTask(task string) bool {
	return slices.Contains([]string{TaskAvailability, TaskLatency, TaskThroughput, TaskCost}, strings.ToLower(task))
}

// BuildScorecard returns the live scorecard of the attempts that are at most maxAge old, sorted by provider and model.
func (w *Window) BuildScorecard(now time.Time, maxAge time.Duration) *scorecard.Scorecard {
	card := &scorecard.Scorecard{
		Source:      scorecard.LiveSource,
		GeneratedAt: schema.NewTimestamp(now.Truncate(time.Millisecond).UTC()),
	}
	selected := w.selectSeriesFromTime(now.Add(-maxAge).UnixMilli())
	for _, key := range slices.SortedFunc(maps.Keys(selected), seriesKey.compare) {
		card.Scores = append(card.Scores, selected[key].computeScoresWithTrend(key, now)...)
	}
	return card
}

// selectSeriesFromTime returns the samples of each series whose time is at least startMs.
//
// Series whose names differ only in letter case or surrounding whitespace are merged under the name that sorts first.
// A scorecard treats such names as equal, and is invalid if it has two values for one key.
func (w *Window) selectSeriesFromTime(startMs int64) map[seriesKey]series {
	selected := make(map[seriesKey]series, len(w.series))
	firstKeys := make(map[seriesKey]seriesKey, len(w.series))
	for _, key := range slices.SortedFunc(maps.Keys(w.series), seriesKey.compare) {
		samples := w.series[key].sliceFromTime(startMs)
		if len(samples) == 0 {
			continue
		}

		normalized := seriesKey{normalizeName(key.provider), normalizeName(key.model)}
		if firstKey, exists := firstKeys[normalized]; exists {
			selected[firstKey] = mergeSeries(selected[firstKey], samples, w.size)
			continue
		}
		firstKeys[normalized] = key
		selected[key] = samples
	}
	return selected
}

func normalizeName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
