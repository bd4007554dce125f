package duckdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	dayMs                = int64(24 * time.Hour / time.Millisecond)
	maxConcurrentExports = 2
	maxConcurrentBackups = 1
)

// exporter writes Parquet files and backups.
type exporter struct {
	database *database
	rollups  *rollups
	// fileID is store.format.id.
	fileID string
	// tempDir is inside the export directory, because DuckDB may write nowhere else and a rename must not cross file systems.
	tempDir string

	exportLimiter, backupLimiter concurrencyLimiter
	incrementalMu                sync.Mutex // serializes ExportNewEvents
}

func newExporter(db *database, rollups *rollups, fileID string) *exporter {
	return &exporter{
		database:      db,
		rollups:       rollups,
		fileID:        fileID,
		tempDir:       filepath.Join(db.config.exportDir, ".partial-"+fileID),
		exportLimiter: make(concurrencyLimiter, maxConcurrentExports),
		backupLimiter: make(concurrencyLimiter, maxConcurrentBackups),
	}
}

func (e *exporter) newTempPath() string { return filepath.Join(e.tempDir, rand.Text()) }

// ListExportDays returns the unexpired UTC days that have events, in ascending order. It implements warehouse.Exporter.
func (e *exporter) ListExportDays(ctx context.Context) ([]string, error) {
	if err := e.rollups.prepareRollupsForRead(ctx); err != nil {
		return nil, err
	}

	const query = `select distinct start_ms from store.by_day, store.expiry_mark where day_ms is null or start_ms >= day_ms order by 1`
	days := []string{}
	var startMs int64
	err := e.database.withTx(ctx, func(conn *sql.Conn) error {
		return scanRows(ctx, conn, query, []any{&startMs}, func() { days = append(days, formatDay(startMs)) })
	})
	return days, err
}

func formatDay(startMs int64) string { return time.UnixMilli(startMs).UTC().Format(time.DateOnly) }

// ExportDay passes the events of day to send as a Parquet file. It implements warehouse.Exporter.
func (e *exporter) ExportDay(ctx context.Context, day time.Time, send warehouse.SendFunc) error {
	if err := e.exportLimiter.acquireSlot(ctx); err != nil {
		return err
	}
	tempPath := e.newTempPath()
	defer os.Remove(tempPath)

	err := e.database.withTx(ctx, func(conn *sql.Conn) error {
		var isExpired bool
		row := conn.QueryRowContext(ctx, `select coalesce(? < day_ms, false) from store.expiry_mark`, day.UnixMilli())
		if err := row.Scan(&isExpired); err != nil {
			return err
		}
		if isExpired {
			return warehouse.ErrExpired
		}
		return writeParquet(ctx, conn, tempPath, day.UnixMilli(), "true")
	})
	// A slow download does not occupy a slot.
	e.exportLimiter.releaseSlot()
	if err != nil {
		return err
	}
	return sendFile(tempPath, send)
}

func sendFile(path string, send warehouse.SendFunc) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return err
	}
	send(file, info.Size())
	return nil
}

// ExportNewEvents writes one file per UTC day that has new events. A file's name includes the first commit ID that it may
// contain, so the next call overwrites the files of an interrupted call, and no event is in two files.
func (e *exporter) ExportNewEvents(ctx context.Context) error {
	e.incrementalMu.Lock()
	defer e.incrementalMu.Unlock()

	var exportedCommitID, lastCommitID, dayStartMs int64
	var days []int64
	err := e.database.withTx(ctx, func(conn *sql.Conn) error {
		if err := conn.QueryRowContext(ctx, `from store.export_mark`).Scan(&exportedCommitID); err != nil {
			return err
		}
		query := fmt.Sprintf(`select store.floor_to(at_ms, %d), max(max(commit_id)) over ()
			from store.events where commit_id > %d group by 1`, dayMs, exportedCommitID)
		return scanRows(ctx, conn, query, []any{&dayStartMs, &lastCommitID}, func() { days = append(days, dayStartMs) })
	})
	if err != nil || len(days) == 0 {
		return err
	}

	condition := fmt.Sprintf("commit_id > %d and commit_id <= %d", exportedCommitID, lastCommitID)
	for _, startMs := range days {
		name := fmt.Sprintf("attempts-%s-%s-%d.parquet", formatDay(startMs), e.fileID, exportedCommitID+1)
		if err := e.exportFile(ctx, name, startMs, condition); err != nil {
			return fmt.Errorf("exporting %s: %w", name, err)
		}
	}
	if err := syncPath(e.database.config.exportDir); err != nil {
		return err
	}

	return e.database.withTx(ctx, func(conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, `update store.export_mark set commit_id = ?`, lastCommitID)
		return err
	})
}

func (e *exporter) exportFile(ctx context.Context, name string, dayStartMs int64, condition string) error {
	tempPath := e.newTempPath()
	defer os.Remove(tempPath)

	err := e.database.withTx(ctx, func(conn *sql.Conn) error { return writeParquet(ctx, conn, tempPath, dayStartMs, condition) })
	if err != nil {
		return err
	}
	if err := syncPath(tempPath); err != nil {
		return err
	}
	return os.Rename(tempPath, filepath.Join(e.database.config.exportDir, name))
}

// writeParquet writes the rows of the view `attempts` that are in the day at dayStartMs and match condition.
func writeParquet(ctx context.Context, conn *sql.Conn, path string, dayStartMs int64, condition string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	_, err := conn.ExecContext(ctx, fmt.Sprintf(`copy (
			select * exclude (commit_id, at_ms) from store.attempts where at_ms >= %d and at_ms < %d and %s
		) to %s (format parquet, compression zstd)`, dayStartMs, dayStartMs+dayMs, condition, quoteLiteral(path)))
	return err
}

// syncPath calls fsync on a file or a directory.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
