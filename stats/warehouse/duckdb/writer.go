package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"syscall"

	"github.com/evalloop/evalloop/stats/warehouse"
)

// maxRejectedLines is the number of most recent records of invalid lines that pruneMetadata keeps.
const maxRejectedLines = 100_000

// writer appends batches, one transaction at a time, and keeps the in-memory state consistent with the file.
type writer struct {
	database *database
	window   *slidingWindow
	log      *slog.Logger
	// suspendQueries cancels running and new queries until resume is called.
	suspendQueries func() (resume func())
	// onCommit is called for each stored batch, with mu held.
	onCommit func(eventCount int)

	mu sync.Mutex // serializes write transactions, and guards the fields below
	// needsRecovery is set after a failed write, when the in-memory state may differ from the file.
	needsRecovery bool
	lastCommitID  int64
	labelIDs      *labelIDs
	batchIDs      *batchIDs
}

// Append stores batches in one transaction, and retries once after a failure. It implements warehouse.Appender.
func (w *writer) Append(batches []*warehouse.Batch) ([]warehouse.Result, error) {
	w.mu.Lock()
	defer w.mu.Unlock()

	results, commitID, err := w.commitBatches(batches)
	if err == nil {
		return results, nil
	}

	// The write may have failed for lack of memory. Cancel running queries and retry once.
	resume := w.suspendQueries()
	defer resume()
	if w.recoverState() == nil {
		if wasCommitted := commitID > 0 && w.lastCommitID >= commitID; wasCommitted {
			return results, nil
		}
		if results, _, err = w.commitBatches(batches); err == nil {
			return results, nil
		}
	}

	// DuckDB reports the errno only as text.
	if strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) {
		err = fmt.Errorf("%w: %w", warehouse.ErrDiskFull, err)
	}
	return nil, fmt.Errorf("storing attempts: %w", err)
}

// commitBatches stores the new batches in one transaction, and returns one result per batch. commitID is the ID that it
// attempted to commit, or 0 if it failed before assigning one.
func (w *writer) commitBatches(batches []*warehouse.Batch) (results []warehouse.Result, commitID int64, err error) {
	results = make([]warehouse.Result, len(batches))
	var newBatches []*warehouse.Batch
	err = w.withWriteTx(func(conn *sql.Conn) error {
		for i, batch := range batches {
			if batch.ID != "" {
				results[i] = w.batchIDs.registerBatch(batch.HashID(), batch.Digest)
			}
			if results[i] == warehouse.Stored {
				newBatches = append(newBatches, batch)
			}
		}
		w.lastCommitID++
		commitID = w.lastCommitID
		return w.insertBatches(conn, newBatches)
	})
	if err != nil {
		return results, commitID, err
	}

	w.window.addBatches(newBatches)
	if w.window.unsavedEvents >= windowSnapshotInterval {
		// The events are already stored, so this error does not fail the append.
		if err := w.withWriteTx(w.saveWindow); err != nil {
			w.log.Error("failed to save the sliding window snapshot; the next startup will replay more events", "error", err)
		}
	}
	for _, batch := range newBatches {
		w.onCommit(len(batch.Events))
	}
	return results, commitID, nil
}

func (w *writer) insertBatches(conn *sql.Conn, batches []*warehouse.Batch) error {
	var batchRows, rejectRows [][]driver.Value
	for _, batch := range batches {
		if batch.ID != "" {
			batchRows = append(batchRows, []driver.Value{w.lastCommitID, batch.HashID(), batch.Digest})
		}
		for _, line := range batch.Invalid {
			rejectRows = append(rejectRows, []driver.Value{w.lastCommitID, batch.Arrival.UnixMilli(), batch.Origin, line.Line, line.Cause})
		}
	}

	if err := insertEvents(conn, w.lastCommitID, batches, w.labelIDs); err != nil {
		return err
	}
	if err := w.labelIDs.insertPendingRows(conn); err != nil {
		return err
	}
	if err := appendRows(conn, "batches", batchRows); err != nil {
		return err
	}
	return appendRows(conn, "rejects", rejectRows)
}

func (w *writer) saveWindow(conn *sql.Conn) error { return w.window.saveSnapshot(conn, w.lastCommitID) }

// pruneMetadata deletes old batch IDs and old records of invalid lines, and saves the window if it has changed.
func (w *writer) pruneMetadata() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.withWriteTx(func(conn *sql.Conn) error {
		for table, rowCount := range map[string]int{"batches": warehouse.DeduplicationWindow, "rejects": maxRejectedLines} {
			statement := fmt.Sprintf(`delete from store.%s where commit_id < %s`, table, buildRetainedCommitSQL(table, rowCount))
			if _, err := conn.ExecContext(context.Background(), statement); err != nil {
				return err
			}
		}
		if w.window.unsavedEvents == 0 {
			return nil
		}
		return w.saveWindow(conn)
	})
}

// withWriteTx runs write in a transaction. The caller holds w.mu.
func (w *writer) withWriteTx(write func(*sql.Conn) error) error {
	if w.needsRecovery {
		if err := w.recoverState(); err != nil {
			return err
		}
	}
	err := runInTransaction(context.Background(), w.database.pool, write)
	w.needsRecovery = err != nil
	return err
}

func (w *writer) recoverFromFailedCheckpoint() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.needsRecovery = w.recoverState() != nil
}

// recoverState restores consistency with the file after a failed write. The caller holds w.mu.
func (w *writer) recoverState() error {
	if err := w.database.reopenPoolIfInvalidated(); err != nil {
		return err
	}
	return w.loadState()
}

// loadState reads the in-memory state from the file. After an error, the state is unchanged.
func (w *writer) loadState() error {
	pool := w.database.pool
	if err := validateEventColumns(pool); err != nil {
		return err
	}

	var lastCommitID int64
	err := pool.QueryRow(`select coalesce(greatest(
		(select max(commit_id) from store.events), (select max(commit_id) from store.batches),
		(select max(commit_id) from store.rejects), (select max(commit_id) from store.window_mark)), 0)`).Scan(&lastCommitID)
	if err != nil {
		return err
	}
	labels, err := loadLabelIDs(pool)
	if err != nil {
		return err
	}
	batches, err := loadBatchIDs(pool)
	if err != nil {
		return err
	}
	if err := w.window.rebuildWindow(pool); err != nil {
		return err
	}

	w.lastCommitID = lastCommitID
	w.labelIDs = labels
	w.batchIDs = batches
	w.needsRecovery = false
	return nil
}
