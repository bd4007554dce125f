package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/httpserver"
)

// pageError is the view model of an error that replaces a page or a part of it.
type pageError struct {
	status  int
	Message string
	// Service and ConfigKey identify the backend, and are set only if it is unavailable.
	Service, ConfigKey string
}

// newPageError returns nil if err is nil.
func newPageError(err error) *pageError {
	if err == nil {
		return nil
	}

	result := &pageError{status: http.StatusBadGateway, Message: err.Error()}
	if unavailable, ok := errors.AsType[*unavailableError](err); ok {
		result.Service = unavailable.backend.name
		result.ConfigKey = unavailable.backend.configKey
	} else if clientErr, ok := errors.AsType[*client.Error](err); ok {
		result.status = clientErr.Status
	} else if httpErr, ok := errors.AsType[*httpserver.Error](err); ok {
		result.status = httpErr.Status
	}
	return result
}

// unavailableError reports a timeout, a connection error or an unusable response from a backend.
type unavailableError struct {
	backend backend
	timeout time.Duration
	cause   error
}

func (e *unavailableError) Error() string {
	if errors.Is(e.cause, context.DeadlineExceeded) {
		return fmt.Sprintf("request to the %s at %s timed out after %v", e.backend.name, e.backend.formatHost(), e.timeout)
	}
	return e.cause.Error()
}

func isNotFound(err error) bool {
	clientErr, ok := errors.AsType[*client.Error](err)
	return ok && clientErr.Status == http.StatusNotFound
}

func newBadRequestError(format string, args ...any) error {
	return httpserver.NewError(http.StatusBadRequest, format, args...)
}
