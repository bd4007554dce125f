package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

const maxConcurrentCharts = 8

// chartSQL reads one rollup level, whose rows have precomputed percentiles. Its cost therefore depends on the number of
// buckets and series in the range, not on the number of events.
const chartSQL = `
	with points as materialized (
		select start_ms, provider, model, counted, successes, p50_ms, p95_ms, cost_usd from store.by_%s
		where start_ms >= %d and start_ms < %d and counted > 0
			and lower($1) in ('', lower(provider)) and lower($2) in ('', lower(model))
	), series as (
		select provider, model, count(*) over () as series_count,
			row_number() over (order by sum(counted) desc, provider, model) as series_rank
		from points group by provider, model
	)
	select series_count, series_rank, provider, model, start_ms, counted, successes, p50_ms, p95_ms, cost_usd::double
	from series join points using (provider, model) where series_rank <= %d order by series_rank, start_ms`

type chartReader struct {
	database *database
	rollups  *rollups
	now      func() time.Time
	limiter  concurrencyLimiter
}

func newChartReader(db *database, rollups *rollups, now func() time.Time) *chartReader {
	return &chartReader{database: db, rollups: rollups, now: now, limiter: make(concurrencyLimiter, maxConcurrentCharts)}
}

// QueryChart returns the chart that options selects from the rollups. It implements warehouse.Querier.
func (r *chartReader) QueryChart(ctx context.Context, options stats.ChartOptions) (*stats.Chart, error) {
	chart, err := warehouse.NewChart(options, r.now())
	if err != nil {
		return nil, err
	}
	if err := r.limiter.acquireSlot(ctx); err != nil {
		return nil, err
	}
	defer r.limiter.releaseSlot()

	if err := r.rollups.prepareRollupsForRead(ctx); err != nil {
		return nil, err
	}
	return chart, r.database.withTx(ctx, func(conn *sql.Conn) error { return readChartSeries(ctx, conn, chart, options) })
}

func readChartSeries(ctx context.Context, conn *sql.Conn, chart *stats.Chart, options stats.ChartOptions) error {
	level := rollupLevel(slices.Index(stats.ChartSteps[:], time.Duration(chart.StepSeconds)*time.Second))
	limit := cmp.Or(options.Limit, stats.DefaultChartSeries)
	query := fmt.Sprintf(chartSQL, level.Name(), chart.From.UnixMilli(), chart.To.UnixMilli(), limit)

	var seriesCount, rank int
	var startMs int64
	var series stats.ChartSeries
	var point stats.ChartPoint
	targets := []any{
		&seriesCount, &rank, &series.Provider, &series.Model, &startMs,
		&point.Attempts, &point.Successes, &point.P50Ms, &point.P95Ms, &point.CostUSD,
	}
	err := scanRows(ctx, conn, query, targets, func() {
		if rank > len(chart.Series) {
			chart.Series = append(chart.Series, series)
		}
		point.At = time.UnixMilli(startMs).UTC()
		warehouse.AppendChartPoint(&chart.Series[rank-1], point)
	}, options.Provider, options.Model)
	chart.Omitted = seriesCount - len(chart.Series)
	return err
}
