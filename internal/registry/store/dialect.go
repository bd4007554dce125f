package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/pressly/goose/v3"
)

// dialect holds everything that differs between SQLite and PostgreSQL once the database is open.
type dialect struct {
	goose goose.Dialect
	// translateMigration rewrites a migration, which is written for SQLite.
	translateMigration func(migration string) string
	// beginWrite blocks until no other write is in progress on any replica.
	beginWrite func(context.Context, *sql.DB) (*sql.Tx, error)
	// isShared is true if other replicas may use the database.
	isShared bool
	// classifyError returns ErrUnavailable, ErrDiskFull, ErrInvalidText or nil.
	classifyError func(error) error
}

// wrapError wraps the driver error err with its class, if it has one.
func (d dialect) wrapError(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	class := d.classifyError(err)
	if errors.Is(err, context.DeadlineExceeded) {
		class = ErrUnavailable
	}
	if class == nil {
		return err
	}
	return fmt.Errorf("%w: %w", class, err)
}
