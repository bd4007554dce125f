package collector

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/stats/warehouse"
)

// readRunner applies timeouts, metrics and error mapping to the requests that read the store.
type readRunner struct {
	metrics *metrics
	// shutdown is cancelled when the service closes.
	shutdown context.Context
}

// runRead calls read with a context that ends after timeout, when the client disconnects, or at shutdown.
func (r *readRunner) runRead(c *gin.Context, kind readKind, timeout time.Duration, read func(context.Context) error) error {
	timer := prometheus.NewTimer(r.metrics.readSeconds.WithLabelValues(string(kind)))
	defer timer.ObserveDuration()

	ctx, cancel := context.WithTimeout(c.Request.Context(), timeout)
	defer cancel()
	defer context.AfterFunc(r.shutdown, cancel)()

	err := read(ctx)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return convertReadError(err, kind, timeout)
}

func convertReadError(err error, kind readKind, timeout time.Duration) error {
	switch _, isQueryError := errors.AsType[*warehouse.QueryError](err); {
	case isQueryError:
		return httpserver.NewError(http.StatusBadRequest, "%v", err)
	case errors.Is(err, context.DeadlineExceeded) && kind == queryRead:
		return httpserver.NewError(http.StatusBadRequest, "the query exceeded collector.queryTimeout (%s); %s", timeout, warehouse.RollupHint)
	case errors.Is(err, context.DeadlineExceeded):
		return httpserver.NewError(http.StatusBadRequest, "the %s timed out after %s", kind, timeout)
	case errors.Is(err, warehouse.ErrExpired):
		return httpserver.NewError(http.StatusGone, "%v", err)
	case errors.Is(err, warehouse.ErrBusy):
		return httpserver.NewError(http.StatusTooManyRequests, "%v", err)
	case errors.Is(err, context.Canceled):
		return httpserver.NewError(http.StatusServiceUnavailable, "the %s was cancelled because the collector is shutting down", kind)
	}
	return err
}
