package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// FileName is the name of the SQLite database in the data directory.
const FileName = "registry.db"

var sqliteDialect = dialect{
	goose:              goose.DialectSQLite3,
	translateMigration: func(migration string) string { return migration },
	beginWrite:         func(ctx context.Context, db *sql.DB) (*sql.Tx, error) { return db.BeginTx(ctx, nil) },
	classifyError:      classifySQLiteError,
}

// openSQLite opens the SQLite database in dir. It returns the path of the database even on failure, for the error
// message.
func (s *Store) openSQLite(ctx context.Context, dir string) (path string, err error) {
	s.dialect = sqliteDialect
	path, err = filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return FileName, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return path, err
	}
	s.path = path
	if err := s.lockSQLiteFile(); err != nil {
		return path, err
	}

	// synchronous(FULL) syncs the write-ahead log at every commit; macOS also needs fullfsync for that.
	s.writer, err = s.openSQLitePool(1,
		"journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "foreign_keys(1)", "journal_size_limit(16777216)")
	if err != nil {
		return path, err
	}
	if err := s.migrateSchema(ctx); err != nil {
		return path, err
	}
	s.reader, err = s.openSQLitePool(readConnectionCount, "query_only(1)")
	return path, err
}

// lockSQLiteFile acquires the database's file lock. It excludes a second registry process, whose caches would not be
// invalidated by this one's writes.
func (s *Store) lockSQLiteFile() error {
	lock := flock.New(s.path + ".lock")
	s.closers = append(s.closers, lock.Close)
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return errors.New("file is locked by another registry; stop that process, set a different dataDir, or use PostgreSQL")
	}
	return nil
}

func (s *Store) openSQLitePool(connectionCount int, pragmas ...string) (*sql.DB, error) {
	db, err := openSQLiteFile(s.path, pragmas...)
	if err != nil {
		return nil, err
	}
	return s.registerPool(db, connectionCount), nil
}

func openSQLiteFile(path string, pragmas ...string) (*sql.DB, error) {
	options := url.Values{"_pragma": pragmas, "_busy_timeout": {"10000"}, "_txlock": {"immediate"}}
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options.Encode()}
	return sql.Open("sqlite", address.String())
}

func classifySQLiteError(err error) error {
	sqliteErr, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return nil
	}
	const primaryCodeMask = 0xff
	switch sqliteErr.Code() & primaryCodeMask {
	case codes.SQLITE_FULL:
		return ErrDiskFull
	// SQLite reports an exceeded quota, or a full disk while it writes the WAL index, as an I/O error.
	case codes.SQLITE_IOERR, codes.SQLITE_CANTOPEN, codes.SQLITE_READONLY, codes.SQLITE_BUSY:
		return ErrUnavailable
	}
	return nil
}
