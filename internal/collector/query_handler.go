package collector

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

// maxQueryBodyBytes allows the longest query with every byte escaped.
const maxQueryBodyBytes = 8 * warehouse.MaxQueryBytes

// queryHandler serves the live scorecard, SQL queries and charts.
type queryHandler struct {
	store   warehouse.Querier
	live    *liveScorecard
	reads   *readRunner
	metrics *metrics
	timeout time.Duration
	// refreshScores updates the view `scores` from the registry, on a best-effort basis.
	refreshScores func(context.Context)
}

func (h *queryHandler) registerRoutes(routes *httpserver.Routes) {
	routes.Register(httpserver.Route{
		Method: http.MethodGet, Path: "/scorecard", Rule: access.ReadLive, Handler: h.handleGetScorecard,
		Operation: openapi.Operation{
			Summary: "Get the live scorecard",
			Responses: []openapi.Response{
				{Status: 200, Description: "A model-scorecard/1 whose source is lodestone-live.", Body: openapi.NewJSONBody[scorecard.Scorecard]()},
			},
		},
	})
	routes.Register(httpserver.Route{
		Method: http.MethodPost, Path: "/query", Rule: access.ReadLive, Handler: rejectOtherShards(h.handlePostQuery),
		Operation: openapi.Operation{
			Summary: "Run one SELECT statement",
			Request: openapi.NewJSONBody[client.QueryRequest](),
			Responses: []openapi.Response{
				{Status: 200, Description: "The column names and all result rows.", Body: openapi.NewJSONBody[client.QueryResult]()},
				{Status: 400, Description: "The query is invalid, is not allowed, or exceeded a limit."},
				{Status: 413, Description: "The body exceeds 512 KiB."},
				{Status: 429, Description: "The limit of 4 concurrent queries, or their total memory limit, was reached."},
				{Status: 503, Description: "The collector is shutting down."},
			},
		},
	})
	routes.Register(httpserver.Route{
		Method: http.MethodGet, Path: "/chart", Rule: access.ReadLive, Handler: rejectOtherShards(h.handleGetChart),
		Operation: openapi.Operation{
			Summary: "Get success rate and latency over time, by provider and model",
			Parameters: []openapi.Parameter{
				openapi.NewQueryParameter[string]("from", "The range start, as a date or a timestamp. The default is one hour before `to`."),
				openapi.NewQueryParameter[string]("to", "The exclusive range end, as a date or a timestamp. The default is the current time."),
				openapi.NewQueryParameter[string]("step", "The bucket width: 1m, 10m, 1h or 24h. The default is the smallest that yields at most 400 buckets."),
				openapi.NewQueryParameter[string]("provider", "Filter by provider, ignoring letter case."),
				openapi.NewQueryParameter[string]("model", "Filter by model, ignoring letter case."),
				openapi.NewQueryParameter[int]("limit", "The number of series, from 1 to 100, in descending order of attempt count.").
					WithDefault(stats.DefaultChartSeries),
			},
			Responses: []openapi.Response{
				{Status: 200, Description: "One time series per provider and model.", Body: openapi.NewJSONBody[stats.Chart]()},
				{Status: 400, Description: "from, to, step or limit is invalid, or the request exceeded collector.queryTimeout."},
				{Status: 429, Description: "The limit of 8 concurrent chart requests was reached."},
				{Status: 503, Description: "The collector is shutting down."},
			},
		},
	})
}

func (h *queryHandler) handleGetScorecard(c *gin.Context) error {
	card, _ := h.live.buildScorecard()
	c.PureJSON(http.StatusOK, card)
	return nil
}

func (h *queryHandler) handlePostQuery(c *gin.Context) error {
	query, err := parseQueryRequest(c)
	if err != nil {
		return err
	}

	var table *warehouse.Table
	err = h.reads.runRead(c, queryRead, h.timeout, func(ctx context.Context) (err error) {
		if strings.Contains(strings.ToLower(query), "scores") {
			h.refreshScores(ctx)
		}
		table, err = h.store.Query(ctx, query)
		return err
	})
	if err != nil {
		h.metrics.failedQueries.Inc()
		return err
	}

	body, err := schema.Marshal(table)
	if err != nil {
		return err
	}
	h.metrics.queries.Inc()
	c.Data(http.StatusOK, "application/json; charset=utf-8", body)
	return nil
}

func parseQueryRequest(c *gin.Context) (query string, err error) {
	const expectedForm = `the body must be {"sql": "select …"}`
	body, err := httpserver.ReadBody(c, maxQueryBodyBytes)
	if err != nil {
		return "", err
	}
	text, err := schema.DecodeText(body)
	if err == nil {
		err = schema.ValidateJSON(text)
	}
	if err != nil {
		return "", httpserver.NewError(http.StatusBadRequest, "%s: %v", expectedForm, err)
	}

	var request client.QueryRequest
	if json.Unmarshal([]byte(text), &request) != nil || strings.TrimSpace(request.SQL) == "" {
		return "", httpserver.NewError(http.StatusBadRequest, expectedForm)
	}
	return request.SQL, nil
}

func (h *queryHandler) handleGetChart(c *gin.Context) error {
	const expectedTime = "a date or a timestamp such as 2027-01-02T10:00:00Z"
	var problems schema.Problems
	options := stats.ChartOptions{
		From:     parseOptionalParameter(c, &problems, "from", expectedTime, schema.ParseDate).Time,
		To:       parseOptionalParameter(c, &problems, "to", expectedTime, schema.ParseDate).Time,
		Step:     parseOptionalParameter(c, &problems, "step", "a duration such as 10m", time.ParseDuration),
		Limit:    parseOptionalParameter(c, &problems, "limit", "an integer", strconv.Atoi),
		Provider: c.Query("provider"),
		Model:    c.Query("model"),
	}
	if err := problems.Err(); err != nil {
		return err
	}

	return h.reads.runRead(c, chartRead, h.timeout, func(ctx context.Context) error {
		chart, err := h.store.QueryChart(ctx, options)
		if err != nil {
			return err
		}
		c.PureJSON(http.StatusOK, chart)
		return nil
	})
}

// parseOptionalParameter returns the query parameter name as parsed by parse, or the zero value if it is absent. A parse error
// is added to problems, with expected as the description of a valid value.
func parseOptionalParameter[T any](
	c *gin.Context, problems *schema.Problems, name, expected string, parse func(string) (T, error),
) (value T) {
	text := c.Query(name)
	if text == "" {
		return value
	}
	value, err := parse(text)
	if err != nil {
		problems.Add(name, "must be %s, not %.60q", expected, text)
	}
	return value
}
