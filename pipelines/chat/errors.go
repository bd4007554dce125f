package chat

import "errors"

// These errors stop a run, because every other call would fail in the same way. Any other error affects one call.
var (
	ErrRouterUnavailable = errors.New("router is unavailable")
	ErrRejected          = errors.New("router rejected the run's request")
	ErrBudgetExceeded    = errors.New("run reached its spending cap (maxUsd)")
)

// IsFatal reports whether err matches ErrRouterUnavailable, ErrRejected or ErrBudgetExceeded.
func IsFatal(err error) bool {
	return errors.Is(err, ErrRouterUnavailable) || errors.Is(err, ErrRejected) || errors.Is(err, ErrBudgetExceeded)
}
