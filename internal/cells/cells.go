// Package cells formats table values as display text and as CSV. A value is any JSON-encodable value; decoded numbers
// should be json.Number.
package cells

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// WriteCSV writes a header and rows, and escapes text that a spreadsheet would evaluate as a formula. It does not use
// go-pretty's CSV writer, whose formula escaping also turns negative numbers into text.
func WriteCSV(w io.Writer, columns []string, rows [][]any) error {
	header := make([]string, len(columns))
	for i, name := range columns {
		header[i] = formatCSVCell(name)
	}

	records := [][]string{header}
	for _, row := range rows {
		record := make([]string, len(row))
		for i, value := range row {
			record[i] = formatCSVCell(value)
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

// formatCSVCell prefixes an apostrophe to a string that starts with =, +, - or @.
func formatCSVCell(value any) string {
	cell := FormatValue(value, "")
	if _, isString := value.(string); isString && strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

// FormatValue returns value as one line with control characters escaped, or nullText if value is nil.
func FormatValue(value any, nullText string) string {
	switch value := value.(type) {
	case nil:
		return nullText
	case string:
		return schema.EscapeControls(value)
	case json.Number:
		return value.String()
	}
	encoded, _ := schema.Marshal(value) // Encoding a value that was decoded from JSON cannot fail.
	return schema.EscapeControls(string(encoded))
}
