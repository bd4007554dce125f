package input

import (
	"context"
	"net/http"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/scorecard"
)

// FetchDocument downloads the document that ref identifies. With KindAny, a scorecard takes precedence.
func (l *Loader) FetchDocument(ctx context.Context, ref string, options Options) (Document, error) {
	if options.Kind == KindCandidates {
		return l.fetchCandidates(ctx, ref)
	}

	doc, err := l.fetchScorecard(ctx, ref, options.IncludeCases)
	if options.Kind == KindAny && cmdutil.GetHTTPStatus(err) == http.StatusNotFound {
		fallback, fallbackErr := l.fetchCandidates(ctx, ref)
		if cmdutil.GetHTTPStatus(fallbackErr) != http.StatusNotFound {
			return fallback, fallbackErr
		}
	}
	return doc, err
}

func (l *Loader) fetchScorecard(ctx context.Context, ref string, includeCases bool) (Document, error) {
	record, err := l.app.FetchRecord(ctx, ref)
	if err != nil {
		return Document{}, err
	}

	// Fetching by ID keeps the content and the version number consistent if a push occurs between the two requests.
	card, err := l.app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (*scorecard.Scorecard, error) {
		return registry.GetScorecard(ctx, record.ID(), includeCases)
	})
	return Document{Name: record.Ref(), Version: record.Version, Scorecard: card}, err
}

func (l *Loader) fetchCandidates(ctx context.Context, ref string) (Document, error) {
	list, err := l.app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (*candidates.Candidates, error) {
		return registry.GetCandidates(ctx, ref)
	})
	return Document{Name: ref, Candidates: list}, err
}
