package api

import (
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
)

var statusByKind = map[errdefs.Kind]int{
	errdefs.Invalid:       http.StatusBadRequest,
	errdefs.Forbidden:     http.StatusForbidden,
	errdefs.NotFound:      http.StatusNotFound,
	errdefs.Conflict:      http.StatusConflict,
	errdefs.Gone:          http.StatusGone,
	errdefs.TooLarge:      http.StatusRequestEntityTooLarge,
	errdefs.QuotaExceeded: http.StatusTooManyRequests,
}

// errorMapper maps errors to HTTP statuses. No other code does.
type errorMapper struct {
	logOutage func(message string, err error)
}

// mapError converts a domain or store error to an *httpserver.Error. The cause of an outage goes only to the log.
// Other errors are returned unchanged: httpserver responds with 400 to a schema.Problems, and with 500 to the rest.
func (m errorMapper) mapError(c *gin.Context, err error) error {
	switch {
	case errors.Is(err, store.ErrDiskFull):
		m.logOutage("write rejected: database disk is full", err)
		return httpserver.NewError(http.StatusInsufficientStorage,
			"registry database disk is full, so nothing was stored; free disk space and retry")
	case errors.Is(err, store.ErrUnavailable):
		m.logOutage("requests rejected: database is unavailable", err)
		c.Header("Retry-After", "1")
		return httpserver.NewError(http.StatusServiceUnavailable,
			"registry database is unavailable; see the registry's log for the cause, and retry")
	case errors.Is(err, store.ErrInvalidCursor):
		return errdefs.NewFieldError("cursor", err.Error())
	case errors.Is(err, store.ErrInvalidText):
		return httpserver.NewError(http.StatusBadRequest, "a string in the request contains a NUL byte or invalid UTF-8")
	case errors.Is(err, store.ErrBackupUnsupported):
		return httpserver.NewError(http.StatusNotImplemented, "%v", err)
	case errors.Is(err, store.ErrDownsampled):
		err = documents.NewDownsampledError("a version in the request")
	}
	if rejection, ok := errors.AsType[*errdefs.Error](err); ok {
		return &httpserver.Error{Status: statusByKind[rejection.Kind], Message: rejection.Message}
	}
	return err
}
