package store

import (
	"errors"
	"fmt"
)

// Results of a query or a write that callers are expected to handle.
var (
	// ErrNotFound means that no row matches, or that a ref has never resolved to a document.
	ErrNotFound = errors.New("row not found")
	// ErrDownsampled means that DownsampleLiveVersions deleted the requested version.
	ErrDownsampled = errors.New("version was deleted by downsampling")
	// ErrConcurrentUpdate means that a source, label or item changed after the caller read it. Read again and retry.
	ErrConcurrentUpdate = errors.New("row was modified by a concurrent write")
	// ErrLeaseLost means that another worker holds the run's lease.
	ErrLeaseLost = errors.New("run lease was acquired by another replica")
	// ErrInvalidCursor means that Paging.Cursor did not come from the same list.
	ErrInvalidCursor = errors.New(`must be the "next" value from a previous page of this list`)
	// ErrTooManyItems means that the tenant already has MaxItems items of that kind.
	ErrTooManyItems = fmt.Errorf("the limit is %d per tenant", MaxItems)
	// ErrBackupUnsupported means that the database is PostgreSQL, which has its own backup tools.
	ErrBackupUnsupported = errors.New("backup is not supported when registry.database is PostgreSQL; use pg_dump")
)

// A driver error wraps one of these when its cause is the environment or the input rather than a bug.
var (
	// ErrUnavailable means that the database is unreachable. A write that fails with it may have been committed.
	ErrUnavailable = errors.New("database is unavailable")
	// ErrDiskFull means that the database is out of disk space. Nothing was stored.
	ErrDiskFull = errors.New("database disk is full")
	// ErrInvalidText means that PostgreSQL rejected a string with a NUL byte or invalid UTF-8.
	ErrInvalidText = errors.New("string contains a NUL byte or invalid UTF-8")
)

// IsTransient reports whether err is a database outage, after which the same operation may succeed.
func IsTransient(err error) bool {
	return errors.Is(err, ErrUnavailable) || errors.Is(err, ErrDiskFull)
}
