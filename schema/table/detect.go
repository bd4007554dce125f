package table

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// sampleRowCount is the number of rows from which the separator and the header row are detected.
const sampleRowCount = 100

// detectSeparator returns the separator with which the most rows fit the header, and of those the one that gives the
// widest header. The comma has the lowest priority, because it also occurs in numbers and sentences.
func detectSeparator(text string) rune {
	best := ','
	var bestRowCount, bestWidth int
	for _, separator := range "\t;|," {
		rows, _ := splitRows(text, separator, true, sampleRowCount) // An error returns no rows.
		if len(rows) == 0 {
			continue
		}

		rows = rows[findHeaderRow(rows):]
		width := len(rows[0].Cells)
		fittingRowCount := 0
		for _, row := range rows {
			if len(row.Cells) > 1 && countUsedCells(row.Cells) <= width {
				fittingRowCount++
			}
		}

		// A wrong separator splits multi-line quoted cells into extra rows, which must not increase its row count.
		if _, err := splitRows(text, separator, false, sampleRowCount); err != nil {
			fittingRowCount = min(fittingRowCount, 1)
		}
		if width > 1 && cmp.Or(fittingRowCount-bestRowCount, width-bestWidth) > 0 {
			best, bestRowCount, bestWidth = separator, fittingRowCount, width
		}
	}
	return best
}

// findHeaderRow returns the index of the first row that has at least the median width. Title rows are narrower.
func findHeaderRow(rows []Row) int {
	firstWideRow := slices.IndexFunc(rows, func(row Row) bool { return hasMultipleColumns(row.Cells) })
	var widths []int
	for _, row := range rows {
		if hasMultipleColumns(row.Cells) {
			widths = append(widths, countUsedCells(row.Cells))
		}
	}
	if len(widths) < 2 || 2*len(widths) <= len(rows)-firstWideRow {
		return 0
	}

	slices.Sort(widths)
	medianWidth := widths[len(widths)/2]
	index := slices.IndexFunc(rows, func(row Row) bool {
		return hasMultipleColumns(row.Cells) && countUsedCells(row.Cells) >= medianWidth
	})

	// If that row contains numbers and the previous row lacks only its last cell, the previous row is the header.
	if index > firstWideRow && slices.ContainsFunc(rows[index].Cells, isNumber) {
		previous := rows[index-1].Cells
		if len(previous) >= medianWidth && countUsedCells(previous) == medianWidth-1 {
			return index - 1
		}
	}
	return index
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(cell), ",", ".", 1), 64)
	return err == nil
}

// hasMultipleColumns reports whether a non-empty row has two or more values. It also accepts ",score", which is how
// pandas writes an unnamed index column.
func hasMultipleColumns(cells []string) bool {
	width := countUsedCells(cells)
	return countUsedCells(cells[:width-1]) > 0 || len(cells) == 2 && width == 2
}
