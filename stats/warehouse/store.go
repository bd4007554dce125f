// Package warehouse defines the contract between the collector and the database that stores attempt events, and the
// logic that does not depend on the database engine. Package duckdb implements the contract.
package warehouse

import (
	"context"
	"io"
	"time"

	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// Store is a database of attempt events. Implementations are safe for concurrent use.
type Store interface {
	Appender
	WindowReader
	Querier
	Exporter
	ScoreWriter
	Maintainer

	// Close closes the store after running writes and queries have ended. The store must not be used afterwards.
	Close() error
}

// Appender stores each batch exactly once.
type Appender interface {
	// Append atomically stores the batches and their IDs, and returns one result per batch once they are durable.
	// After an error, retry with the same batches: any that were stored are reported as Duplicate.
	// The error wraps ErrDiskFull if there was no space.
	Append(batches []*Batch) ([]Result, error)
}

// WindowReader reads the sliding window over all stored events. The window is persisted across restarts.
type WindowReader interface {
	// CloneWindow returns a copy that the caller owns.
	CloneWindow() *stats.Window
	// CountSeries returns the number of series in the window.
	CountSeries() int
}

// Querier runs read-only requests. Its methods return a *QueryError for an invalid request or an exceeded limit, and an
// error that wraps ErrBusy at the concurrency limit. They stop when ctx ends.
type Querier interface {
	// Query runs one SELECT statement, which reads every event stored before the call.
	Query(ctx context.Context, query string) (*Table, error)
	// QueryChart reads a chart from the rollups.
	QueryChart(ctx context.Context, options stats.ChartOptions) (*stats.Chart, error)
}

// SendFunc receives a file of size bytes. file is valid only until the function returns.
type SendFunc func(file io.Reader, size int64)

// Exporter copies events out of the store while appends continue. ExportDay and Backup return ErrBusy at the
// concurrency limit.
type Exporter interface {
	// ListExportDays returns the UTC days that have events, none of them expired, in ascending order as YYYY-MM-DD.
	ListExportDays(ctx context.Context) ([]string, error)
	// ExportDay sends the events of the UTC day that starts at day as a Parquet file, or returns ErrExpired.
	ExportDay(ctx context.Context, day time.Time, send SendFunc) error
	// ExportNewEvents writes the events stored since its last successful call to Parquet files in the export directory.
	// Each event is in exactly one file, even after a crash.
	ExportNewEvents(ctx context.Context) error
	// Backup sends a consistent snapshot of the database. hasScheduledExport must be true if ExportNewEvents is in use,
	// so that a restored store does not export the same events again.
	Backup(ctx context.Context, hasScheduledExport bool, send SendFunc) error
}

// ScoreWriter maintains the view `scores`, a copy of the registry's newest scorecards.
type ScoreWriter interface {
	// ListScorecardIDs maps each source in the view to the ID of the scorecard that its rows were copied from.
	ListScorecardIDs(ctx context.Context) (map[string]string, error)
	// ReplaceScores replaces the rows of card.Source with the scores of card. Calls must not overlap.
	ReplaceScores(ctx context.Context, id string, version int, card *scorecard.Scorecard) error
}

// Maintainer performs the periodic work that bounds a store's size and query time. Appends continue meanwhile.
type Maintainer interface {
	// UpdateRollups aggregates the time buckets that have ended. Reads are correct without it, but slower.
	UpdateRollups(ctx context.Context) error
	// RollupsDue is signaled when enough events have been stored to call UpdateRollups ahead of schedule.
	RollupsDue() <-chan struct{}
	// Prune deletes old batch IDs, old records of invalid lines, and the events that retention has expired.
	Prune(ctx context.Context, retention Retention) error
	// MeasureDiskBytes returns the size of the database on disk.
	MeasureDiskBytes() int64
}

// Retention selects the events that Prune deletes. Rollups are never deleted.
type Retention struct {
	// MaxAge expires the events of UTC days that ended more than MaxAge ago. 0 keeps all events.
	MaxAge time.Duration
	// AwaitExport keeps an event until ExportNewEvents has written it.
	AwaitExport bool
}
