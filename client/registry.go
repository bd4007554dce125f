package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// Registry is a client of the registry. It is safe for concurrent use.
type Registry struct{ service }

// NewRegistry returns a client of the registry at baseURL.
func NewRegistry(baseURL string, options ...Option) *Registry {
	return &Registry{newService("registry", baseURL, options)}
}

// DocumentInfo identifies a document that the registry has stored.
type DocumentInfo struct {
	// One of the two ids is set.
	ScorecardID  string `json:"scorecardId,omitempty"`
	CandidatesID string `json:"candidatesId,omitempty"`
	Source       string `json:"source"`
	// Version is 0 for a draft.
	Version int    `json:"version,omitempty"`
	Digest  string `json:"digest"`
}

// ID returns ScorecardID or CandidatesID, whichever is set.
func (s DocumentInfo) ID() string { return s.ScorecardID + s.CandidatesID }

// Ref returns SOURCE@VERSION, or the id of a draft.
func (s DocumentInfo) Ref() string {
	if s.Version == 0 {
		return s.ID()
	}
	return fmt.Sprintf("%s@%d", s.Source, s.Version)
}

// UpdatesSubject is the NATS subject on which the registry publishes each new version and each move of a label.
const UpdatesSubject = "evalloop.updates"

// Update is a message on UpdatesSubject.
type Update struct {
	Tenant string `json:"tenant"`
	// Label is set if a label moved to the version, which is then not new.
	Label string `json:"label,omitempty"`
	DocumentInfo
}

// PushOptions controls how a document is added to its source.
type PushOptions struct {
	// Draft stores it without a version, so that no router follows it.
	Draft bool
	// Merge adds its scores to the source's newest version. Candidates cannot be merged.
	Merge bool
}

func (o PushOptions) buildQuery() url.Values {
	query := url.Values{}
	if o.Draft {
		query.Set("draft", "true")
	}
	if o.Merge {
		query.Set("merge", "true")
	}
	return query
}

// PushScorecard stores a scorecard. Pushing the newest version again has no effect.
func (r *Registry) PushScorecard(ctx context.Context, card *scorecard.Scorecard, options PushOptions) (DocumentInfo, error) {
	body, err := card.MarshalJSON()
	if err != nil {
		return DocumentInfo{}, err
	}
	return callJSON[DocumentInfo](ctx, r.service, request{method: http.MethodPost, path: "/scorecards", query: options.buildQuery(), body: body})
}

// PushCandidates stores a list of candidates. Pushing the newest version's models again has no effect.
func (r *Registry) PushCandidates(ctx context.Context, document *candidates.Candidates, options PushOptions) (DocumentInfo, error) {
	body, err := document.MarshalJSON()
	if err != nil {
		return DocumentInfo{}, err
	}
	return callJSON[DocumentInfo](ctx, r.service, request{method: http.MethodPost, path: "/candidates", query: options.buildQuery(), body: body})
}

// GetScorecard returns the scorecard that ref points to.
func (r *Registry) GetScorecard(ctx context.Context, ref string, withCases bool) (*scorecard.Scorecard, error) {
	get := request{method: http.MethodGet, path: "/scorecards/" + url.PathEscape(ref)}
	if withCases {
		get.query = url.Values{"cases": {"true"}}
	}
	return readDocument(ctx, r.service, get, scorecard.ParseText)
}

// GetCandidates returns the candidates that ref points to.
func (r *Registry) GetCandidates(ctx context.Context, ref string) (*candidates.Candidates, error) {
	get := request{method: http.MethodGet, path: buildItemPath("candidates", ref)}
	return readDocument(ctx, r.service, get, candidates.ParseText)
}

// readDocument sends r and decodes the response body with parse. It bypasses encoding/json, which would scan a large
// document twice before parse does.
func readDocument[T any](ctx context.Context, s service, r request, parse func(string, time.Time) (*T, error)) (*T, error) {
	response, err := s.sendRequest(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	const maxPreallocatedBytes = 256 << 20
	body, err := schema.ReadText(response.Body, int(min(max(0, response.ContentLength), maxPreallocatedBytes)))
	if err != nil {
		return nil, fmt.Errorf("reading the %s's response: %w", s.name, err)
	}
	return parse(body, time.Now())
}
