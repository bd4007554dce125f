package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
)

// separatorDirectivePattern matches Excel's first line "sep=;".
var separatorDirectivePattern = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)

func parseDelimited(text string) (*Table, error) {
	t := &Table{}
	if directive := separatorDirectivePattern.FindStringSubmatch(text); directive != nil {
		t.Separator = []rune(directive[1])[0]
		text = text[len(directive[0])-1:] // Keep the newline, so that line numbers do not shift.
	} else {
		t.Separator = detectSeparator(text)
	}

	rows, err := splitAllRows(text, t.Separator)
	if err != nil {
		return nil, err
	}
	t.TitleRows = findHeaderRow(rows[:min(len(rows), sampleRowCount)])
	header := rows[t.TitleRows].Cells
	for _, name := range header {
		t.Header = append(t.Header, strings.TrimSpace(name))
	}

	// Concatenated files repeat the header.
	t.Rows = slices.DeleteFunc(rows[t.TitleRows+1:], func(row Row) bool {
		return len(header) > 1 && slices.Equal(row.Cells, header)
	})
	trimSpaceAfterSeparators(header, t.Rows)
	if err := t.validateShape(strings.HasSuffix(text, "\n")); err != nil {
		return nil, err
	}
	if err := t.PadRows(); err != nil {
		return nil, err
	}
	t.dropEmptyColumns()
	return t, nil
}

// splitAllRows returns the non-empty rows of text, of which there is at least one.
func splitAllRows(text string, separator rune) ([]Row, error) {
	rows, err := splitRows(text, separator, false, math.MaxInt)
	if errors.Is(err, csv.ErrBareQuote) {
		rows, err = splitRows(text, separator, true, math.MaxInt)
	}
	if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, fmt.Errorf("line %d: unterminated or malformed quoted cell; the file may be truncated", parseErr.StartLine)
	} else if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("table contains only empty cells")
	}

	// In a table copied from Markdown, the opening code fence is skipped as a title. Drop the closing one here.
	last := len(rows) - 1
	if last > 0 && strings.HasPrefix(rows[0].Cells[0], "```") && strings.TrimSpace(rows[last].Cells[0]) == "```" {
		rows = rows[:last]
	}
	return rows, nil
}

// splitRows returns up to maxRows non-empty rows. With lazyQuotes, a cell may contain a bare quote or have a space
// before its opening quote.
func splitRows(text string, separator rune, lazyQuotes bool, maxRows int) ([]Row, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = lazyQuotes
	reader.TrimLeadingSpace = lazyQuotes && separator != '\t'

	rows := make([]Row, 0, min(maxRows, estimateRowCount(text)))
	for len(rows) < maxRows {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if countUsedCells(cells) > 0 {
			line, _ := reader.FieldPos(0)
			rows = appendRow(rows, Row{Line: line, Cells: cells})
		}
		if err := ValidateSize(len(rows), len(cells)); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// trimSpaceAfterSeparators removes one leading space from each cell if the header is written as "id, input".
func trimSpaceAfterSeparators(header []string, rows []Row) {
	lacksSpace := func(name string) bool { return !strings.HasPrefix(name, " ") }
	if len(header) < 2 || slices.ContainsFunc(header[1:], lacksSpace) {
		return
	}
	for _, row := range rows {
		for i := 1; i < len(row.Cells); i++ {
			row.Cells[i] = strings.TrimPrefix(row.Cells[i], " ")
		}
	}
}

// countUsedCells returns the number of cells, excluding trailing blank cells.
func countUsedCells(cells []string) int {
	width := len(cells)
	for width > 0 && strings.TrimSpace(cells[width-1]) == "" {
		width--
	}
	return width
}

// validateShape rejects duplicate column names, rows wider than the header, and a last row that looks truncated.
func (t *Table) validateShape(endsInNewline bool) error {
	seenNames := map[string]bool{}
	for _, name := range t.Header {
		if name != "" && seenNames[name] {
			return fmt.Errorf("header has the duplicate column %.60q", name)
		}
		seenNames[name] = true
	}

	headerWidth := countUsedCells(t.Header)
	isRagged := false
	for i, row := range t.Rows {
		if width := countUsedCells(row.Cells); width > len(t.Header) {
			return fmt.Errorf("line %d has %d cells, but the header has %d; quote any value that contains %q",
				row.Line, width, len(t.Header), t.Separator)
		}
		isShort := len(row.Cells) < headerWidth
		if isShort && !isRagged && i == len(t.Rows)-1 && !endsInNewline {
			return fmt.Errorf("last line (%d) has only %d of %d cells; the file may be truncated",
				row.Line, len(row.Cells), headerWidth)
		}
		isRagged = isRagged || isShort
	}
	return nil
}

func (t *Table) dropEmptyColumns() {
	var keptColumns []int
	for column, name := range t.Header {
		hasValue := func(row Row) bool { return strings.TrimSpace(row.Cells[column]) != "" }
		if name != "" || slices.ContainsFunc(t.Rows, hasValue) {
			keptColumns = append(keptColumns, column)
		}
	}
	if len(keptColumns) == len(t.Header) {
		return
	}

	compactCells := func(cells []string) []string {
		for to, from := range keptColumns {
			cells[to] = cells[from]
		}
		return cells[:len(keptColumns)]
	}
	t.Header = compactCells(t.Header)
	for i := range t.Rows {
		t.Rows[i].Cells = compactCells(t.Rows[i].Cells)
	}
}
