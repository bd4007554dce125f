package client

import (
	"context"
	"net/http"

	"github.com/evalloop/evalloop/scorecard"
)

// OrderRequest asks for lists to be ranked independently.
type OrderRequest struct {
	// Lists holds each list under a name of the caller's choice.
	Lists map[string][]scorecard.Model `json:"lists"`
	Query scorecard.Query              `json:"query"`
	// Scorecards holds refs. Without any, the newest version of each source is used.
	Scorecards []string `json:"scorecards,omitempty"`
}

// Order is the response to an OrderRequest.
type Order struct {
	Lists map[string]OrderedList `json:"lists"`
	// Scorecards names the versions that were used.
	Scorecards []DocumentInfo `json:"scorecards"`
}

// OrderedList is one list in its new order, as ids and with the reason for each rank.
type OrderedList struct {
	Models []string `json:"models"`
	scorecard.Ranking
}

// OrderLists ranks each of order.Lists by the registry's scorecards.
func (r *Registry) OrderLists(ctx context.Context, order OrderRequest) (Order, error) {
	return callWithBody[Order](ctx, r.service, http.MethodPost, "/order", order)
}
