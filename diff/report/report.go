// Package report renders the result of a comparison as text, Markdown or JUnit XML. It owns layout, size limits and
// the escaping of user-supplied names. Package diff builds its input, so this package does not depend on diff.
package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/diff/internal/phrase"
)

// MaxRowsPerKind limits the rows of one kind in a section. The JSON report has no limit.
const MaxRowsPerKind = 200

// Report is the content of a text or Markdown report. In its sentences, user-supplied names are Go-quoted.
type Report struct {
	Headline  string
	Findings  []string
	NextSteps []string
	// Context states what was compared, and what was omitted or assumed.
	Context []string
	// Sections is empty if nothing could be compared. The report then does not state that there are no differences.
	Sections []*Section
}

// Section is a table of differences, with a summary that counts the rows of each kind.
type Section struct {
	Title  string
	Header []string
	// NameColumns are the indexes of the columns that contain user-supplied text.
	NameColumns []int

	counts          []string
	rows            [][]string
	omittedRowCount int
}

// AddCount adds count to the summary, unless it is 0.
func (s *Section) AddCount(kind string, count int) {
	if count > 0 {
		s.counts = append(s.counts, strconv.Itoa(count)+" "+kind)
	}
}

// AddRows adds a row for each of the first MaxRowsPerKind items.
func (s *Section) AddRows[T any](items []T, formatCells func(T) []string) {
	s.omittedRowCount += max(0, len(items)-MaxRowsPerKind)
	for _, item := range items[:min(len(items), MaxRowsPerKind)] {
		s.rows = append(s.rows, formatCells(item))
	}
}

// AddKind calls AddCount and AddRows, and makes kind the first cell of each row.
func (s *Section) AddKind[T any](kind string, items []T, formatCells func(T) []string) {
	s.AddCount(kind, len(items))
	s.AddRows(items, func(item T) []string { return append([]string{kind}, formatCells(item)...) })
}

func (s *Section) formatSummary() string { return s.Title + ": " + strings.Join(s.counts, ", ") }

func formatOmittedRows(count int) string {
	return fmt.Sprintf("%s omitted; the JSON report lists all rows.", phrase.FormatCount(count, "more row"))
}
