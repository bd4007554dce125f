// Package store persists the registry's data in SQLite or PostgreSQL, with one set of queries. Documents are
// immutable, numbered without gaps, and durable before a write returns.
//
// The row types are independent of the API's types. A JSON column is either raw bytes or a type parameter, so the
// domain package that owns a value also owns its encoding.
//
// To add a table, add a file to migrations/, and use QueryAll, QueryOne and Store.Write.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
)

const readConnectionCount = 8

// Options selects the database.
type Options struct {
	// URL is a PostgreSQL connection URL. If it is empty, the database is a SQLite file in Dir.
	URL, Dir string
	// OnChange receives the refs that may now resolve differently: before Write returns for this store's writes, and
	// shortly after the commit for another replica's. The zero Ref means every ref. It must not block.
	OnChange func(...Ref)
}

// Store is an open database. It is safe for concurrent use.
type Store struct {
	Reader
	// writer has one connection, so concurrent writes queue in the pool instead of on the database's lock.
	writer, reader *sql.DB
	dialect        dialect
	onChange       func(...Ref)
	// path is the SQLite file. It is empty for PostgreSQL.
	path string
	// backupMu guards the temporary directory of copyDatabaseFile.
	backupMu sync.Mutex
	// closers are called in reverse order.
	closers []func() error
}

// Open opens the database, and creates or migrates its tables as needed.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{onChange: options.OnChange}
	if s.onChange == nil {
		s.onChange = func(...Ref) {}
	}

	var name string
	var err error
	if options.URL != "" {
		name, err = s.openPostgres(ctx, options.URL)
	} else {
		name, err = s.openSQLite(ctx, options.Dir)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open registry database %s: %w", name, err), s.Close())
	}
	s.Reader = Reader{s.reader, s.dialect}
	return s, nil
}

// registerPool limits db to connectionCount connections, and makes Close close it.
func (s *Store) registerPool(db *sql.DB, connectionCount int) *sql.DB {
	db.SetMaxOpenConns(connectionCount)
	db.SetMaxIdleConns(connectionCount)
	s.closers = append(s.closers, db.Close)
	return db
}

// IsShared reports whether other replicas may write to the same database.
func (s *Store) IsShared() bool { return s.dialect.isShared }

// Close waits for running queries and closes the database.
func (s *Store) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
