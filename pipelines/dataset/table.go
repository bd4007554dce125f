package dataset

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/schema/table"
)

// generatedIDLength is the number of hexadecimal digits in the ID of a case that has no id column.
const generatedIDLength = 12

// ConvertToJSON converts a CSV, TSV, JSON Lines or JSON file to the JSON that Parse accepts.
func ConvertToJSON(file []byte) ([]byte, error) {
	if len(file) > MaxBytes {
		return nil, errTooLarge
	}
	text, err := schema.DecodeText(file)
	if err != nil {
		return nil, err
	}
	if isDatasetObject(text) {
		return []byte(text), schema.ValidateJSON(text)
	}

	rows, err := table.Parse(text)
	if err != nil {
		return nil, err
	}
	return convertTable(rows)
}

// isDatasetObject reports whether text is a JSON dataset and not JSON Lines, whose first line is a complete object
// without "cases".
func isDatasetObject(text string) bool {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.HasPrefix(firstLine, "{") && (schema.ValidateJSON(firstLine) != nil || gjson.Get(firstLine, "cases").Exists())
}

// columnIndexes locates a case's fields in a table. An index is -1 if the column is absent.
type columnIndexes struct {
	id, input, expected, tags int
	// inputFields are the columns that form the input if there is no input column.
	inputFields []int
}

func findColumns(t *table.Table) (columnIndexes, error) {
	columns := columnIndexes{
		id:       t.FindColumn("id", "case id"),
		input:    t.FindColumn("input"),
		expected: t.FindColumn("expected"),
		tags:     t.FindColumn("tags"),
	}
	for i, name := range t.Header {
		if name != "" && i != columns.id && i != columns.expected && i != columns.tags {
			columns.inputFields = append(columns.inputFields, i)
		}
	}

	// Without an expected column, another column could hold the answer, which must not reach the harness as input.
	if columns.input < 0 && (columns.expected < 0 || len(columns.inputFields) == 0) {
		return columns, fmt.Errorf(
			`table needs an "input" column, or an "expected" column and at least one other; found columns %.300q`, t.Header)
	}
	return columns, nil
}

func convertTable(t *table.Table) ([]byte, error) {
	columns, err := findColumns(t)
	if err != nil {
		return nil, err
	}

	var problems schema.Problems
	cases := make([]Case, len(t.Rows))
	lineByID := map[string]int{}
	for i, row := range t.Rows {
		c := convertRow(t, row, columns)
		cases[i] = c

		path := fmt.Sprintf("line %d", row.Line)
		firstLine, isDuplicate := lineByID[c.ID]
		switch {
		case c.Input == nil:
			problems.Add(path, `column "input" is empty`)
		case c.ID == "":
			problems.Add(path, `column "id" is empty`)
		case isDuplicate && columns.id < 0:
			problems.Add(path, `duplicates the input of line %d; add an "id" column to distinguish the cases`, firstLine)
		case isDuplicate:
			problems.Add(path, "duplicate id %q; first used on line %d", c.ID, firstLine)
		default:
			lineByID[c.ID] = row.Line
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return schema.Marshal(Dataset{Cases: cases})
}

func convertRow(t *table.Table, row table.Row, columns columnIndexes) Case {
	c := Case{
		Input:    readCell(t, row, columns.input),
		Expected: readCell(t, row, columns.expected),
		Tags:     splitTags(readCell(t, row, columns.tags)),
	}
	if columns.input < 0 {
		c.Input = buildInputObject(t, row, columns.inputFields)
	}

	if columns.id >= 0 {
		c.ID = strings.TrimSpace(row.Cells[columns.id])
	} else {
		// Unlike a row number, a hash of the input does not change when a row is inserted.
		c.ID = strings.TrimPrefix(document.ComputeDigest(c.FormatInput()), document.DigestPrefix)[:generatedIDLength]
	}
	return c
}

// readCell returns a cell as JSON, or nil if the cell is empty or column is -1.
func readCell(t *table.Table, row table.Row, column int) json.RawMessage {
	if column < 0 {
		return nil
	}
	if value := gjson.Get(row.JSON, gjson.Escape(t.Header[column])); value.Type != gjson.Null {
		return json.RawMessage(value.Raw)
	}
	if row.Cells[column] == "" {
		return nil
	}
	return document.Encode(strings.ReplaceAll(row.Cells[column], "\r\n", "\n"))
}

func buildInputObject(t *table.Table, row table.Row, columns []int) json.RawMessage {
	members := schema.Extra{}
	for _, column := range columns {
		if value := readCell(t, row, column); value != nil {
			members[t.Header[column]] = value
		} else if row.JSON == "" {
			members[t.Header[column]] = json.RawMessage(`""`)
		}
	}
	return document.Encode(members)
}

func splitTags(cell json.RawMessage) []string {
	var tags []string
	for _, item := range gjson.ParseBytes(cell).Array() {
		for field := range strings.FieldsFuncSeq(item.String(), func(r rune) bool { return r == ',' || r == ';' }) {
			if tag := strings.TrimSpace(field); tag != "" {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}
