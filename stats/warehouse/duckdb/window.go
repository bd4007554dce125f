package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"

	duckdbgo "github.com/duckdb/duckdb-go/v2"

	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

// windowSnapshotInterval is the number of events between snapshots. It bounds how many events a restart reads.
const windowSnapshotInterval = 4_000_000

// windowCandidatesSQL selects the attempts after a commit that may belong in the window. It includes all attempts that
// tie at the cutoff time, and leaves the tie-breaking to stats.Window.
const windowCandidatesSQL = `
	with recent as not materialized (
		select provider, model, at_ms, outcome, ms, first_token_ms, completion_tokens, cost_usd
		from store.events join store.labels on id = labels_id
		where commit_id > %[1]d and counted
	), series as (
		select provider, model from recent group by all order by max(at_ms) desc, provider, model limit %[2]d
	), cutoffs as (
		select provider, model, list_min(max(at_ms, %[3]d)) as cutoff
		from recent semi join series using (provider, model) group by all
	)
	select recent.* from recent join cutoffs using (provider, model) where at_ms >= cutoff`

// slidingWindow is the stats.Window over all stored events, and its snapshot in the file.
// Its unexported methods require writer.mu.
type slidingWindow struct {
	size int
	// unsavedEvents is the number of events stored since the last snapshot.
	unsavedEvents int

	// Modifying current requires both mu and writer.mu. Reading it requires either.
	mu      sync.Mutex
	current *stats.Window
}

// CloneWindow returns a deep copy of the window. It implements warehouse.WindowReader.
func (w *slidingWindow) CloneWindow() *stats.Window {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current.Clone()
}

// CountSeries returns the number of series in the window. It implements warehouse.WindowReader.
func (w *slidingWindow) CountSeries() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current.CountSeries()
}

func (w *slidingWindow) addBatches(batches []*warehouse.Batch) {
	events := make([][]stats.Event, len(batches))
	for i, batch := range batches {
		events[i] = batch.Events
		w.unsavedEvents += len(batch.Events)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.current.AddEvents(events...)
}

func (w *slidingWindow) rebuildWindow(pool *sql.DB) error {
	window, unsavedEvents, err := loadWindow(pool, w.size)
	if err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.current = window
	w.unsavedEvents = unsavedEvents
	return nil
}

// loadWindow reads the snapshot and the events stored after it. If the snapshot is of a window smaller than size, it
// reads all events instead.
func loadWindow(pool *sql.DB, size int) (window *stats.Window, unsavedEvents int, err error) {
	var snapshotCommitID int64
	err = pool.QueryRow(`select coalesce(max(commit_id), 0) from store.window_mark where size >= ?`, size).Scan(&snapshotCommitID)
	if err != nil {
		return nil, 0, err
	}
	err = pool.QueryRow(`select count(*) from store.events where commit_id > ?`, snapshotCommitID).Scan(&unsavedEvents)
	if err != nil {
		return nil, 0, err
	}

	query := fmt.Sprintf(windowCandidatesSQL, snapshotCommitID, stats.MaxSeries, size)
	if snapshotCommitID > 0 {
		query += ` union all from store.window_attempts`
	}
	window = stats.NewWindow(size)
	var a stats.Attempt
	var atMs int64
	targets := []any{&a.Provider, &a.Model, &atMs, &a.Outcome, &a.Ms, &a.FirstTokenMs, &a.CompletionTokens, &a.CostUSD}
	err = scanRows(context.Background(), pool, query, targets, func() {
		a.At = time.UnixMilli(atMs)
		window.Add(&a)
	})
	return window, unsavedEvents, err
}

// saveSnapshot replaces the stored snapshot with the window as of commitID. It resets unsavedEvents before the transaction
// commits. If the commit fails, recovery recomputes the count.
func (w *slidingWindow) saveSnapshot(conn *sql.Conn, commitID int64) error {
	w.unsavedEvents = 0
	_, err := conn.ExecContext(context.Background(),
		`delete from store.window_attempts; delete from store.window_mark; insert into store.window_mark values (?, ?)`,
		commitID, w.size)
	if err != nil {
		return err
	}

	return withAppender(conn, "window_attempts", func(appender *duckdbgo.Appender) error {
		for a := range w.current.Attempts() {
			err := appender.AppendRow(a.Provider, a.Model, a.At.UnixMilli(), string(a.Outcome), a.Ms, a.FirstTokenMs, a.CompletionTokens, a.CostUSD)
			if err != nil {
				return err
			}
		}
		return nil
	})
}
