package client

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/scorecard"
)

// MissingModels lists the candidate models that have no score.
type MissingModels struct {
	// Candidates and Scorecards name the versions that were compared.
	Candidates DocumentInfo       `json:"candidates"`
	Scorecards []DocumentInfo     `json:"scorecards"`
	Models     []candidates.Model `json:"models"`
}

// ListMissingModels lists the models of the candidates at ref that have no score matching q.
// Empty fields of q match any value. scorecards holds refs, and defaults to
// the newest version of each source.
func (r *Registry) ListMissingModels(ctx context.Context, ref string, q scorecard.Query, scorecards []string) (MissingModels, error) {
	query := encodeNonEmptyParameters(map[string]string{
		"task": q.Task, "metric": q.Metric, "language": q.Language, "slice": q.Slice, "scorecards": strings.Join(scorecards, ","),
	})
	for name, number := range map[string]*int{"minN": q.MinN, "maxAgeDays": q.MaxAgeDays} {
		if number != nil {
			query.Set(name, strconv.Itoa(*number))
		}
	}
	path := buildItemPath("candidates", ref) + "/missing"
	return callJSON[MissingModels](ctx, r.service, request{method: http.MethodGet, path: path, query: query})
}
