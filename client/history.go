package client

import (
	"context"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/evalloop/evalloop/scorecard"
)

// ListHistory lists, newest first, the earlier versions from which the registry's
// gate estimates the variance of the baseline at ref.
func (r *Registry) ListHistory(ctx context.Context, ref string) ([]Record, error) {
	page, err := callJSON[Page](ctx, r.service, request{method: http.MethodGet, path: buildScorecardPath(ref, "history")})
	return page.Items, err
}

// GetHistoryScorecards returns the scorecards that ListHistory lists, with their cases. It omits
// those in excludedRefs (SOURCE@VERSION), which should include the candidate.
func (r *Registry) GetHistoryScorecards(ctx context.Context, ref string, excludedRefs ...string) ([]*scorecard.Scorecard, error) {
	records, err := r.ListHistory(ctx, ref)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(record Record) bool { return slices.Contains(excludedRefs, record.Ref()) })
	history := make([]*scorecard.Scorecard, len(records))
	// Parsing is CPU-bound, and each download holds a whole document's text.
	const maxConcurrentDownloads = 2
	downloads, ctx := errgroup.WithContext(ctx)
	downloads.SetLimit(maxConcurrentDownloads)
	for i, record := range records {
		downloads.Go(func() (err error) {
			history[i], err = r.GetScorecard(ctx, record.ScorecardID, true)
			return err
		})
	}
	if err := downloads.Wait(); err != nil {
		return nil, err
	}
	return history, nil
}
