// Package errdefs defines the errors with which the registry's domain packages reject a request.
//
// A rejection is an *Error or, for invalid fields, a schema.Problems. Its message is safe to show to the caller.
// Any other error is an internal failure.
package errdefs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// Kind classifies an Error.
type Kind int

const (
	// Invalid means that the request cannot succeed as written.
	Invalid Kind = iota + 1
	// Forbidden means that the caller lacks permission.
	Forbidden
	// NotFound means that the resource does not exist.
	NotFound
	// Conflict means that the current state of the resource does not allow the operation.
	Conflict
	// Gone means that the resource existed and was permanently deleted.
	Gone
	// TooLarge means that a document exceeds a size limit.
	TooLarge
	// QuotaExceeded means that the tenant has reached a limit, and may retry later.
	QuotaExceeded
)

// Error is a rejected request.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// New returns an *Error with a formatted message.
func New(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// NewFieldError returns a schema.Problems with one problem at path.
func NewFieldError(path, message string) error {
	return schema.Problems{{Path: path, Message: message}}
}

// HasKind reports whether err wraps an *Error of the given kind.
func HasKind(err error, kind Kind) bool {
	rejection, ok := errors.AsType[*Error](err)
	return ok && rejection.Kind == kind
}

// IsRejection reports whether err was caused by the request rather than by an internal failure.
func IsRejection(err error) bool {
	_, isProblems := errors.AsType[schema.Problems](err)
	_, isError := errors.AsType[*Error](err)
	return isProblems || isError
}

// PrefixPaths prepends prefix to each path if err is a schema.Problems. It returns any other error unchanged.
func PrefixPaths(prefix string, err error) error {
	problems, ok := errors.AsType[schema.Problems](err)
	if !ok {
		return err
	}
	var prefixed schema.Problems
	for _, problem := range problems {
		prefixed.Add(strings.Trim(prefix+"."+problem.Path, "."), "%s", problem.Message)
	}
	return prefixed
}
