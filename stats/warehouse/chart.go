package warehouse

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/evalloop/evalloop/stats"
)

// NewChart validates options and returns a chart with its range and step resolved, and no series.
// Invalid options yield a *QueryError.
func NewChart(options stats.ChartOptions, now time.Time) (*stats.Chart, error) {
	// To is exclusive, and a chart that ends now must include the events of the current millisecond.
	to := cmp.Or(options.To, now.Add(time.Millisecond)).UTC()
	from := cmp.Or(options.From, to.Add(-time.Hour)).UTC()
	switch {
	case !from.Before(to):
		return nil, NewQueryError("from (%s) must be before to (%s)", from.Format(time.RFC3339), to.Format(time.RFC3339))
	case options.Limit < 0 || options.Limit > stats.MaxChartSeries:
		return nil, NewQueryError("limit must be from 1 to %d, not %d", stats.MaxChartSeries, options.Limit)
	case options.Step != 0 && !slices.Contains(stats.ChartSteps[:], options.Step):
		return nil, NewQueryError("step must be 1m, 10m, 1h or 24h, not %s", options.Step)
	}

	for _, step := range stats.ChartSteps {
		chart := &stats.Chart{
			From:        from.Truncate(step),
			To:          to.Add(step - 1).Truncate(step),
			StepSeconds: int(step.Seconds()),
			Series:      []stats.ChartSeries{},
		}
		if (options.Step == 0 || options.Step == step) && chart.To.Sub(chart.From)/step <= stats.MaxChartBuckets {
			return chart, nil
		}
	}
	return nil, NewQueryError("the range has more than %d buckets; narrow from and to, or increase step (at most 24h)",
		stats.MaxChartBuckets)
}

// AppendChartPoint sets point.SuccessRate, appends point to series, and updates the totals of series.
func AppendChartPoint(series *stats.ChartSeries, point stats.ChartPoint) {
	point.SuccessRate = stats.ComputePercent(point.Successes, point.Attempts)
	series.Points = append(series.Points, point)
	series.Attempts += point.Attempts
	series.Successes += point.Successes
	// Costs are stored with nine decimals.
	series.CostUSD = math.Round((series.CostUSD+point.CostUSD)*1e9) / 1e9
}
