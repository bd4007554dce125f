package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	duckdbgo "github.com/duckdb/duckdb-go/v2"
)

// maxTempGiB limits the temporary files of the database, and separately those of all query workers together.
const maxTempGiB = 8

// settingsSQL applies to a whole DuckDB instance, including that of a query worker. lock_configuration must come last.
// The default memory_limit is 80% of the machine's memory.
const settingsSQL = `
	set autoinstall_known_extensions = false;
	set autoload_known_extensions = false;
	set memory_limit = '384MiB';
	set max_temp_directory_size = '%dGiB';
	set checkpoint_threshold = '64MiB';
	set global TimeZone = 'UTC';
	set allowed_directories = [%s];
	set enable_external_access = false;
	set lock_configuration = true`

// blockSizeParameter selects a quarter of DuckDB's default block size. One column of a row group fills most of a default
// block and wastes the remainder, which takes 25% more disk space.
const blockSizeParameter = "?default_block_size=65536"

type databaseConfig struct {
	// path and exportDir are absolute.
	path, exportDir string
	migrations      []migration
	now             func() time.Time
}

// database is a connection pool that can be reopened after a fatal error.
type database struct {
	config databaseConfig

	// Replacing pool requires both mu and writer.mu. Using it requires either.
	mu   sync.RWMutex
	pool *sql.DB
}

func openDatabase(config databaseConfig) (*database, error) {
	pool, err := openPool(config)
	if err != nil {
		return nil, err
	}
	return &database{config: config, pool: pool}, nil
}

func openPool(config databaseConfig) (*sql.DB, error) {
	// The driver parses the path as a URL, and would open a different file.
	if _, err := url.Parse(config.path); err != nil || strings.Contains(config.path, "?") {
		return nil, errors.New(`the DuckDB driver cannot open a path that contains "?" or "%"; set dataDir to a path without them`)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(config.path), 0o700), os.MkdirAll(config.exportDir, 0o750)); err != nil {
		return nil, err
	}

	pool, err := newPool(config.path + blockSizeParameter)
	if err != nil {
		return nil, err
	}
	if err := initializeDatabase(pool, config); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return pool, nil
}

func newPool(dataSourceName string) (*sql.DB, error) {
	connector, err := duckdbgo.NewConnector(dataSourceName, nil)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	// Connections are cheap, and a new one has no state from an earlier query.
	pool.SetMaxIdleConns(0)
	return pool, nil
}

func initializeDatabase(pool *sql.DB, config databaseConfig) error {
	exportDir := quoteLiteral(config.exportDir)
	if _, err := pool.Exec(fmt.Sprintf(settingsSQL, maxTempGiB, exportDir)); err != nil {
		return err
	}
	if err := applyMigrations(pool, config.migrations, config.now()); err != nil {
		return err
	}
	_, err := pool.Exec(`update store.format set id = left(uuid()::varchar, 8) where id is null;
		create or replace macro export_dir() as ` + exportDir)
	return err
}

// withTx runs work in a transaction that is concurrent with the writer's. work must not modify what the writer reads.
func (d *database) withTx(ctx context.Context, work func(*sql.Conn) error) error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return runInTransaction(ctx, d.pool, work)
}

// reopenPoolIfInvalidated reopens the file if DuckDB rejects every statement, as it does after a failed checkpoint on a full
// disk. The caller holds writer.mu.
func (d *database) reopenPoolIfInvalidated() error {
	if _, err := d.pool.Exec("select 1"); err == nil {
		return nil
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.pool.Close() // The in-memory state is already lost; the file and the WAL are authoritative.
	pool, err := openPool(d.config)
	if err != nil {
		return fmt.Errorf("reopening %s: %w", d.config.path, err)
	}
	d.pool = pool
	return nil
}

func (d *database) measureWALBytes() int64 { return measureFileBytes(d.config.path + ".wal") }

// measureFileBytes returns the size of the file at path, or 0 if it does not exist.
func measureFileBytes(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// close closes the pool after running transactions and read leases have ended.
func (d *database) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pool.Close()
}
