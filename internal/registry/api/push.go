package api

import (
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// pushHandler serves the routes that store scorecards and candidates.
type pushHandler struct {
	writer  *documents.Writer
	queue   *runs.Queue
	limiter *documents.ParseLimiter
	now     func() time.Time
}

func (h pushHandler) listRoutes() []route {
	created := describeResponse[client.DocumentInfo](http.StatusCreated, "The document is stored durably.")
	duplicate := describeResponse[client.DocumentInfo](http.StatusOK,
		"The document equals the source's newest version.")
	return []route{{
		pattern:    "POST /scorecards",
		rule:       access.PushScorecards,
		handle:     h.handlePushScorecard,
		summary:    "Store the next version of a source, or submit a run",
		parameters: []openapi.Parameter{draftParameter, mergeParameter},
		body:       openapi.MergeBodies(openapi.NewJSONBody[scorecard.Scorecard](), openapi.NewJSONBody[runRequest]()),
		responses:  []openapi.Response{created, duplicate, runQueuedResponse},
	}, {
		pattern:    "POST /candidates",
		rule:       access.PushCandidates,
		handle:     h.handlePushCandidates,
		summary:    "Store the next version of a source",
		parameters: []openapi.Parameter{draftParameter},
		body:       openapi.NewJSONBody[candidates.Candidates](),
		responses:  []openapi.Response{created, duplicate},
	}}
}

func (h pushHandler) handlePushScorecard(r *request) error {
	options := r.parsePushOptions()
	return r.processLargeBody(h.limiter, documents.MaxDocumentBytes, func(body []byte) error {
		card, err := scorecard.Parse(body, h.now())
		if err != nil && isRunRequest(body) {
			return h.submitRun(r, body, options)
		}
		if err != nil {
			return err
		}
		return r.writePushResult(h.writer.PushScorecard(r.Context(), r.getCaller(), card, options))
	})
}

// submitRun queues the run request in body, and responds with the run's id. It checks access.Evaluate itself, because
// the route's rule also admits roles that may only push.
func (h pushHandler) submitRun(r *request, body []byte, options documents.PushOptions) error {
	if err := r.getCaller().Authorize(access.Evaluate); err != nil {
		return err
	}
	submitted, err := pipelines.ParseRequest(body)
	if err != nil {
		return err
	}
	return r.writeQueuedRun(h.queue.SubmitRun(r.Context(), r.getCaller(), submitted, options))
}

// isRunRequest reports whether body is a run request rather than an invalid scorecard.
func isRunRequest(body []byte) bool {
	text, _ := schema.DecodeText(body) // A body that is not text is neither.
	return !gjson.Get(text, "schema").Exists() &&
		(gjson.Get(text, "dataset").Exists() || gjson.Get(text, "harness").Exists())
}

func (h pushHandler) handlePushCandidates(r *request) error {
	draft := r.parseBool("draft")
	return r.processLargeBody(h.limiter, documents.MaxBodyBytes, func(body []byte) error {
		document, err := candidates.Parse(body, h.now())
		if err != nil {
			return err
		}
		return r.writePushResult(h.writer.PushCandidates(r.Context(), r.getCaller(), document, draft))
	})
}

func (r *request) writePushResult(result documents.PushResult, err error) error {
	if err == nil && result.IsNew {
		r.gin.Header("Location", "/"+string(result.Record.Kind)+"/"+result.Record.ID)
	}
	return r.writeUpsertResult(documents.NewInfo(&result.Record), result.IsNew, err)
}
