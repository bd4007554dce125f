// Package table parses CSV, TSV and JSON Lines, including the irregularities of spreadsheet exports and typed files.
package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// The size limits of a table. MaxColumns is Excel's limit.
const (
	MaxColumns = 16_384
	MaxCells   = 100_000_000
)

// Table is a header and its rows. Empty rows, and columns with neither a name nor a value, are omitted.
type Table struct {
	// Header contains the trimmed column names. A name may be empty.
	Header []string
	Rows   []Row
	// Separator is 0 for JSON.
	Separator rune
	// TitleRows is the number of rows that were skipped above the header.
	TitleRows int
}

// Row has one cell for each column.
type Row struct {
	// Line is the 1-based line number at which the row starts.
	Line int
	// Cells are not trimmed. A JSON string is unquoted, null is empty, and any other JSON value is its raw text.
	Cells []string
	// JSON is the row's object, if the input is JSON.
	JSON string
}

// Read decodes data with schema.DecodeText and calls Parse.
func Read(data []byte) (*Table, error) {
	text, err := schema.DecodeText(data)
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

// commentedJSONPattern matches JSON objects that are preceded by comments or a Markdown code fence.
var commentedJSONPattern = regexp.MustCompile("^((```|//|#|/\\*).*\\n\\s*)+(\\[\\s*)?\\{\\s*\"")

// Parse parses JSON Lines, a JSON array of objects, or values separated by commas, semicolons, tabs or pipes.
func Parse(text string) (*Table, error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}

	switch trimmed := strings.TrimSpace(text); {
	case trimmed == "":
		return nil, errors.New("input is empty")
	case strings.Contains(text, "\x00"):
		return nil, errors.New(`input contains a NUL byte; expected UTF-8, or UTF-16 with a byte order mark (save it as "CSV UTF-8")`)
	case trimmed[0] == '{' || trimmed[0] == '[' && strings.HasPrefix(strings.TrimSpace(trimmed[1:]), "{"):
		return parseJSON(text)
	case commentedJSONPattern.MatchString(trimmed[:min(len(trimmed), 4096)]):
		return nil, errors.New("input starts with a comment or a Markdown fence, which is not valid JSON; remove it")
	}
	return parseDelimited(text)
}

// FindColumn returns the index of the first of names that the header has, or -1. It compares with NormalizeName.
func (t *Table) FindColumn(names ...string) int {
	for _, name := range names {
		name = NormalizeName(name)
		index := slices.IndexFunc(t.Header, func(header string) bool { return NormalizeName(header) == name })
		if index >= 0 {
			return index
		}
	}
	return -1
}

var wordSeparatorRemover = strings.NewReplacer(" ", "", "_", "", "-", "", "\u00a0", "", "\n", "")

// NormalizeName lowercases name and removes word separators, so that "Case ID", "case_id" and "caseId" are equal.
func NormalizeName(name string) string {
	return wordSeparatorRemover.Replace(strings.ToLower(name))
}

// PadRows pads or truncates every row to the width of the header.
func (t *Table) PadRows() error {
	width := len(t.Header)
	if err := ValidateSize(len(t.Rows), width); err != nil {
		return err
	}
	for i := range t.Rows {
		cells := t.Rows[i].Cells
		t.Rows[i].Cells = append(cells, make([]string, max(0, width-len(cells)))...)[:width]
	}
	return nil
}

// ValidateSize rejects a table that exceeds MaxColumns or MaxCells.
func ValidateSize(rowCount, columnCount int) error {
	if columnCount > MaxColumns || rowCount*columnCount > MaxCells {
		return fmt.Errorf("table exceeds the limit of %d columns or %d million cells after reading %d rows of %d columns",
			MaxColumns, MaxCells/1_000_000, rowCount, columnCount)
	}
	return nil
}

// estimateRowCount returns a capacity for the rows. It is capped, so that a file of newlines allocates little.
func estimateRowCount(text string) int { return min(strings.Count(text, "\n")+1, 1<<20) }

// appendRow appends row to rows, and doubles the capacity if rows is full. The built-in append grows a long slice by
// only 25%, which copies each row about five times.
func appendRow(rows []Row, row Row) []Row {
	if len(rows) == cap(rows) {
		rows = slices.Grow(rows, len(rows))
	}
	return append(rows, row)
}
