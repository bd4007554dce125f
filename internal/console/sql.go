package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cells"
	"github.com/evalloop/evalloop/internal/httpserver"
)

var exampleQueries = []struct{ title, sql string }{
	{"Today's metrics by model", `select provider, model, counted, round(success_rate, 1) as success_rate, p50_ms, p95_ms, cost_usd
from attempts_by_day
where time = date_trunc('day', now())
order by counted desc`},
	{"Failed attempts by cause", `select provider, model, coalesce(kind, outcome) as cause, status, count(*) as failures
from attempts
where outcome in ('failed', 'timeout') and time > now() - interval 1 day
group by all order by failures desc`},
	{"Cost by day", `select time::date as day, provider, sum(cost_usd) as cost_usd
from attempts_by_day
group by all order by day desc, cost_usd desc`},
	{"All evaluator scores", `select source, version, task, metric, model, value, n
from scores
where source != 'lodestone-live'
order by all`},
	{"Columns of the attempts view", "describe attempts"},
}

type sqlView struct {
	ExampleLinks []link
	HasResult    bool
	Columns      []sqlCell
	Rows         paginated[[]sqlCell]
	RowCount     int
	DurationMs   float64
}

type sqlCell struct {
	Text string
	// Class is the CSS class: "numeric", "null" or "".
	Class string
}

func loadSQLPage(r *pageRequest) (any, error) {
	view := &sqlView{}
	for _, example := range exampleQueries {
		view.ExampleLinks = append(view.ExampleLinks, link{Label: example.title, URL: r.BuildPageURL("sql", "q", example.sql)})
	}
	if r.getTrimmedParam("q") == "" {
		return view, nil
	}
	execution, err := r.getOrRunQuery()
	if err != nil {
		return view, err
	}

	view.HasResult = true
	view.RowCount = len(execution.Rows)
	view.DurationMs = float64(execution.duration.Milliseconds())
	for _, name := range execution.Columns {
		view.Columns = append(view.Columns, sqlCell{Text: name})
	}
	rows := paginate(r, "page", execution.Rows)
	view.Rows.Pager = rows.Pager
	for _, values := range rows.Items {
		view.appendRow(values)
	}
	return view, nil
}

// appendRow also marks the heading of each column that contains a number as numeric.
func (v *sqlView) appendRow(values []any) {
	row := make([]sqlCell, len(v.Columns))
	for i, value := range values[:min(len(values), len(row))] {
		row[i].Text = cells.FormatValue(value, "NULL")
		switch value.(type) {
		case json.Number:
			row[i].Class = "numeric"
			v.Columns[i].Class = "numeric"
		case nil:
			row[i].Class = "null"
		}
	}
	v.Rows.Items = append(v.Rows.Items, row)
}

// queryExecution is the result of executing a query once.
type queryExecution struct {
	client.QueryResult
	duration time.Duration
}

// countRows converts the estimated size of the result to cache rows of 200 bytes.
func (e queryExecution) countRows() int {
	const cellOverheadBytes, cacheRowBytes = 40, 200
	size := 0
	for _, row := range e.Rows {
		for _, value := range row {
			size += cellOverheadBytes + len(cells.FormatValue(value, ""))
		}
	}
	return size / cacheRowBytes
}

// getOrRunQuery serves all pages of a result from one execution, because a second execution may return other rows or
// another order. It caches a multi-page result under a random id, which the pager's URLs carry in the parameter run.
func (r *pageRequest) getOrRunQuery() (queryExecution, error) {
	if cached, found := r.cache.entries.GetIfPresent(r.buildQueryCacheKey()); found && r.GetParam("page") != "" {
		return cached.(queryExecution), nil
	}

	start := time.Now()
	result, err := r.runQuery()
	execution := queryExecution{QueryResult: result, duration: time.Since(start)}
	if len(result.Rows) > pageSize {
		r.query.Set("run", rand.Text())
		r.cache.entries.Set(r.buildQueryCacheKey(), execution)
	}
	return execution, err
}

func (r *pageRequest) buildQueryCacheKey() string {
	return fmt.Sprintf("%q", []string{r.secret, r.GetParam("run"), r.GetParam("q")})
}

func (r *pageRequest) runQuery() (client.QueryResult, error) {
	timeout := r.backends.queryTimeout + queryTimeoutMargin
	return callCollector(r, timeout, func(ctx context.Context, collector *client.Collector) (client.QueryResult, error) {
		return collector.RunQuery(ctx, r.GetParam("q"))
	})
}

func serveQueryCSV(r *pageRequest) error {
	result, err := r.runQuery()
	if pageErr := newPageError(err); pageErr != nil {
		return httpserver.NewError(pageErr.status, "%s", pageErr.Message)
	}

	setSecurityHeaders(r.ginCtx, "no-store")
	r.ginCtx.Header("Content-Type", "text/csv; charset=utf-8")
	r.ginCtx.Header("Content-Disposition", `attachment; filename="query.csv"`)
	return cells.WriteCSV(r.ginCtx.Writer, result.Columns, result.Rows)
}
