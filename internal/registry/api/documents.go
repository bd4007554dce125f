package api

import (
	"net/http"
	"strings"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/scorecard"
)

// documentHandler serves the routes that read one kind of document.
type documentHandler struct {
	kind      store.Kind
	documents *documents.Reader
	runs      *runs.Reader
}

func (h documentHandler) listRoutes() []route {
	path := "/" + string(h.kind)
	readParameters := []openapi.Parameter{refParameter, ifNoneMatchParameter}
	documentResponse := describeResponse[candidates.Candidates](http.StatusOK, "The document, with an ETag.")
	if h.kind == store.Scorecards {
		readParameters = append(readParameters, openapi.NewQueryParameter[bool]("cases", "If true, the response includes the scorecard's cases."))
		documentResponse.Body = openapi.NewJSONBody[scorecard.Scorecard]()
	}

	return []route{{
		pattern: "GET " + path,
		rule:    access.ReadRegistry,
		handle:  h.handleListDocuments,
		summary: "List versions, newest first",
		parameters: appendPagingParameters(
			sourceParameter,
			openapi.NewQueryParameter[bool]("drafts", "Lists drafts instead of versions."),
			openapi.NewQueryParameter[bool]("newest", "Lists only the newest version of each source, sorted by source."),
		),
		responses: describeOK[client.Page]("One page of document records."),
	}, {
		pattern:    "GET " + path + "/:ref",
		rule:       access.ReadRegistry,
		handle:     h.handleGetDocument,
		summary:    "Read a document",
		parameters: readParameters,
		responses:  []openapi.Response{documentResponse, notModifiedResponse},
	}, {
		pattern:    "GET " + path + "/:ref/record",
		rule:       access.ReadRegistry,
		handle:     h.handleGetRecord,
		summary:    "Read the metadata of a document",
		parameters: []openapi.Parameter{refParameter},
		responses: describeOK[client.Record]("The record. A draft has no version. status is one of " +
			strings.Join(runStatuses, ", ") + "."),
	}}
}

func (h documentHandler) handleListDocuments(r *request) error {
	filter := store.DocumentFilter{
		Scope:  r.getScope(h.kind),
		Source: r.query.Get("source"),
		Drafts: r.parseBool("drafts"),
		Newest: r.parseBool("newest"),
		Paging: r.parsePaging(),
	}
	if filter.Drafts && filter.Newest {
		r.problems.Add("newest", "cannot be combined with drafts, because a draft has no version")
	}
	if err := r.problems.Err(); err != nil {
		return err
	}
	return r.writeResult(h.documents.ListRecords(r.Context(), filter))
}

func (h documentHandler) handleGetDocument(r *request) error {
	includeCases := r.parseBool("cases")
	ref, err := r.parsePathRef(h.kind)
	if err != nil {
		return err
	}
	record, err := h.documents.ResolveRef(ref)
	if err != nil {
		return err
	}

	etag := `"` + record.ID + `"`
	if includeCases {
		etag = `"` + record.ID + `+cases"`
	}
	if r.matchesETag(etag) {
		r.writeNotModified(etag)
		return nil
	}

	body := make(documents.Buffers, 1)
	if includeCases {
		body, err = h.documents.ReadWithCases(r.Context(), record)
	} else {
		body[0], err = h.documents.ReadBody(record)
	}
	if err != nil {
		return err
	}
	r.writeRawJSON(etag, body)
	return nil
}

func (h documentHandler) handleGetRecord(r *request) error {
	ref, err := r.parsePathRef(h.kind)
	if err != nil {
		return err
	}
	return r.writeResult(h.runs.GetRecord(r.Context(), r.getCaller(), ref))
}
