package table

import (
	"fmt"
	"strings"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
)

// sheet is a parsed table together with its inferred layout. A column index of -1 means that there is no such column.
type sheet struct {
	*schematable.Table
	builder *builder.Builder
	options *builder.Options

	// roles has the role of each column, or "". roleColumns is the inverse.
	roles       []role
	roleColumns map[role]int
	// hasExplicitRole is the set of columns whose role is from Options.Columns.
	hasExplicitRole map[int]bool
	resultColumns   []resultColumn
	headerKind      headerKind
	// decimalSeparator is '.', ',' or 0 if unknown.
	decimalSeparator byte
}

// resultColumn is a column of numbers or verdicts.
type resultColumn struct {
	name               string
	index, stderrIndex int
	// isPassFail is set if every value is a verdict, such as 0, 1 or "pass".
	isPassFail bool
}

func newSheet(parsed *schematable.Table, options builder.Options) *sheet {
	return &sheet{
		Table:           parsed,
		builder:         builder.New(Name, options),
		options:         &options,
		roles:           make([]role, len(parsed.Header)),
		roleColumns:     map[role]int{},
		hasExplicitRole: map[int]bool{},
	}
}

func (s *sheet) hasRole(r role) bool { return s.getColumn(r) >= 0 }

func (s *sheet) getColumn(r role) int {
	if column, found := s.roleColumns[r]; found {
		return column
	}
	return -1
}

func (s *sheet) assignRole(column int, r role) {
	s.roles[column] = r
	s.roleColumns[r] = column
}

func (s *sheet) hasCases() bool { return s.hasRole(idRole) || s.hasRole(inputRole) }

// getCell returns the trimmed cell, or "" if column is -1.
func getCell(row *schematable.Row, column int) string {
	if column < 0 {
		return ""
	}
	return strings.TrimSpace(row.Cells[column])
}

// findRow returns the first row whose cell in column is not missing and satisfies predicate, or nil.
func (s *sheet) findRow(column int, predicate func(string) bool) *schematable.Row {
	for i := range s.Rows {
		if text := getCell(&s.Rows[i], column); !isMissing(text) && predicate(text) {
			return &s.Rows[i]
		}
	}
	return nil
}

// matchesAllCells reports whether every cell in column that is not missing satisfies predicate.
func (s *sheet) matchesAllCells(column int, predicate func(string) bool) bool {
	return s.findRow(column, func(text string) bool { return !predicate(text) }) == nil
}

// newCellError returns an error that starts with the cell's line, column and value.
func (s *sheet) newCellError(row *schematable.Row, column int, format string, args ...any) error {
	return fmt.Errorf("line %d, column %.60q: %.60q %s",
		row.Line, s.Header[column], getCell(row, column), fmt.Sprintf(format, args...))
}
