package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// Collector is a client of the collector. It is safe for concurrent use.
type Collector struct{ service }

// NewCollector returns a client of the collector at baseURL.
func NewCollector(baseURL string, options ...Option) *Collector {
	return &Collector{newService("collector", baseURL, options)}
}

// QueryRequest is the body of POST /query.
type QueryRequest struct {
	SQL string `json:"sql"`
}

// QueryResult is a table. Its numbers are json.Number, so that none is rounded.
type QueryResult struct {
	Columns []string `json:"columns"`
	Rows    [][]any  `json:"rows"`
}

// UnmarshalJSON decodes data into r, with numbers as json.Number instead of float64.
func (r *QueryResult) UnmarshalJSON(data []byte) error {
	type fields QueryResult
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*fields)(r))
}

// IngestResponse is the result of posting attempt events.
type IngestResponse struct {
	// Accepted counts the valid lines, which are durably stored.
	Accepted int `json:"accepted"`
	// Rejected counts the invalid lines, which Problems describes.
	Rejected int             `json:"rejected"`
	Problems schema.Problems `json:"problems"`
	// Duplicate means that an earlier request with the same key stored the lines.
	Duplicate bool `json:"duplicate"`
}

// RunQuery executes sql, which must be a single SELECT statement, and returns its rows.
func (c *Collector) RunQuery(ctx context.Context, sql string) (QueryResult, error) {
	body, err := schema.Marshal(QueryRequest{SQL: sql})
	if err != nil {
		return QueryResult{}, err
	}
	return callJSON[QueryResult](ctx, c.service, request{method: http.MethodPost, path: "/query", body: body})
}

// GetScorecard returns the current live scorecard.
func (c *Collector) GetScorecard(ctx context.Context) (*scorecard.Scorecard, error) {
	return callJSON[*scorecard.Scorecard](ctx, c.service, request{method: http.MethodGet, path: "/scorecard"})
}

// PostAttempts stores event lines. Requests with the same idempotencyKey are
// deduplicated; an empty key disables that.
func (c *Collector) PostAttempts(ctx context.Context, idempotencyKey string, lines []byte) (IngestResponse, error) {
	post := request{method: http.MethodPost, path: "/attempts", body: lines}
	if idempotencyKey != "" {
		post.header = http.Header{"Idempotency-Key": {idempotencyKey}}
	}
	return callJSON[IngestResponse](ctx, c.service, post)
}
