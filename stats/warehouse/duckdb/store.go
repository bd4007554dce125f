// Package duckdb implements warehouse.Store on a DuckDB file.
//
// Queries run in a subprocess, so that they cannot crash or starve the process that stores events. The subprocess is the
// current executable started as "evalloop-query", which this package's init function detects.
package duckdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/evalloop/evalloop/stats/warehouse"
)

// Options configures a Store.
type Options struct {
	// Path is the DuckDB file. It and its directory are created if they do not exist.
	Path string
	// WindowSize is the number of attempts per series in the sliding window.
	WindowSize int
	// ExportDir receives the files of ExportNewEvents, and is the only directory that queries may read.
	// It defaults to "exports" in the directory of Path.
	ExportDir string
	// Now defaults to time.Now.
	Now func() time.Time
	// Log defaults to slog.Default().
	Log *slog.Logger
}

// Store is an open DuckDB file. Each embedded component implements a part of warehouse.Store.
type Store struct {
	*writer
	*slidingWindow
	*rollups
	*queryRunner
	*chartReader
	*exporter
	*scoreTable

	database *database
	now      func() time.Time
}

var _ warehouse.Store = (*Store)(nil)

// Open opens or creates the file, applies pending migrations, and rebuilds the sliding window. No other process can
// open the file until Close. If the file has a newer format, the error wraps a *schema.NewerFormatError.
func Open(options Options) (*Store, error) {
	return openStoreWithMigrations(options, loadMigrations())
}

func openStoreWithMigrations(options Options, migrations []migration) (*Store, error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	if options.Now == nil {
		options.Now = time.Now
	}
	path, err := filepath.Abs(options.Path)
	if err != nil {
		return nil, err
	}
	exportDir, err := filepath.Abs(cmp.Or(options.ExportDir, filepath.Join(filepath.Dir(path), "exports")))
	if err != nil {
		return nil, err
	}

	db, err := openDatabase(databaseConfig{path: path, exportDir: exportDir, migrations: migrations, now: options.Now})
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", options.Path, err)
	}
	store, err := newStore(db, options)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", options.Path, err), db.close())
	}
	return store, nil
}

func newStore(db *database, options Options) (*Store, error) {
	var fileID string
	var shard int
	if err := db.pool.QueryRow(`select id, shard from store.format`).Scan(&fileID, &shard); err != nil {
		return nil, err
	}
	if shard != 0 {
		options.Log.Warn("the database was written by one of several sharded collectors and has only that shard's events; see CHANGELOG.md",
			"path", options.Path, "shard", shard)
	}

	s := &Store{database: db, now: options.Now}
	s.slidingWindow = &slidingWindow{size: options.WindowSize}
	s.writer = &writer{database: db, window: s.slidingWindow, log: options.Log}
	s.rollups = newRollups(db, options.Now)
	s.chartReader = newChartReader(db, s.rollups, options.Now)
	s.exporter = newExporter(db, s.rollups, fileID)
	s.scoreTable = &scoreTable{database: db}

	leases := &readLeases{database: db, recoverDatabase: s.writer.recoverFromFailedCheckpoint}
	s.queryRunner = newQueryRunner(s.rollups, leases, newWorkerPool(db.config))
	s.writer.suspendQueries = s.queryRunner.suspendQueries
	s.writer.onCommit = func(eventCount int) {
		s.rollups.recordStoredEvents(eventCount)
		leases.storedEvents.Add(int64(eventCount))
	}

	if err := s.writer.loadState(); err != nil {
		return nil, err
	}
	// This process now holds the file lock, so any temporary files are from a process that has exited.
	return s, errors.Join(os.RemoveAll(s.exporter.tempDir), os.RemoveAll(s.queryRunner.workers.tempDir))
}

// Prune deletes old metadata and the events that exceed retention. It implements warehouse.Maintainer.
func (s *Store) Prune(ctx context.Context, retention warehouse.Retention) error {
	if err := s.writer.pruneMetadata(); err != nil || retention.MaxAge == 0 {
		return err
	}
	return expireEvents(ctx, s.database, s.now().Add(-retention.MaxAge), retention.AwaitExport)
}

// MeasureDiskBytes returns the size of the file and its WAL.
func (s *Store) MeasureDiskBytes() int64 {
	return measureFileBytes(s.database.config.path) + s.database.measureWALBytes()
}

// Close closes the file after running writes and queries have ended. The store must not be used afterwards.
func (s *Store) Close() error {
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	err := s.database.close()
	s.queryRunner.close()
	return err
}
