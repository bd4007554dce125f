package console

import (
	"context"

	"github.com/evalloop/evalloop/client"
)

type labelsView struct {
	Source string
	// If Label is set, Moves is the history of that label. Otherwise Moves has the last move of each label.
	Label string
	Moves paginated[client.Move]
}

func loadLabelsPage(r *pageRequest) (any, error) {
	view := &labelsView{Source: r.GetParam("source"), Label: r.GetParam("label")}
	if view.Label != "" && view.Source == "" {
		return view, newBadRequestError("query parameter source is required when label is set")
	}

	moves, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.List[client.Move], error) {
		if view.Label != "" {
			return registry.ListLabelMoves(ctx, view.Source, view.Label, r.GetParam("cursor"))
		}
		return registry.ListLabels(ctx, view.Source, r.GetParam("cursor"))
	})
	view.Moves = wrapCursorPage(r, moves.Items, moves.Next)
	return view, err
}
