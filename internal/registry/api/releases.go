package api

import (
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/labels"
)

// releaseHandler serves releases.
type releaseHandler struct {
	releases *labels.Releases
}

type overrideRequest struct {
	Reason string `json:"reason"`
}

func (h releaseHandler) listRoutes() []route {
	shared := itemHandler[client.Release]{h.releases.Repository}
	return []route{{
		pattern:    "GET /releases",
		rule:       access.ReadRegistry,
		handle:     shared.handleListItems,
		summary:    "List releases, sorted by id",
		parameters: appendPagingParameters(),
		responses:  describeOK[client.List[client.Release]]("One page of releases."),
	}, {
		pattern:   "PUT /releases/:id",
		rule:      access.Evaluate,
		handle:    h.handlePutRelease,
		summary:   "Run the gates of a release",
		body:      openapi.NewJSONBody[client.ReleaseSpec](),
		responses: describeUpsert[client.Release](),
	}, {
		pattern:   "GET /releases/:id",
		rule:      access.ReadRegistry,
		handle:    shared.handleGetItem,
		summary:   "Read a release",
		responses: describeOK[client.Release]("The release. `status` is `passed`, `blocked` or `overridden`."),
	}, {
		pattern:   "POST /releases/:id/override",
		rule:      access.Evaluate,
		handle:    h.handleOverrideRelease,
		summary:   "Approve a blocked release",
		body:      openapi.NewJSONBody[overrideRequest](),
		responses: describeOK[client.Release]("The overridden release."),
	}}
}

func (h releaseHandler) handlePutRelease(r *request) error {
	var spec client.ReleaseSpec
	if err := r.readJSON(maxRequestBytes, &spec); err != nil {
		return err
	}
	return r.writeUpsertResult(h.releases.PutRelease(r.Context(), r.getCaller(), r.parsePathValue("id"), spec))
}

func (h releaseHandler) handleOverrideRelease(r *request) error {
	var body overrideRequest
	if err := r.readJSON(maxRequestBytes, &body); err != nil {
		return err
	}
	return r.writeResult(h.releases.OverrideRelease(r.Context(), r.getCaller(), r.parsePathValue("id"), body.Reason))
}
