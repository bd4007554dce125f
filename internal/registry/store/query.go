package store

import (
	"context"
	"database/sql"
	"time"
)

// These timeouts bound the wait for a database that neither responds nor closes the connection.
const (
	readTimeout  = 30 * time.Second
	writeTimeout = 2 * time.Minute
)

// Reader runs queries. A Store's Reader reads committed rows; a Tx's also reads the transaction's own writes.
type Reader struct {
	db interface {
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
	dialect dialect
}

// ScanFunc copies the current row's columns into destinations, like sql.Rows.Scan.
type ScanFunc func(destinations ...any) error

// QueryAll runs query, whose placeholders are $1, $2 and so on, and converts each row with scanRow.
func QueryAll[T any](
	ctx context.Context, r Reader, scanRow func(ScanFunc) (T, error), query string, args ...any,
) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	rows, err := r.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, r.dialect.wrapError(err)
	}
	defer rows.Close()

	var values []T
	for rows.Next() {
		value, err := scanRow(rows.Scan)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, r.dialect.wrapError(rows.Err())
}

// QueryOne returns the first row of query, or ErrNotFound.
func QueryOne[T any](
	ctx context.Context, r Reader, scanRow func(ScanFunc) (T, error), query string, args ...any,
) (zero T, err error) {
	values, err := QueryAll(ctx, r, scanRow, query, args...)
	if err != nil {
		return zero, err
	}
	if len(values) == 0 {
		return zero, ErrNotFound
	}
	return values[0], nil
}

// ScanColumn scans a row that has one column.
func ScanColumn[T any](scan ScanFunc) (value T, err error) {
	err = scan(&value)
	return value, err
}

// Tx is the transaction that Store.Write passes to its callback.
type Tx struct {
	Reader
	tx          *sql.Tx
	changedRefs []Ref
}

// Exec runs statement and returns the number of affected rows. After an error, the callback of Write must return.
func (tx *Tx) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := tx.tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, tx.dialect.wrapError(err)
	}
	return result.RowsAffected()
}

// Write calls update in a transaction, and commits if it returns nil.
//
// Writes are serialized across all replicas, so rows that update reads cannot change before it returns. It must
// therefore be fast, and must not call Write. Cancellation of ctx is ignored, so that the caller always learns
// whether the transaction committed.
func (s *Store) Write(ctx context.Context, update func(context.Context, *Tx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	sqlTx, err := s.dialect.beginWrite(ctx, s.writer)
	if err != nil {
		return s.dialect.wrapError(err)
	}
	defer sqlTx.Rollback() //nolint:errcheck // It fails only after a commit, or when another error is being returned.

	tx := &Tx{Reader: Reader{sqlTx, s.dialect}, tx: sqlTx}
	if err := update(ctx, tx); err != nil {
		return err
	}
	if s.IsShared() && len(tx.changedRefs) > 0 {
		if err := tx.notifyReplicas(ctx); err != nil {
			return err
		}
	}

	err = sqlTx.Commit()
	// A commit that returns an error may still have been applied.
	s.onChange(tx.changedRefs...)
	return s.dialect.wrapError(err)
}
