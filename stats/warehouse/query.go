package warehouse

import (
	"encoding/json/jsontext"
	"strings"
)

// The limits of Querier.Query. The timeout comes from its context.
const (
	MaxQueryBytes        = 64 << 10
	MaxResultRows        = 100_000
	MaxResultBytes       = 32 << 20
	MaxConcurrentQueries = 4
)

// RollupHint is appended to the error of a query that exceeded its time or memory limit.
const RollupHint = "add a time filter, or query the rollups, for example: " +
	"select model, percentile(latencies, 0.95) from attempts_by_day group by model. " +
	"For exact percentiles, group by value first; see Exact percentiles in docs/sql.md"

// Table is the result of a query. Each row is a JSON array.
type Table struct {
	Columns []string         `json:"columns"`
	Rows    []jsontext.Value `json:"rows"`
}

// ValidateQueryText returns a *QueryError if query must not be passed to a SQL parser.
func ValidateQueryText(query string) error {
	if len(query) > MaxQueryBytes {
		return NewQueryError("the query exceeds the limit of %d KiB", MaxQueryBytes>>10)
	}
	if strings.ContainsRune(query, 0) {
		return NewQueryError("the query contains a NUL byte")
	}
	return nil
}
