package cmdutil

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/evalloop/evalloop/internal/cells"
	"github.com/evalloop/evalloop/schema"
)

// FormatCount returns count followed by noun, in the plural unless count is 1.
func FormatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// WriteLines writes each of lines with its control characters escaped.
func WriteLines(w io.Writer, lines ...string) error {
	var output strings.Builder
	for _, line := range lines {
		output.WriteString(schema.EscapeControls(line))
		output.WriteByte('\n')
	}
	_, err := io.WriteString(w, output.String())
	return err
}

// Table is a tabular result. Its cells are JSON-encodable values. A column with a json.Number is right-aligned.
type Table struct {
	Columns []string
	Rows    [][]any
}

// AddRow appends a row with one value for each column.
func (t *Table) AddRow(values ...any) {
	t.Rows = append(t.Rows, values)
}

// Write writes the table in format. For FormatJSON it writes jsonValue instead.
func (t *Table) Write(w io.Writer, format Format, jsonValue any) error {
	switch format {
	case FormatJSON:
		return schema.WriteJSON(w, jsonValue)
	case FormatCSV:
		return cells.WriteCSV(w, t.Columns, t.Rows)
	}
	_, err := fmt.Fprintln(w, t.renderText())
	return err
}

func (t *Table) renderText() string {
	writer := table.NewWriter()
	writer.SetStyle(table.StyleLight)
	writer.Style().Format.Header = text.FormatDefault

	header := make(table.Row, len(t.Columns))
	configs := make([]table.ColumnConfig, len(t.Columns))
	for i, name := range t.Columns {
		header[i] = schema.EscapeControls(name)
		configs[i].Number = i + 1
	}
	writer.AppendHeader(header)

	for _, values := range t.Rows {
		row := make(table.Row, len(values))
		for i, value := range values {
			row[i] = cells.FormatValue(value, "NULL")
			if _, isNumber := value.(json.Number); isNumber && i < len(configs) {
				configs[i].Align = text.AlignRight
			}
		}
		writer.AppendRow(row)
	}
	writer.SetColumnConfigs(configs)
	return writer.Render()
}
