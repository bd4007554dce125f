package warehouse

import (
	"errors"
	"fmt"
)

var (
	// ErrDiskFull means that a write failed for lack of space. Writes succeed again once space is available.
	ErrDiskFull = errors.New("the disk is full")
	// ErrBusy means that the limit on concurrent queries, charts, exports or backups was reached.
	ErrBusy = errors.New("the concurrency limit for this type of request was reached; retry later")
	// ErrExpired means that some or all events of the requested day have been deleted.
	ErrExpired = errors.New("the events of the requested day have expired (collector.retention); the rollups still include them")
)

// QueryError reports an invalid request or an exceeded limit. Its message is safe to show to the caller.
type QueryError struct{ Message string }

func (e *QueryError) Error() string { return e.Message }

// NewQueryError returns a *QueryError with a formatted message.
func NewQueryError(format string, args ...any) error {
	return &QueryError{Message: fmt.Sprintf(format, args...)}
}
