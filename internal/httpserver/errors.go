package httpserver

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/schema"
)

// Error is an HTTP error whose message is safe to show to the caller.
type Error struct {
	Status   int             `json:"-"`
	Message  string          `json:"message"`
	Problems schema.Problems `json:"problems,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// ErrorResponse is the default body of an error response.
type ErrorResponse struct {
	Error Error `json:"error"`
}

// NewError returns an Error with status and a formatted message.
func NewError(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// WrapForbidden converts an authorization error into a 403. It returns nil for nil.
func WrapForbidden(err error) error {
	if err == nil {
		return nil
	}
	return NewError(http.StatusForbidden, "%v", err)
}

func (r *Routes) abortWithError(c *gin.Context, err error) {
	httpError := r.convertError(c, err)
	// A cancelled request, and a probe during start-up or shutdown, are not failures of the service.
	if httpError.Status >= http.StatusInternalServerError && c.Request.Context().Err() == nil && c.FullPath() != readinessPath {
		r.failures.recordFailure(httpError.Status)
	}
	c.Abort()
	if r.options.WriteError != nil {
		r.options.WriteError(c, httpError)
		return
	}
	c.PureJSON(httpError.Status, ErrorResponse{Error: *httpError})
}

// convertError logs an error that is not meant for the caller, and replaces it with a generic 500.
func (r *Routes) convertError(c *gin.Context, err error) *Error {
	if httpError, ok := errors.AsType[*Error](err); ok {
		return httpError
	}
	if problems, ok := errors.AsType[schema.Problems](err); ok {
		message := problems[0].String()
		if len(problems) > 1 {
			message += fmt.Sprintf(" (and %d more)", len(problems)-1)
		}
		return &Error{Status: http.StatusBadRequest, Message: message, Problems: problems}
	}
	if c.Request.Context().Err() == nil {
		r.options.Log.Error("request failed", "route", c.FullPath(), "error", err)
	}
	return NewError(http.StatusInternalServerError, "internal error in the %s; see its log for the cause", r.options.Name)
}
