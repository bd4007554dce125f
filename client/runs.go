package client

import (
	"context"
	"net/http"
)

// SubmitResponse is the response to a request that starts a run.
type SubmitResponse struct {
	ScorecardID string `json:"scorecardId"`
}

// SubmitRun starts a run of a harness, or of the traces that the request holds.
func (r *Registry) SubmitRun(ctx context.Context, run []byte, options PushOptions) (SubmitResponse, error) {
	return callJSON[SubmitResponse](ctx, r.service, request{method: http.MethodPost, path: "/scorecards", query: options.buildQuery(), body: run})
}

// RunFilter selects a page of runs. Its zero value is the first page of all.
type RunFilter struct {
	Status, Source, Schedule, Cursor string
}

// ListRuns returns a page of runs, newest first. GetRecord returns a single run.
func (r *Registry) ListRuns(ctx context.Context, filter RunFilter) (Page, error) {
	query := encodeNonEmptyParameters(map[string]string{
		"status": filter.Status, "source": filter.Source, "schedule": filter.Schedule, "cursor": filter.Cursor,
	})
	return callJSON[Page](ctx, r.service, request{method: http.MethodGet, path: "/runs", query: query})
}

// CancelRun stops a run. Its completed trials are kept.
func (r *Registry) CancelRun(ctx context.Context, id string) (Record, error) {
	return callJSON[Record](ctx, r.service, request{method: http.MethodPost, path: buildScorecardPath(id, "cancel")})
}

// ResumeRequest is the body of POST /scorecards/{ref}/resume.
type ResumeRequest struct {
	// MaxUSD replaces the run's cap.
	MaxUSD *float64 `json:"maxUsd,omitempty"`
}

// ResumeRun continues a failed or cancelled run.
func (r *Registry) ResumeRun(ctx context.Context, id string, resume ResumeRequest) (Record, error) {
	return callWithBody[Record](ctx, r.service, http.MethodPost, buildScorecardPath(id, "resume"), resume)
}

// RescoreRun judges a run's stored answers again. changes may be empty, or hold "judges", "dataset" and "maxUsd".
func (r *Registry) RescoreRun(ctx context.Context, ref string, changes []byte) (SubmitResponse, error) {
	return callJSON[SubmitResponse](ctx, r.service, request{method: http.MethodPost, path: buildScorecardPath(ref, "rescore"), body: changes})
}
