package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxSamples = 15
	// samplingTimeLimit ends the sampling of a slow operation before maxSamples.
	samplingTimeLimit = 200 * time.Millisecond
)

// resultTable has a row for each operation, and a column for each database size.
type resultTable struct {
	// rowPattern selects the operations to measure.
	rowPattern    *regexp.Regexp
	columns, rows []string
	cellsByRow    map[string][]string
	// errs joins the errors of all failed operations.
	errs error
}

func newResultTable(rowPattern *regexp.Regexp) *resultTable {
	return &resultTable{rowPattern: rowPattern, cellsByRow: map[string][]string{}}
}

func (t *resultTable) addColumn(heading string) { t.columns = append(t.columns, heading) }

func (t *resultTable) addCell(row, cell string) {
	if t.cellsByRow[row] == nil {
		t.rows = append(t.rows, row)
	}
	t.cellsByRow[row] = append(t.cellsByRow[row], cell)
}

// measureOnce records the duration of one call, for an operation whose second call would be cached or have no work.
func (t *resultTable) measureOnce(row string, operation func() error) {
	t.measureSamples(row, 1, operation)
}

// measureMedian records the median duration of up to maxSamples calls.
func (t *resultTable) measureMedian(row string, operation func() error) {
	t.measureSamples(row, maxSamples, operation)
}

func (t *resultTable) measureSamples(row string, sampleCount int, operation func() error) {
	if !t.rowPattern.MatchString(row) {
		return
	}

	var durations []time.Duration
	for samplingStart := time.Now(); len(durations) < sampleCount && time.Since(samplingStart) < samplingTimeLimit; {
		start := time.Now()
		if err := operation(); err != nil {
			t.errs = errors.Join(t.errs, fmt.Errorf("%s, at size %s: %w", row, t.columns[len(t.columns)-1], err))
			t.addCell(row, "failed")
			return
		}
		durations = append(durations, time.Since(start))
	}

	slices.Sort(durations)
	median := durations[(len(durations)-1)/2]
	t.addCell(row, strconv.FormatFloat(median.Seconds()*1000, 'f', 1, 64))
}

// String formats the table as Markdown.
func (t *resultTable) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "| Latency (ms) by database size (versions/sources) | %s |\n", strings.Join(t.columns, " | "))
	fmt.Fprintf(&text, "|---%s|\n", strings.Repeat("|---", len(t.columns)))
	for _, row := range t.rows {
		fmt.Fprintf(&text, "| %s | %s |\n", row, strings.Join(t.cellsByRow[row], " | "))
	}
	return text.String()
}
