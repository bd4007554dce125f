package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// expiryTxEvents is the approximate number of events that one transaction deletes.
const expiryTxEvents = 5_000_000

// expireEvents deletes the events of the UTC days that ended before cutoff. An event is kept until it is included in the
// rollups and the window snapshot and, if awaitExport is set, until ExportNewEvents has written it.
func expireEvents(ctx context.Context, db *database, cutoff time.Time, awaitExport bool) error {
	condition := fmt.Sprintf(`at_ms < (select store.floor_to(least(%d, sealed_ms), %d) from store.rollup_mark)
		and commit_id <= (select commit_id from store.rollup_mark)
		and commit_id <= (select max(commit_id) from store.window_mark)`, cutoff.UnixMilli(), dayMs)
	if awaitExport {
		condition += ` and commit_id <= (select commit_id from store.export_mark)`
	}

	for hasMore := true; hasMore; {
		err := db.withTx(ctx, func(conn *sql.Conn) (err error) {
			var lastCommitID int64
			lastCommitID, hasMore, err = findCommitLimit(ctx, conn, condition, expiryTxEvents)
			if err != nil || lastCommitID == 0 {
				return err
			}
			fromClause := fmt.Sprint("from store.events where ", condition, " and commit_id <= ", lastCommitID)
			_, err = conn.ExecContext(ctx, fmt.Sprintf(`
				update store.expiry_mark set day_ms = greatest(day_ms, (select store.floor_to(max(at_ms), %[2]d) + %[2]d %[1]s));
				delete %[1]s`, fromClause, dayMs))
			return err
		})
		if err != nil {
			return fmt.Errorf("deleting expired events: %w", err)
		}
	}
	return nil
}
