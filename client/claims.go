package client

import (
	"context"
	"net/http"
	"time"
)

// ClaimSpec is the body of PUT /claims/{id}: this scorecard proves that these cases work.
type ClaimSpec struct {
	// Scorecard is a ref.
	Scorecard string   `json:"scorecard"`
	Cases     []string `json:"cases"`
	// Model selects the model if the scorecard has several.
	Model string `json:"model,omitempty"`
	Title string `json:"title,omitempty"`
	// Issue is an http or https link, which the registry never calls.
	Issue string `json:"issue,omitempty"`
	// Source is the source whose later versions are checked. It defaults to the scorecard's source.
	Source string `json:"source,omitempty"`
	// Webhooks are names in the registry's config; by default, all of them.
	Webhooks []string `json:"webhooks,omitempty"`
}

// A claim's statuses.
const (
	ClaimHolding   = "holding"
	ClaimRegressed = "regressed"
)

// Claim is a stored claim.
type Claim struct {
	ID string `json:"id"`
	ClaimSpec
	Status string `json:"status" jsonschema:"enum=holding,enum=regressed"`
	// Baseline is the version that Scorecard resolved to when the claim was created.
	Baseline  DocumentInfo `json:"proof"`
	ClaimedAt time.Time    `json:"claimedAt"`
	// CheckedVersion is the source's last version that was checked. Note is set if that check was inconclusive.
	CheckedVersion int    `json:"checkedVersion"`
	Note           string `json:"note,omitempty"`
	// Regressions are ordered oldest first, and are kept when the baseline is replaced.
	Regressions []Regression `json:"regressions,omitempty"`
}

// Regression is a version in which claimed cases failed.
type Regression struct {
	Scorecard  DocumentInfo `json:"scorecard"`
	Cases      []string     `json:"cases"`
	Reason     string       `json:"reason"`
	At         time.Time    `json:"at"`
	Deliveries []Delivery   `json:"deliveries,omitempty"`
}

// Delivery is the state of one webhook call.
type Delivery struct {
	ID      string `json:"id"`
	Webhook string `json:"webhook"`
	// Status is "pending", "delivered" or "abandoned".
	Status   string `json:"status" jsonschema:"enum=pending,enum=delivered,enum=abandoned"`
	Attempts int    `json:"attempts"`
	Error    string `json:"error,omitempty"`
}

// ClaimEvent is the body of a webhook's call.
type ClaimEvent struct {
	// Event is "claim.regressed", and Text says the same in a sentence.
	Event  string `json:"event"`
	Text   string `json:"text"`
	Tenant string `json:"tenant"`
	Claim  Claim  `json:"claim"`
}

// PutClaim creates a claim, or replaces the baseline of the claim with that id.
func (r *Registry) PutClaim(ctx context.Context, id string, spec ClaimSpec) (Claim, error) {
	return callWithBody[Claim](ctx, r.service, http.MethodPut, buildItemPath("claims", id), spec)
}

// GetClaim returns the claim with the given id.
func (r *Registry) GetClaim(ctx context.Context, id string) (Claim, error) {
	return callJSON[Claim](ctx, r.service, request{method: http.MethodGet, path: buildItemPath("claims", id)})
}

// ListClaims returns a page of claims, by id.
func (r *Registry) ListClaims(ctx context.Context, cursor string) (List[Claim], error) {
	return getPage[Claim](ctx, r.service, "/claims", cursor)
}
