package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"

	"github.com/evalloop/evalloop/stats"
)

const (
	// maxLabelCacheBytes holds about 100,000 typical label sets. When it is exceeded, the cache is cleared and label sets
	// get new IDs, which only adds rows to store.labels.
	maxLabelCacheBytes      = 32 << 20
	labelEntryOverheadBytes = 256
	// preloadedLabelCount is the number of most recent label sets that are cached at startup.
	preloadedLabelCount = 100_000
)

// labelIDs assigns an ID to each distinct label set.
type labelIDs struct {
	cache      map[stats.Attempt]int64
	cacheBytes int
	lastID     int64
	// pendingRows holds the rows of the IDs assigned since the last insertPendingRows.
	pendingRows [][]driver.Value
}

func newLabelIDs() *labelIDs { return &labelIDs{cache: map[stats.Attempt]int64{}} }

func loadLabelIDs(pool *sql.DB) (*labelIDs, error) {
	ids := newLabelIDs()
	values := make([]any, len(labelFields))
	targets := []any{&ids.lastID}
	for i := range values {
		targets = append(targets, &values[i])
	}

	query := fmt.Sprintf(`from store.labels where id > (select max(id) from store.labels) - %d order by id`, preloadedLabelCount)
	var labels stats.Attempt
	err := scanRows(context.Background(), pool, query, targets, func() {
		for i, value := range values {
			labelFields[i].SetLabel(&labels, value)
		}
		ids.cacheLastID(labels)
	})
	return ids, err
}

// getOrAssignID returns the ID of labels, which is an Event.Labels value. An uncached label set gets a new ID and a pending
// row.
func (l *labelIDs) getOrAssignID(labels stats.Attempt) int64 {
	labels.Uncounted = !labels.IsCounted()
	if id, isCached := l.cache[labels]; isCached {
		return id
	}

	l.lastID++
	l.cacheLastID(labels)
	row := make([]driver.Value, 1+len(labelFields))
	row[0] = l.lastID
	for i := range labelFields {
		row[1+i] = labelFields[i].GetLabel(&labels)
	}
	l.pendingRows = append(l.pendingRows, row)
	return l.lastID
}

func (l *labelIDs) cacheLastID(labels stats.Attempt) {
	if l.cacheBytes > maxLabelCacheBytes {
		clear(l.cache)
		l.cacheBytes = 0
	}
	l.cache[labels] = l.lastID
	l.cacheBytes += labelEntryOverheadBytes + labels.CountLabelBytes()
}

func (l *labelIDs) insertPendingRows(conn *sql.Conn) error {
	rows := l.pendingRows
	l.pendingRows = nil
	return appendRows(conn, "labels", rows)
}
