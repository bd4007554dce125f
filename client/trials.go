package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/scorecard"
)

// Trial is one attempt at one case, with its stored answer.
type Trial struct {
	// Model is set in a CandidatesRun.
	Model    string          `json:"model,omitempty"`
	Case     string          `json:"case"`
	Trial    int             `json:"trial"`
	Input    json.RawMessage `json:"input,omitempty"`
	Expected json.RawMessage `json:"expected,omitempty"`
	// Answer is nil if there is none.
	Answer  *string           `json:"answer,omitempty"`
	Grades  []Grade           `json:"grades,omitempty"`
	Verdict scorecard.Verdict `json:"verdict,omitempty"`
	// Error is why the trial is unmeasured.
	Error      string  `json:"error,omitempty"`
	TraceID    string  `json:"traceId,omitempty"`
	CostUSD    float64 `json:"costUsd,omitempty"`
	DurationMs int64   `json:"ms,omitempty"`
}

// Grade is one judge's result for an answer.
type Grade struct {
	Judge   string            `json:"judge"`
	Score   float64           `json:"score"`
	Verdict scorecard.Verdict `json:"verdict,omitempty"`
	Reason  string            `json:"reason,omitempty"`
}

// TrialFilter selects a page of a run's trials. Empty Verdicts match every verdict.
type TrialFilter struct {
	Verdicts []string
	Case     string
	Limit    int
	Cursor   string
}

// ListTrials returns a page of a run's trials, also while it runs, in order of completion.
func (r *Registry) ListTrials(ctx context.Context, ref string, filter TrialFilter) (List[Trial], error) {
	query := encodeNonEmptyParameters(map[string]string{
		"verdict": strings.Join(filter.Verdicts, ","), "case": filter.Case, "cursor": filter.Cursor,
	})
	if filter.Limit != 0 {
		query.Set("limit", strconv.Itoa(filter.Limit))
	}
	return callJSON[List[Trial]](ctx, r.service, request{method: http.MethodGet, path: buildScorecardPath(ref, "trials"), query: query})
}

// DeleteTrials deletes the answers and grades of a run and of its rescores. Their scorecards stay.
// Without force, it fails for a run that a label, a decision or a claim references.
func (r *Registry) DeleteTrials(ctx context.Context, ref string, force bool) (Record, error) {
	query := url.Values{"force": {strconv.FormatBool(force)}}
	return callJSON[Record](ctx, r.service, request{method: http.MethodDelete, path: buildScorecardPath(ref, "trials"), query: query})
}
