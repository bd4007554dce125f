package api

import (
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/views"
)

// maxViewBytes limits the body of PUT /views/{id}.
const maxViewBytes = 16 << 10

// viewHandler serves views.
type viewHandler struct {
	views *views.Service
}

func (h viewHandler) listRoutes() []route {
	shared := itemHandler[client.View]{h.views.Repository}
	return []route{{
		pattern:    "GET /views",
		rule:       access.ReadRegistry,
		handle:     shared.handleListItems,
		summary:    "List views, sorted by id",
		parameters: appendPagingParameters(),
		responses:  describeOK[client.List[client.View]]("One page of views."),
	}, {
		pattern:     "PUT /views/:id",
		rule:        access.Evaluate,
		handle:      h.handlePutView,
		summary:     "Create or replace a view",
		description: "`groupBy` accepts any of the dimensions source, version, model, task, metric, language, slice and day.",
		body:        openapi.NewJSONBody[client.ViewSpec](),
		responses:   describeUpsert[client.View](),
	}, {
		pattern:   "GET /views/:id",
		rule:      access.ReadRegistry,
		handle:    h.handleRunView,
		summary:   "Run a view",
		responses: describeOK[client.ViewResult]("The view and its current rows."),
	}, {
		pattern:   "DELETE /views/:id",
		rule:      access.Evaluate,
		handle:    shared.handleDeleteItem,
		summary:   "Delete a view",
		responses: itemDeletedResponses,
	}}
}

func (h viewHandler) handlePutView(r *request) error {
	var spec client.ViewSpec
	if err := r.readJSON(maxViewBytes, &spec); err != nil {
		return err
	}
	return r.writeUpsertResult(h.views.PutView(r.Context(), r.getCaller(), r.parsePathValue("id"), spec))
}

func (h viewHandler) handleRunView(r *request) error {
	return r.writeResult(h.views.RunView(r.Context(), r.tenant, r.parsePathValue("id")))
}
