package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const connectTimeout = 5 * time.Second

// acquireWriteLock serializes writes, as SQLite does, so that a read-modify-write transaction needs no row locks.
// The advisory lock is per schema, and is held until the transaction ends.
const acquireWriteLock = `SELECT pg_advisory_xact_lock(hashtextextended('evalloop ' || current_schema(), 0))`

// beginWriteStatement also sets a timeout that releases the lock of a replica disconnected in mid-transaction, and
// overrides a server default of synchronous_commit=off, which would acknowledge writes before they are durable.
const beginWriteStatement = acquireWriteLock + `, set_config('idle_in_transaction_session_timeout', '15s', true),
	set_config('synchronous_commit', COALESCE(NULLIF(current_setting('synchronous_commit'), 'off'), 'on'), true)`

var postgresDialect = dialect{
	goose: goose.DialectPostgres,
	translateMigration: strings.NewReplacer(
		" INTEGER PRIMARY KEY", " BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
		" INTEGER", " BIGINT",
		" REAL", " DOUBLE PRECISION",
		" BLOB", " BYTEA",
		// The "C" collation compares bytes, as SQLite does, so lists have the same order in both databases.
		" TEXT", ` TEXT COLLATE "C"`,
		" STRICT", "",
		", WITHOUT ROWID", "",
	).Replace,
	beginWrite: func(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
		return beginLockedTx(ctx, db, beginWriteStatement)
	},
	isShared:      true,
	classifyError: classifyPostgresError,
}

// openPostgres connects to the PostgreSQL database at url. It returns a name for the database, without credentials, for
// the error message.
func (s *Store) openPostgres(ctx context.Context, url string) (name string, err error) {
	s.dialect = postgresDialect
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// err quotes the URL, which may contain a password.
		return "URL", errors.New("expected postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"with a percent-encoded password, valid options and existing files")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	name = fmt.Sprintf("%q at %s:%d", config.Database, config.Host, config.Port)
	s.writer = s.registerPool(stdlib.OpenDB(*config), 1)
	s.reader = s.registerPool(stdlib.OpenDB(*config), readConnectionCount)

	// The lock serializes the migrations of replicas that start at the same time.
	lockTx, err := beginLockedTx(ctx, s.reader, acquireWriteLock)
	if err != nil {
		return name, err
	}
	if err := errors.Join(s.migrateSchema(ctx), lockTx.Rollback()); err != nil {
		return name, err
	}
	s.startChangeListener(config)
	return name, nil
}

// beginLockedTx starts a transaction and runs lockStatement. It forces READ COMMITTED, because the snapshot of a
// stricter isolation level would be taken before the lock is granted.
func beginLockedTx(ctx context.Context, db *sql.DB, lockStatement string) (*sql.Tx, error) {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, err
	}
	if _, err := tx.ExecContext(ctx, lockStatement); err != nil {
		_ = tx.Rollback() // err is the root cause.
		return nil, err
	}
	return tx, nil
}

// SQLSTATE codes and classes, from appendix A of the PostgreSQL manual.
const (
	codeDiskFull                 = "53100"
	codeCharacterNotInRepertoire = "22021"
	codeReadOnlyTransaction      = "25006"
	codeIdleInTransactionTimeout = "25P03"

	classConnectionException   = "08"
	classInsufficientResources = "53"
	classOperatorIntervention  = "57"
	classSystemError           = "58"
)

func classifyPostgresError(err error) error {
	serverErr, isServerError := errors.AsType[*pgconn.PgError](err)
	_, isConnectError := errors.AsType[*pgconn.ConnectError](err)
	if isConnectError || !isServerError {
		return ErrUnavailable
	}
	switch serverErr.Code {
	case codeDiskFull:
		return ErrDiskFull
	case codeCharacterNotInRepertoire:
		return ErrInvalidText
	case codeReadOnlyTransaction, codeIdleInTransactionTimeout:
		return ErrUnavailable
	}
	switch serverErr.Code[:2] {
	case classConnectionException, classInsufficientResources, classOperatorIntervention, classSystemError:
		return ErrUnavailable
	}
	return nil
}
