package api

import (
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/claims"
)

// claimHandler serves claims.
type claimHandler struct {
	claims *claims.Service
}

func (h claimHandler) listRoutes() []route {
	shared := itemHandler[client.Claim]{h.claims.Repository}
	return []route{{
		pattern:    "GET /claims",
		rule:       access.ReadRegistry,
		handle:     shared.handleListItems,
		summary:    "List claims, sorted by id",
		parameters: appendPagingParameters(),
		responses:  describeOK[client.List[client.Claim]]("One page of claims."),
	}, {
		pattern:   "PUT /claims/:id",
		rule:      access.Evaluate,
		handle:    h.handlePutClaim,
		summary:   "Create a claim, or replace its baseline scorecard",
		body:      openapi.NewJSONBody[client.ClaimSpec](),
		responses: describeUpsert[client.Claim](),
	}, {
		pattern: "GET /claims/:id",
		rule:    access.ReadRegistry,
		handle:  shared.handleGetItem,
		summary: "Read a claim",
		responses: describeOK[client.Claim](
			"The claim. `status` is `holding` or `regressed`. Each delivery's `status` is `pending`, `delivered` or `abandoned`."),
	}, {
		pattern:   "DELETE /claims/:id",
		rule:      access.Evaluate,
		handle:    shared.handleDeleteItem,
		summary:   "Delete a claim",
		responses: itemDeletedResponses,
	}}
}

func (h claimHandler) handlePutClaim(r *request) error {
	var spec client.ClaimSpec
	if err := r.readJSON(maxRequestBytes, &spec); err != nil {
		return err
	}
	return r.writeUpsertResult(h.claims.PutClaim(r.Context(), r.getCaller(), r.parsePathValue("id"), spec))
}
