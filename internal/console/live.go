package console

import (
	"context"
	"slices"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/console/plot"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/stats"
)

const day = 24 * time.Hour

var (
	rangeNames     = []string{"1h", "6h", "24h", "7d", "30d", "90d"}
	rangeDurations = map[string]time.Duration{
		"1h": time.Hour, "6h": 6 * time.Hour, "24h": day, "7d": 7 * day, "30d": 30 * day, "90d": 90 * day,
	}
)

type liveView struct {
	RangeLinks, PercentileLinks []link
	// Permalink is the URL of this view with the end time fixed at the time of the request.
	Permalink string
	// End is the value of the parameter to, or the zero time if the view ends now.
	End time.Time

	Total                      liveTotals
	SuccessChart, LatencyChart plot.LineChart
	Models                     []liveModelRow
	OmittedModelCount          int
}

type liveTotals struct {
	Attempts, Failures   int
	SuccessRate, CostUSD float64
}

type liveModelRow struct {
	Provider, Model string
	liveTotals
	// P50 and P95 are the formatted latencies of the last time step with a successful attempt.
	P50, P95 string
}

func loadLivePage(r *pageRequest) (any, error) {
	view := &liveView{Permalink: r.BuildURLWith("to", r.Now.UTC().Format(time.RFC3339))}
	options, percentile, err := view.parseParams(r)
	if err != nil {
		return view, err
	}
	chart, err := callCollector(r, chartTimeout, func(ctx context.Context, collector *client.Collector) (stats.Chart, error) {
		return collector.GetChart(ctx, options)
	})
	if err != nil {
		return view, err
	}

	view.Total = sumSeries(chart.Series...)
	view.OmittedModelCount = chart.Omitted
	for _, series := range chart.Series {
		view.Models = append(view.Models, newLiveModelRow(series))
	}
	view.SuccessChart = buildSuccessChart(chart)
	view.LatencyChart = buildLatencyChart(chart, percentile)
	return view, nil
}

// parseParams also sets the view's links and End.
func (v *liveView) parseParams(r *pageRequest) (options stats.ChartOptions, percentile string, err error) {
	var rangeName string
	if rangeName, v.RangeLinks, err = r.parseEnumParam("range", rangeNames...); err != nil {
		return options, "", err
	}
	if percentile, v.PercentileLinks, err = r.parseEnumParam("latency", "p50", "p95"); err != nil {
		return options, "", err
	}

	options = stats.ChartOptions{To: r.Now, Provider: r.GetParam("provider"), Model: r.GetParam("model")}
	if text := r.GetParam("to"); text != "" {
		end, err := schema.ParseDate(text)
		if err != nil {
			return options, "", newBadRequestError("invalid query parameter to: %v", err)
		}
		v.End = end.Time
		options.To = end.Time
	}
	options.From = options.To.Add(-rangeDurations[rangeName])
	if r.GetParam("all") != "" {
		options.Limit = stats.MaxChartSeries
	}
	return options, percentile, nil
}

func sumSeries(allSeries ...stats.ChartSeries) liveTotals {
	var totals liveTotals
	for _, series := range allSeries {
		totals.Attempts += int(series.Attempts)
		totals.Failures += int(series.Attempts - series.Successes)
		totals.CostUSD += series.CostUSD
	}
	totals.SuccessRate = stats.ComputePercent(int64(totals.Attempts-totals.Failures), int64(max(1, totals.Attempts)))
	return totals
}

func newLiveModelRow(series stats.ChartSeries) liveModelRow {
	row := liveModelRow{Provider: series.Provider, Model: series.Model, liveTotals: sumSeries(series), P50: "–", P95: "–"}
	for _, point := range slices.Backward(series.Points) {
		if point.P50Ms != nil && point.P95Ms != nil {
			row.P50 = formatMilliseconds(float64(*point.P50Ms))
			row.P95 = formatMilliseconds(float64(*point.P95Ms))
			break
		}
	}
	return row
}

func buildSuccessChart(chart stats.Chart) plot.LineChart {
	spec := plot.LineChartSpec{Title: "Success rate", FormatY: formatPercent, IncludeY: []float64{90, 100}}
	return buildTimeSeriesChart(spec, chart, func(point stats.ChartPoint) (float64, bool) {
		return point.SuccessRate, true
	})
}

func buildLatencyChart(chart stats.Chart, percentile string) plot.LineChart {
	spec := plot.LineChartSpec{Title: "Latency, " + percentile, FormatY: formatMilliseconds, IncludeY: []float64{0}}
	return buildTimeSeriesChart(spec, chart, func(point stats.ChartPoint) (float64, bool) {
		ms := point.P50Ms
		if percentile == "p95" {
			ms = point.P95Ms
		}
		if ms == nil {
			return 0, false
		}
		return float64(*ms), true
	})
}

// buildTimeSeriesChart completes spec with a time axis and the first plot.MaxSeries series of chart, which are the
// busiest. A point for which getValue returns false is a gap in the line.
func buildTimeSeriesChart(
	spec plot.LineChartSpec, chart stats.Chart, getValue func(stats.ChartPoint) (float64, bool),
) plot.LineChart {
	step := float64(chart.StepSeconds)
	spec.Step = step
	spec.X = plot.NewTimeAxis(chart.From, chart.To)
	spec.FormatX = func(midpoint float64) string { return formatUTC(time.Unix(int64(midpoint-step/2), 0)) }

	for _, series := range chart.Series[:min(len(chart.Series), plot.MaxSeries)] {
		line := plot.Series{Name: formatDeployment(series.Model, series.Provider)}
		for _, point := range series.Points {
			if value, ok := getValue(point); ok {
				line.Points = append(line.Points, plot.Point{X: float64(point.At.Unix()) + step/2, Y: value})
			}
		}
		spec.Series = append(spec.Series, line)
	}
	return plot.NewLineChart(spec)
}
