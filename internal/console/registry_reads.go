package console

import (
	"context"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/scorecard"
)

// listScorecards returns the page that the parameter cursor selects.
func (r *pageRequest) listScorecards(options client.ListOptions) (paginated[client.Record], error) {
	options.Cursor = r.GetParam("cursor")
	list, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.Page, error) {
		return registry.ListScorecards(ctx, options)
	})
	return wrapCursorPage(r, list.Items, list.Next), err
}

func (r *pageRequest) getRecord(ref string) (client.Record, error) {
	if ref == "" {
		return client.Record{}, newBadRequestError("the URL has no scorecard ref or id parameter")
	}
	return callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.Record, error) {
		return registry.GetRecord(ctx, ref)
	})
}

func (r *pageRequest) getScorecard(ref string, withCases bool) (*scorecard.Scorecard, error) {
	return callRegistry(r, func(ctx context.Context, registry *client.Registry) (*scorecard.Scorecard, error) {
		return registry.GetScorecard(ctx, ref, withCases)
	})
}

func (r *pageRequest) listTrials(ref string, filter client.TrialFilter) (paginated[client.Trial], error) {
	filter.Limit = pageSize
	list, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.List[client.Trial], error) {
		return registry.ListTrials(ctx, ref, filter)
	})
	return wrapCursorPage(r, list.Items, list.Next), err
}
