package api

import (
	"net/http"
	"strings"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/pipelines"
)

var runStatuses = []string{
	client.StatusQueued, client.StatusRunning, client.StatusSucceeded, client.StatusFailed, client.StatusCancelled,
}

var runQueuedResponse = describeResponse[client.SubmitResponse](http.StatusAccepted, "The run is queued durably.")

// runHandler serves the routes that submit, list and control runs.
type runHandler struct {
	runs    *runs.Reader
	queue   *runs.Queue
	limiter *documents.ParseLimiter
}

func (h runHandler) listRoutes() []route {
	return []route{{
		pattern:    "POST /scorecards/ingest",
		rule:       access.Evaluate,
		handle:     h.newSubmitHandler(pipelines.ParseRequest),
		summary:    "Judge the traces in the request",
		parameters: []openapi.Parameter{draftParameter, mergeParameter},
		body:       openapi.NewJSONBody[runRequest](),
		responses:  []openapi.Response{runQueuedResponse},
	}, {
		pattern:    "POST /scorecards/ingest/pull",
		rule:       access.Evaluate,
		handle:     h.newSubmitHandler(pipelines.ParsePull),
		summary:    "Judge the traces of a trace source in the registry's config",
		parameters: []openapi.Parameter{draftParameter, mergeParameter},
		body:       openapi.NewJSONBody[pullRequest](),
		responses:  []openapi.Response{runQueuedResponse},
	}, {
		pattern: "GET /runs",
		rule:    access.ReadRegistry,
		handle:  h.handleListRuns,
		summary: "List runs, newest first",
		parameters: appendPagingParameters(
			openapi.NewQueryParameter[string]("status", "Lists only this status: "+strings.Join(runStatuses, ", ")+"."),
			sourceParameter,
			openapi.NewQueryParameter[string]("schedule", "Lists only the runs of this schedule."),
		),
		responses: describeOK[client.Page]("One page of run records."),
	}, {
		pattern:    "POST /scorecards/:ref/cancel",
		rule:       access.Evaluate,
		handle:     h.handleCancelRun,
		summary:    "Cancel a run",
		parameters: []openapi.Parameter{refParameter},
		responses:  describeOK[client.Record]("The run's record."),
	}, {
		pattern:    "POST /scorecards/:ref/resume",
		rule:       access.Evaluate,
		handle:     h.handleResumeRun,
		summary:    "Resume a failed or cancelled run",
		parameters: []openapi.Parameter{refParameter},
		body:       openapi.NewJSONBody[client.ResumeRequest]().AsOptional(),
		responses:  describeOK[client.Record]("The run's record."),
	}, {
		pattern:    "POST /scorecards/:ref/rescore",
		rule:       access.Evaluate,
		handle:     h.handleRescoreRun,
		summary:    "Judge the answers of a run again, as a new revision",
		parameters: []openapi.Parameter{refParameter, draftParameter},
		body:       openapi.NewJSONBody[rescoreRequest]().AsOptional(),
		responses:  []openapi.Response{runQueuedResponse},
	}, {
		pattern:    "POST /scorecards/:ref/verify-manifest",
		rule:       access.ReadEvaluations,
		handle:     h.handleVerifyManifest,
		summary:    "Compare a manifest's digests with those of the current definitions",
		parameters: []openapi.Parameter{refParameter},
		responses:  describeOK[client.Verification]("One check for each member of the manifest."),
	}}
}

// newSubmitHandler returns the handler of a route whose body is the input of parse.
func (h runHandler) newSubmitHandler(parse func([]byte) (pipelines.Request, error)) func(*request) error {
	return func(r *request) error {
		options := r.parsePushOptions()
		return r.processLargeBody(h.limiter, documents.MaxDocumentBytes, func(body []byte) error {
			submitted, err := parse(body)
			if err != nil {
				return err
			}
			return r.writeQueuedRun(h.queue.SubmitRun(r.Context(), r.getCaller(), submitted, options))
		})
	}
}

func (h runHandler) handleListRuns(r *request) error {
	paging := r.parsePaging()
	filter := store.RunFilter{
		Status:   r.query.Get("status"),
		Source:   r.query.Get("source"),
		Schedule: r.query.Get("schedule"),
	}
	validation.CheckEnum(&r.problems, "status", filter.Status, runStatuses)
	if err := r.problems.Err(); err != nil {
		return err
	}
	return r.writeResult(h.runs.ListRecords(r.Context(), r.getCaller(), filter, paging))
}

func (h runHandler) handleCancelRun(r *request) error {
	ref, err := r.parsePathRef(store.Scorecards)
	if err != nil {
		return err
	}
	if err := h.queue.CancelRun(r.Context(), r.getCaller(), ref); err != nil {
		return err
	}
	return r.writeResult(h.runs.GetRecord(r.Context(), r.getCaller(), ref))
}

func (h runHandler) handleResumeRun(r *request) error {
	var body client.ResumeRequest
	if err := r.readOptionalJSON(&body); err != nil {
		return err
	}
	if body.MaxUSD != nil && (*body.MaxUSD < 0 || *body.MaxUSD > pipelines.MaxUSD) {
		r.problems.Add("maxUsd", "must be from 0 to %d", pipelines.MaxUSD)
	}
	ref, err := r.parsePathRef(store.Scorecards)
	if err != nil {
		return err
	}

	if err := h.queue.ResumeRun(r.Context(), r.getCaller(), ref, body.MaxUSD); err != nil {
		return err
	}
	return r.writeResult(h.runs.GetRecord(r.Context(), r.getCaller(), ref))
}

func (h runHandler) handleRescoreRun(r *request) error {
	draft := r.parseBool("draft")
	var changes runs.RescoreRequest
	if err := r.readOptionalJSON(&changes); err != nil {
		return err
	}
	ref, err := r.parsePathRef(store.Scorecards)
	if err != nil {
		return err
	}
	return r.writeQueuedRun(h.queue.SubmitRescore(r.Context(), r.getCaller(), ref, changes, draft))
}

func (h runHandler) handleVerifyManifest(r *request) error {
	ref, err := r.parsePathRef(store.Scorecards)
	if err != nil {
		return err
	}
	return r.writeResult(h.runs.VerifyManifest(r.Context(), ref))
}

// writeQueuedRun returns err, or responds with 202 and the run's id.
func (r *request) writeQueuedRun(id string, err error) error {
	if err != nil {
		return err
	}
	r.gin.Header("Location", "/scorecards/"+id+"/record")
	r.gin.PureJSON(http.StatusAccepted, client.SubmitResponse{ScorecardID: id})
	return nil
}
