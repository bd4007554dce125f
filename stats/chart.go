package stats

import "time"

// These limits make the cost of a chart independent of the length of the history.
const (
	MaxChartBuckets    = 400
	DefaultChartSeries = 20
	MaxChartSeries     = 100
)

// ChartSteps are the valid bucket widths. Each divides the next.
var ChartSteps = [...]time.Duration{time.Minute, 10 * time.Minute, time.Hour, 24 * time.Hour}

// ChartOptions selects a chart. The zero value selects the last hour of the models with the most attempts.
type ChartOptions struct {
	// To defaults to now, and From to an hour before To.
	From, To time.Time
	// Step is one of ChartSteps. It defaults to the smallest step that yields at most MaxChartBuckets buckets.
	Step time.Duration
	// Provider and Model are optional case-insensitive filters.
	Provider, Model string
	// Limit is the maximum number of series; 0 means DefaultChartSeries.
	Limit int
}

// Chart is a set of time series, one per provider and model, with buckets of equal width.
type Chart struct {
	// From and To are the requested range, extended to bucket boundaries in UTC. To is exclusive.
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	StepSeconds int       `json:"stepSeconds"`
	// Series is sorted by descending attempt count.
	Series []ChartSeries `json:"series"`
	// Omitted is the number of series beyond ChartOptions.Limit.
	Omitted int `json:"omitted"`
}

// ChartSeries is the time series of one provider and model.
type ChartSeries struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Attempts, Successes and CostUSD are sums over Points.
	Attempts  int64   `json:"attempts"`
	Successes int64   `json:"successes"`
	CostUSD   float64 `json:"costUsd"`
	// Points is sorted by time. A bucket without a counted attempt has no point.
	Points []ChartPoint `json:"points"`
}

// ChartPoint is one bucket of a series.
type ChartPoint struct {
	// At is the bucket's start.
	At time.Time `json:"at"`
	// Attempts is the number of counted attempts.
	Attempts  int64 `json:"attempts"`
	Successes int64 `json:"successes"`
	// SuccessRate is a percentage, as in the live scorecard.
	SuccessRate float64 `json:"successRate"`
	// P50Ms and P95Ms are latency percentiles of the successful attempts, accurate to 1%, or nil if there are none.
	P50Ms *int64 `json:"p50Ms"`
	P95Ms *int64 `json:"p95Ms"`
	// CostUSD includes the bucket's uncounted attempts.
	CostUSD float64 `json:"costUsd"`
}
