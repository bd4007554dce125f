package budget

import (
	"errors"
	"fmt"
	"time"
)

// Values of LimitError.Period.
const (
	PeriodDay   = "day"
	PeriodMonth = "month"
)

var (
	// ErrUnconfirmed means that a ledger could not be read or updated, so the attempt must not be sent.
	ErrUnconfirmed = errors.New("cannot confirm the remaining budget: the spend ledger store is unavailable")
	// ErrCapRequiresCaller means that ReserveRequest.Cap is set but ReserveRequest.Caller is empty.
	ErrCapRequiresCaller = errors.New("spendCap requires a caller ID")
)

// LimitError means that an attempt's maximum cost exceeds the remaining budget.
type LimitError struct {
	// Scope is one of the spend.Scope constants.
	Scope    string
	Period   string
	ResetsAt time.Time
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("maximum request cost exceeds the remaining budget (scope=%s, period=%s); the limit resets at %s",
		e.Scope, e.Period, e.ResetsAt.Format(time.RFC3339))
}
