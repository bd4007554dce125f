package mlflow

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/schema"
)

// MaxTraces limits the traces in one pull.
const MaxTraces = 100_000

const (
	// pageSize is MLflow's maximum for max_results.
	pageSize         = 500
	fetchConcurrency = 8
)

// Pull returns the completed traces that started at or after since, oldest first. It implements trace.Source.
func (s Source) Pull(ctx context.Context, since time.Time) ([]trace.Trace, error) {
	infos, err := s.searchTraces(ctx, since)
	if err != nil {
		return nil, err
	}

	traces := make([]trace.Trace, len(infos))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchConcurrency)
	for i, info := range infos {
		group.Go(func() (err error) {
			traces[i], err = s.fetchTrace(ctx, info)
			return err
		})
	}
	return traces, group.Wait()
}

// searchTraces returns the TraceInfo of each completed trace that was not exported by a run.
func (s Source) searchTraces(ctx context.Context, since time.Time) ([]gjson.Result, error) {
	experimentID, err := s.resolveExperimentID(ctx)
	if err != nil {
		return nil, err
	}
	filter := fmt.Sprintf("timestamp_ms >= %d", max(since.UnixMilli(), 0))
	if s.Filter != "" {
		filter += " AND " + s.Filter
	}
	query := map[string]any{
		"locations":   []any{buildLocation(experimentID)},
		"filter":      filter,
		"max_results": pageSize,
		// In ascending order, a trace that arrives during the search does not shift the pages.
		"order_by": []string{"timestamp_ms ASC"},
	}

	var infos []gjson.Result
	for range MaxTraces / pageSize {
		page, _, err := s.callAPI(ctx, "3.0/mlflow/traces/search", query)
		if err != nil {
			return nil, err
		}
		for _, info := range page.Get("traces").Array() {
			if info.Get("state").Str != "IN_PROGRESS" && !info.Get("tags."+gjson.Escape(sourceTag)).Exists() {
				infos = append(infos, info)
			}
		}

		nextPageToken := page.Get("next_page_token").Str
		if nextPageToken == "" {
			return infos, nil
		}
		query["page_token"] = nextPageToken
	}
	return nil, fmt.Errorf(`search reached the limit of %d traces; restrict it with "since" or "filter"`, MaxTraces)
}

func (s Source) fetchTrace(ctx context.Context, info gjson.Result) (trace.Trace, error) {
	t := trace.Trace{
		ID:     info.Get("trace_id").Str,
		CaseID: info.Get("tags." + gjson.Escape(cmp.Or(s.CaseTag, defaultCaseTag))).Str,
	}
	for _, digest := range info.Get("assessments.#.metadata." + gjson.Escape(digestKey)).Array() {
		t.ScoreDigests = append(t.ScoreDigests, digest.Str)
	}

	root := rootSpan{
		inputs:  info.Get(`trace_metadata.mlflow\.traceInputs`).Str,
		outputs: info.Get(`trace_metadata.mlflow\.traceOutputs`).Str,
	}
	// Search results truncate both values at 250 characters, which makes them invalid JSON. Valid ones save a request.
	if schema.ValidateJSON(root.inputs) != nil || schema.ValidateJSON(root.outputs) != nil {
		var err error
		if root, err = s.fetchRootSpan(ctx, t.ID); err != nil {
			return t, err
		}
	}
	t.Inputs = root.listInputTexts()
	t.Events = []trace.Event{root.buildFinalEvent(s.AnswerPath)}
	return t, nil
}

func (s Source) fetchRootSpan(ctx context.Context, traceID string) (rootSpan, error) {
	body, status, err := s.callAPI(ctx, "3.0/mlflow/traces/get?allow_partial=true&trace_id="+url.QueryEscape(traceID), nil)
	switch {
	case err == nil:
		return parseRootSpan(body.Get("trace.spans")), nil
	case status == http.StatusNotFound || status == http.StatusBadRequest:
		// A deleted trace, or one whose spans are stored elsewhere, must not fail the whole pull.
		return rootSpan{errorMessage: err.Error()}, nil
	}
	return rootSpan{}, err
}
