package collector

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

const idempotencyKeyHeader = "Idempotency-Key"

// attemptsHandler receives events over HTTP.
type attemptsHandler struct {
	ingester *ingester
	stream   *eventStream
	now      func() time.Time
}

func (h *attemptsHandler) registerRoutes(routes *httpserver.Routes) {
	routes.Register(httpserver.Route{
		Method: http.MethodPost, Path: "/attempts", Rule: access.SendAttempts, Handler: h.handlePostAttempts,
		Operation: openapi.Operation{
			Summary:     "Store attempt events",
			Description: "The body has one JSON object per line, as defined in docs/collector.md.",
			Parameters: []openapi.Parameter{
				openapi.NewHeaderParameter(idempotencyKeyHeader, "Identifies the batch, so that a retried batch is stored only once."),
			},
			Request: openapi.NewMediaBody("application/x-ndjson"),
			Responses: []openapi.Response{
				{Status: 200, Description: "Valid lines are stored, invalid lines are listed.", Body: openapi.NewJSONBody[client.IngestResponse]()},
				{Status: 400, Description: "The request body contains no valid event."},
				{Status: 413, Description: "The body exceeds 16 MiB."},
				{Status: 422, Description: "The Idempotency-Key was already used with a different request body."},
				{Status: 503, Description: "The database write failed. Retry with the same body and Idempotency-Key."},
				{Status: 507, Description: "The disk is full. Free disk space, then retry with the same body and Idempotency-Key."},
			},
		},
	})
}

func (h *attemptsHandler) handlePostAttempts(c *gin.Context) error {
	key := c.GetHeader(idempotencyKeyHeader)
	// Another shard may already have stored a batch under key.
	if err := h.stream.getConflict(); key != "" && errors.Is(err, errShardedStream) {
		return httpserver.NewError(http.StatusServiceUnavailable, "%v", err)
	}

	body, err := httpserver.ReadBody(c, maxBatchBytes)
	if err != nil {
		return err
	}
	arrival := h.now()
	batch, err := h.ingester.reserveBatch(c.Request.Context(), len(body))
	if err != nil {
		return err
	}
	batch.ID = key
	batch.Origin = "POST /attempts"
	batch.Decode(body, arrival)

	receipt := client.IngestResponse{Accepted: len(batch.Events), Rejected: batch.InvalidCount, Problems: listProblems(&batch.Lines)}
	if receipt.Accepted == 0 {
		// The invalid lines are recorded, but the key remains available for a corrected body.
		batch.ID = ""
	}

	result, err := h.storeBatch(batch)
	switch {
	case receipt.Accepted == 0 && receipt.Rejected == 0:
		return httpserver.NewError(http.StatusBadRequest, "the request body is empty; expected one JSON object per line")
	case receipt.Accepted == 0:
		return receipt.Problems
	case errors.Is(err, warehouse.ErrDiskFull):
		return httpserver.NewError(http.StatusInsufficientStorage,
			"the collector's disk is full; free disk space, then retry with the same Idempotency-Key")
	case err != nil:
		return httpserver.NewError(http.StatusServiceUnavailable,
			"the collector failed to store the events (see its log); retry with the same Idempotency-Key")
	case result == warehouse.Conflict:
		return httpserver.NewError(http.StatusUnprocessableEntity,
			"the Idempotency-Key was already used with a different body, so nothing was stored; use a unique key per batch")
	}

	receipt.Duplicate = result == warehouse.Duplicate
	c.PureJSON(http.StatusOK, receipt)
	return nil
}

// storeBatch submits batch and waits for its commit. The caller must not use batch afterwards.
func (h *attemptsHandler) storeBatch(batch *pendingBatch) (warehouse.Result, error) {
	var result warehouse.Result
	done := make(chan error, 1)
	batch.isSynchronous = true
	batch.onDone = func(batchResult warehouse.Result, err error) {
		result = batchResult
		done <- err
	}

	h.ingester.submitBatch(batch)
	err := <-done
	return result, err
}

func listProblems(lines *stats.Lines) schema.Problems {
	problems := schema.Problems{}
	for _, invalid := range lines.Invalid {
		problems.Add(fmt.Sprintf("line %d", invalid.Line), "%s", invalid.Cause)
	}
	if omittedCount := lines.InvalidCount - len(lines.Invalid); omittedCount > 0 {
		problems = append(problems, schema.Problem{Message: fmt.Sprintf("%d more lines are invalid", omittedCount)})
	}
	return problems
}
