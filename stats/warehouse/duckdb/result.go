package duckdb

import (
	"context"
	"database/sql"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"strings"

	duckdbgo "github.com/duckdb/duckdb-go/v2"

	"github.com/evalloop/evalloop/stats/warehouse"
)

// classifyQueryError converts a DuckDB error to a *warehouse.QueryError, unless it indicates a broken database.
func classifyQueryError(err error) error {
	cause, isDuckDBError := errors.AsType[*duckdbgo.Error](err)
	if !isDuckDBError || cause.Type == duckdbgo.ErrorTypeFatal || cause.Type == duckdbgo.ErrorTypeInternal {
		return err
	}
	if cause.Type == duckdbgo.ErrorTypeOutOfMemory {
		// The rest of DuckDB's message recommends settings that are locked.
		problem, _, _ := strings.Cut(cause.Msg, "\n")
		return warehouse.NewQueryError("%s; %s", problem, warehouse.RollupHint)
	}
	return warehouse.NewQueryError("%s", cause.Msg)
}

func selectRows(ctx context.Context, conn *sql.Conn, query string) (*warehouse.Table, error) {
	columns, err := bindColumns(conn, query)
	if err != nil {
		return nil, err
	}
	rows, err := conn.QueryContext(ctx, buildResultSQL(len(columns)), query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	table := &warehouse.Table{Columns: columns}
	for rows.Next() {
		var row string
		if err := rows.Scan(&row); err != nil {
			return nil, err
		}
		if len(table.Rows) == warehouse.MaxResultRows {
			return nil, warehouse.NewQueryError(
				"the result exceeds the limit of %d rows; aggregate it or add a LIMIT", warehouse.MaxResultRows)
		}
		table.Rows = append(table.Rows, quoteNonFiniteNumbers(row))
	}
	return table, rows.Err()
}

// cellSQL encodes column #N as JSON, with timestamps in RFC 3339. The encoding is done in SQL because the driver
// cannot read every type.
const cellSQL = `coalesce(case when contains(typeof(#%[1]d), 'TIMESTAMP')
	then regexp_replace(to_json(#%[1]d)::varchar, '"(\d{4}-\d\d-\d\d) ([\d:.]+)(?:\+00)?"', '"\1T\2Z"', 'g')
	else to_json(#%[1]d)::varchar end, 'null')`

// buildResultSQL returns a statement that runs the query in its parameter and encodes each row as a JSON array. It
// enforces the result limits, because the driver materializes the whole result, outside DuckDB's memory limit, before it
// returns the first row.
func buildResultSQL(columnCount int) string {
	cells := make([]string, columnCount)
	for i := range cells {
		cells[i] = fmt.Sprintf(cellSQL, i+1)
	}
	return fmt.Sprintf(`
		select case when sum(strlen(cells)) over (rows between unbounded preceding and current row) > %d
			then error('the result exceeds the limit of %d MiB; select fewer rows or columns') else cells end
		from (select '[' || concat_ws(',', %s) || ']' as cells from query(?))
		limit %d`,
		warehouse.MaxResultBytes, warehouse.MaxResultBytes>>20, strings.Join(cells, ", "), warehouse.MaxResultRows+1)
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|-?NaN`)

// quoteNonFiniteNumbers converts the NaN and Infinity that DuckDB writes, which are not valid JSON, to strings.
func quoteNonFiniteNumbers(row string) jsontext.Value {
	if !strings.Contains(row, "NaN") && !strings.Contains(row, "Infinity") {
		return jsontext.Value(row)
	}
	return jsontext.Value(stringOrNonFinite.ReplaceAllStringFunc(row, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return `"` + token + `"`
	}))
}
