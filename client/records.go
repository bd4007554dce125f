package client

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/evalloop/evalloop/schema"
)

// Record describes a stored document without its content, or the run that will produce one.
type Record struct {
	DocumentInfo
	Draft  bool   `json:"draft"`
	Status string `json:"status" jsonschema:"enum=queued,enum=running,enum=succeeded,enum=failed,enum=cancelled"`
	// GeneratedAt is the document's own date, and CreatedAt is when the registry stored it.
	GeneratedAt schema.Date `json:"generatedAt,omitzero"`
	CreatedAt   time.Time   `json:"createdAt,omitzero"`
	// Scores and Cases count a scorecard's rows, and Models those of candidates.
	Scores int `json:"scores,omitempty"`
	Cases  int `json:"cases,omitempty"`
	Models int `json:"models,omitempty"`
	// Labels currently point to the document. Decisions had it as baseline or candidate, newest first. List responses omit both.
	Labels    []string   `json:"labels,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`
	Run
}

// GetRecord describes the scorecard that ref points to.
func (r *Registry) GetRecord(ctx context.Context, ref string) (Record, error) {
	return callJSON[Record](ctx, r.service, request{method: http.MethodGet, path: buildScorecardPath(ref, "record")})
}

// MaxPageSize is the maximum limit of a list request.
const MaxPageSize = 1000

// ListOptions selects a page. The zero value is the first page of all versions, newest first.
type ListOptions struct {
	Source string
	// Drafts lists drafts instead of versions.
	Drafts bool
	// Newest lists only the newest version of each source, by the source's name.
	Newest bool
	// Limit is the page's size; 0 is the registry's default.
	Limit int
	// Cursor is the previous page's Next.
	Cursor string
}

// Page is part of a list of documents or runs.
type Page = List[Record]

// ListScorecards returns one page of scorecards.
func (r *Registry) ListScorecards(ctx context.Context, options ListOptions) (Page, error) {
	return r.listDocuments(ctx, "/scorecards", options)
}

// ListCandidates returns one page of candidates.
func (r *Registry) ListCandidates(ctx context.Context, options ListOptions) (Page, error) {
	return r.listDocuments(ctx, "/candidates", options)
}

func (r *Registry) listDocuments(ctx context.Context, path string, options ListOptions) (Page, error) {
	query := encodeNonEmptyParameters(map[string]string{"source": options.Source, "cursor": options.Cursor})
	if options.Drafts {
		query.Set("drafts", "true")
	}
	if options.Newest {
		query.Set("newest", "true")
	}
	if options.Limit != 0 {
		query.Set("limit", strconv.Itoa(options.Limit))
	}
	return callJSON[Page](ctx, r.service, request{method: http.MethodGet, path: path, query: query})
}
