package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/evalloop/evalloop/diff"
)

// GateRequest is the body of POST /scorecards/gate. Both sides are refs.
type GateRequest struct {
	Baseline  string      `json:"baseline"`
	Candidate string      `json:"candidate"`
	Policy    diff.Policy `json:"policy,omitzero"`
}

// Decision is the stored outcome of a gate. The versions that it references are never deleted.
type Decision struct {
	ID      string       `json:"id"`
	Verdict diff.Verdict `json:"verdict"`
	// Passed is also true for an inconclusive verdict that the policy allowed.
	Passed bool `json:"passed"`
	// Baseline is nil if there was none.
	Baseline  *DocumentInfo `json:"baseline,omitempty"`
	Candidate DocumentInfo  `json:"candidate"`
	// History holds the ids of the earlier runs that the gate used.
	History []string `json:"history,omitempty"`
	// Label is set if the gate ran for a promotion.
	Label     string    `json:"label,omitempty"`
	DecidedAt time.Time `json:"decidedAt"`
}

// GateResult is a comparison, with the decision that the registry stored on it.
type GateResult struct {
	diff.Comparison
	Decision Decision `json:"decision"`
}

// RunGate judges a candidate against a baseline and the baseline's history. A
// blocking verdict is not an error: call the result's IsBlocking method.
func (r *Registry) RunGate(ctx context.Context, gate GateRequest) (GateResult, error) {
	return callWithBody[GateResult](ctx, r.service, http.MethodPost, "/scorecards/gate", gate)
}

// GetDecision returns the stored result of an earlier gate.
func (r *Registry) GetDecision(ctx context.Context, id string) (GateResult, error) {
	return callJSON[GateResult](ctx, r.service, request{method: http.MethodGet, path: "/decisions/" + url.PathEscape(id)})
}
