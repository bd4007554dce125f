package store

import (
	"math"
	"strconv"
)

// MaxPageSize is the number of rows that background jobs and views read per query.
const MaxPageSize = 1000

// Paging selects one page of a list.
type Paging struct {
	Limit int
	// Cursor is the next cursor returned with the previous page, or empty for the first page.
	Cursor string
}

// parseDescendingCursor returns the exclusive upper bound for a list that is sorted by a number, highest first.
func (p Paging) parseDescendingCursor() (int64, error) {
	if p.Cursor == "" {
		return math.MaxInt64, nil
	}
	upperBound, err := strconv.ParseInt(p.Cursor, 10, 64)
	if err != nil {
		return 0, ErrInvalidCursor
	}
	return upperBound, nil
}

// trimPage returns the page and the next cursor from rows, the result of a query for paging.Limit+1 rows. The extra row
// shows that there is a next page.
func trimPage[T any](rows []T, paging Paging, formatCursor func(last T) string) (page []T, next string) {
	if len(rows) <= paging.Limit {
		return rows, ""
	}
	return rows[:paging.Limit], formatCursor(rows[paging.Limit-1])
}

func formatSeqCursor(seq int64) string {
	return strconv.FormatInt(seq, 10)
}
