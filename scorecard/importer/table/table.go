// Package table imports CSV, TSV and JSON Lines tables of scores or of cases. It infers each column's role from its
// header and values, and rejects a table that is ambiguous with an error that names the option to set.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// Name is the format's name.
const Name = "table"

// Format implements importer.Format.
type Format struct{ options builder.Options }

// NewFormat returns a Format for one import.
func NewFormat(options builder.Options) *Format { return &Format{options: options} }

// Name returns the value of Result.Format.
func (*Format) Name() string { return Name }

// Detect accepts every file, because a table has no signature.
func (*Format) Detect(*input.File) bool { return true }

// Import reads the rows as trials if they have an id or an input, and otherwise as scores.
func (f *Format) Import(file *input.File) (builder.Result, error) {
	result, err := f.importRows(file)
	// A single JSON object that fails as a table is more likely the output of an unsupported tool.
	if err != nil && file.Outline.IsOnlyValue && !errors.Is(err, input.ErrUnknownFormat) {
		err = fmt.Errorf("%w (parsing it as a one-row table failed: %w)", input.ErrUnknownFormat, err)
	}
	return result, err
}

func (f *Format) importRows(file *input.File) (builder.Result, error) {
	parsed, err := parseFile(file)
	if err != nil {
		return builder.Result{}, err
	}
	if err := errors.Join(
		validateChoice("--decimal", f.options.Decimal, "point", "comma"),
		validateChoice("--date-order", f.options.DateOrder, "dmy", "mdy"),
		validateChoice("--dotted-ids", f.options.DottedIDs, "trials", "cases"),
		flattenScoresColumn(parsed),
	); err != nil {
		return builder.Result{}, err
	}

	s := newSheet(parsed, f.options)
	if err := s.inferLayout(); err != nil {
		return builder.Result{}, err
	}
	readRows := s.readScores
	if s.hasCases() {
		readRows = s.readCases
	}
	if err := readRows(); err != nil {
		return builder.Result{}, err
	}

	s.Rows = nil // Free the cells, which use more memory than the trials.
	return s.builder.Build()
}

func parseFile(file *input.File) (*schematable.Table, error) {
	text, err := file.ReadText()
	if err != nil {
		return nil, err
	}

	parsed, err := schematable.Parse(text)
	// JSON Lines written by Python may contain NaN or Infinity.
	if err != nil && file.StartsWithJSONObject() {
		replaced, readErr := io.ReadAll(input.NewNonFiniteReplacer(strings.NewReader(text)))
		if readErr == nil && strutil.ViewAsString(replaced) != text {
			return schematable.Parse(strutil.ViewAsString(replaced))
		}
	}
	return parsed, err
}

func validateChoice(flag, value string, choices ...string) error {
	if value != "" && !slices.Contains(choices, value) {
		return fmt.Errorf("%s must be %s, not %.60q", flag, strings.Join(choices, " or "), value)
	}
	return nil
}

// flattenScoresColumn adds a column for each member of the "scores" objects in a JSON table.
func flattenScoresColumn(t *schematable.Table) error {
	source := t.FindColumn("scores", "metrics")
	if source < 0 || t.Separator != 0 {
		return nil
	}

	type addedColumn struct{ index, lastRow int }
	addedColumns := map[string]*addedColumn{}
	for i := range t.Rows {
		row := &t.Rows[i]
		if !strings.HasPrefix(row.Cells[source], "{") {
			continue
		}
		for name, value := range gjson.Parse(row.Cells[source]).ForEach {
			column := addedColumns[name.Str]
			if column == nil {
				column = &addedColumn{index: len(t.Header)}
				addedColumns[name.Str] = column
				t.Header = append(t.Header, name.Str)
			} else if column.lastRow == i {
				return fmt.Errorf("line %d has the duplicate key %.60q in %.60q", row.Line, name.Str, t.Header[source])
			}
			row.Cells = append(row.Cells, make([]string, max(0, len(t.Header)-len(row.Cells)))...)
			row.Cells[column.index] = cmp.Or(value.Str, value.Raw)
			column.lastRow = i
		}
		if err := schematable.ValidateSize(len(t.Rows), len(t.Header)); err != nil {
			return err
		}
	}
	return t.PadRows()
}
