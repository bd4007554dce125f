package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/evalloop/evalloop/diff"
)

// DiffScorecards compares the scorecards at two refs, cases included.
func (r *Registry) DiffScorecards(ctx context.Context, baseline, candidate string) (diff.Comparison, error) {
	return callJSON[diff.Comparison](ctx, r.service, newDiffRequest("/scorecards/diff", baseline, candidate))
}

// DiffCandidates compares the candidates at two refs.
func (r *Registry) DiffCandidates(ctx context.Context, baseline, candidate string) (diff.CandidateChanges, error) {
	return callJSON[diff.CandidateChanges](ctx, r.service, newDiffRequest("/candidates/diff", baseline, candidate))
}

func newDiffRequest(path, baseline, candidate string) request {
	return request{method: http.MethodGet, path: path, query: url.Values{"baseline": {baseline}, "candidate": {candidate}}}
}
