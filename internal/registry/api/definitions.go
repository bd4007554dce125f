package api

import (
	"fmt"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/definitions"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/dataset"
)

// definitionHandler serves one kind of definition: datasets, harnesses or judges.
type definitionHandler struct {
	collection  client.Collection
	kind        pipelines.Kind
	definitions *definitions.Service
	limiter     *documents.ParseLimiter
}

func (h definitionHandler) listRoutes() []route {
	path := "/" + string(h.collection)
	return []route{{
		pattern:    "GET " + path,
		rule:       access.ReadEvaluations,
		handle:     h.handleListDefinitions,
		summary:    fmt.Sprintf("List the versions of %s, newest first", h.collection),
		parameters: appendPagingParameters(openapi.NewQueryParameter[string]("id", "Lists only the versions of the definition with this id.")),
		responses:  describeOK[client.List[client.Definition]]("One page of definition versions."),
	}, {
		pattern:     "PUT " + path + "/:id/:version",
		rule:        access.Evaluate,
		handle:      h.handlePutDefinition,
		summary:     fmt.Sprintf("Store a %s", h.kind),
		description: "Versions are immutable: a request with different content for an existing version returns 409.",
		body:        openapi.NewJSONBody[map[string]any](),
		responses:   describeUpsert[client.Definition](),
	}, {
		pattern:    "GET " + path + "/:id/:version",
		rule:       access.ReadEvaluations,
		handle:     h.handleGetDefinition,
		summary:    fmt.Sprintf("Read a %s", h.kind),
		parameters: []openapi.Parameter{openapi.NewPathParameter("version", "A version, or `latest`.")},
		responses:  describeOK[map[string]any]("The content. The X-Evalloop-Version header has its version."),
	}}
}

func (h definitionHandler) parseKey(r *request) definitions.Key {
	return definitions.Key{Kind: h.kind, ID: r.parsePathValue("id"), Version: r.parsePathValue("version")}
}

func (h definitionHandler) handleListDefinitions(r *request) error {
	paging := r.parsePaging()
	if err := r.problems.Err(); err != nil {
		return err
	}
	return r.writeResult(h.definitions.ListDefinitions(r.Context(), r.tenant, h.kind, r.query.Get("id"), paging))
}

func (h definitionHandler) handlePutDefinition(r *request) error {
	key := h.parseKey(r)
	key.ValidateForWrite(&r.problems)
	maxBytes := int64(maxRequestBytes)
	if h.kind == pipelines.KindDataset {
		maxBytes = dataset.MaxBytes
	}
	return r.processLargeBody(h.limiter, maxBytes, func(body []byte) error {
		return r.writeUpsertResult(h.definitions.PutDefinition(r.Context(), r.getCaller(), key, body))
	})
}

func (h definitionHandler) handleGetDefinition(r *request) error {
	key := h.parseKey(r)
	key.Validate(&r.problems)
	if err := r.problems.Err(); err != nil {
		return err
	}
	content, version, err := h.definitions.ReadDefinition(r.Context(), r.tenant, key)
	if err != nil {
		return err
	}
	r.gin.Header("X-Evalloop-Version", version)
	r.writeRawJSON(`"`+documents.ComputeDigest(content)+`"`, documents.Buffers{content})
	return nil
}
