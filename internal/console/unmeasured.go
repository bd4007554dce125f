package console

import (
	"cmp"
	"context"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/scorecard"
)

const maxCandidateSources = 1000

type unmeasuredView struct {
	// Routers holds the newest candidates document of each source.
	Routers []client.Record
	// Source is the selected source.
	Source  string
	Missing client.MissingModels
	Models  paginated[candidates.Model]
}

func loadUnmeasuredPage(r *pageRequest) (any, error) {
	list, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.Page, error) {
		return registry.ListCandidates(ctx, client.ListOptions{Newest: true, Limit: maxCandidateSources})
	})
	view := &unmeasuredView{Routers: list.Items}
	if err != nil || len(list.Items) == 0 {
		return view, err
	}

	view.Source = cmp.Or(r.GetParam("source"), list.Items[0].Source)
	query := scorecard.Query{
		Task:     r.getTrimmedParam("task"),
		Metric:   r.getTrimmedParam("metric"),
		Language: r.getTrimmedParam("language"),
		Slice:    r.getTrimmedParam("slice"),
	}
	view.Missing, err = callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.MissingModels, error) {
		return registry.ListMissingModels(ctx, view.Source, query, nil)
	})
	view.Models = paginate(r, "page", view.Missing.Models)
	return view, err
}
