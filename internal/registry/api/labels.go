package api

import (
	"cmp"
	"net/http"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/labels"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// labelHandler serves labels and their histories.
type labelHandler struct {
	labels   *labels.Reader
	promoter *labels.Promoter
}

func (h labelHandler) listRoutes() []route {
	labelParameter := openapi.NewPathParameter("label", "Must match `^[A-Za-z][A-Za-z0-9._-]{0,63}$`.")
	movePage := describeOK[client.List[client.Move]]("One page of label moves.")
	return []route{{
		pattern:    "GET /labels",
		rule:       access.ReadRegistry,
		handle:     h.handleListLabels,
		summary:    "List the last move of each label, sorted by name",
		parameters: appendPagingParameters(sourceParameter),
		responses:  movePage,
	}, {
		pattern:    "GET /labels/:source",
		rule:       access.ReadRegistry,
		handle:     h.handleListLabels,
		summary:    "List the labels of one source",
		parameters: appendPagingParameters(),
		responses:  movePage,
	}, {
		pattern: "PUT /labels/:source/:label",
		rule:    access.Evaluate,
		handle:  h.handleMoveLabel,
		summary: "Move a label, if the gate passes against the version that it points to",
		description: "The body requires exactly one of `version` (at least 1) and `ref`. `override` is the reason to move the " +
			"label even if the gate blocks. `rollback` returns the label to a version that it pointed to before, which is " +
			"otherwise rejected, and runs no gate. `reason` is stored in the label's history, and does not override the gate.",
		parameters: []openapi.Parameter{labelParameter},
		body:       openapi.NewJSONBody[client.PromoteRequest](),
		responses: []openapi.Response{
			describeResponse[client.Promotion](http.StatusOK, "The label points to the version."),
			{
				Status:      http.StatusConflict,
				Description: "The gate blocked the move, or `rollback` conflicts with the label's history.",
				Body:        openapi.MergeBodies(openapi.NewJSONBody[client.Promotion](), openapi.NewJSONBody[httpserver.ErrorResponse]()),
			},
		},
	}, {
		pattern:    "GET /labels/:source/:label",
		rule:       access.ReadRegistry,
		handle:     h.handleGetLabel,
		summary:    "Read the version that a label points to",
		parameters: []openapi.Parameter{labelParameter},
		responses:  describeOK[client.Move]("The label's last move."),
	}, {
		pattern:    "GET /labels/:source/:label/history",
		rule:       access.ReadRegistry,
		handle:     h.handleListMoves,
		summary:    "List the moves of a label, newest first",
		parameters: appendPagingParameters(labelParameter),
		responses:  movePage,
	}}
}

func parsePathLabel(r *request) store.Ref {
	label := store.Ref{
		Scope:  r.getScope(store.Scorecards),
		Source: r.parsePathValue("source"),
		Label:  r.parsePathValue("label"),
	}
	labels.ValidateRef(&r.problems, label)
	return label
}

func (h labelHandler) handleListLabels(r *request) error {
	source := cmp.Or(r.parsePathValue("source"), r.query.Get("source"))
	paging := r.parsePaging()
	if err := r.problems.Err(); err != nil {
		return err
	}
	return r.writeResult(h.labels.ListLabels(r.Context(), r.tenant, source, paging))
}

func (h labelHandler) handleGetLabel(r *request) error {
	label := parsePathLabel(r)
	if err := r.problems.Err(); err != nil {
		return err
	}
	return r.writeResult(h.labels.GetLastMove(r.Context(), label))
}

func (h labelHandler) handleListMoves(r *request) error {
	label := parsePathLabel(r)
	paging := r.parsePaging()
	if err := r.problems.Err(); err != nil {
		return err
	}
	return r.writeResult(h.labels.ListMoves(r.Context(), label, paging))
}

func (h labelHandler) handleMoveLabel(r *request) error {
	// PromoteVersion validates and authorizes label too. Authorizing here avoids reading a forbidden request's body.
	label := parsePathLabel(r)
	caller := r.getCaller()
	if err := caller.AuthorizeLabel(label.Source); err != nil {
		return err
	}
	var body client.PromoteRequest
	if err := r.readJSON(maxRequestBytes, &body); err != nil {
		return err
	}
	promotion, err := h.promoter.PromoteVersion(r.Context(), caller, label, body)
	if err != nil {
		return err
	}

	status := http.StatusOK
	response := client.Promotion{Moved: promotion.Moved, Move: promotion.Move, Gate: promotion.Gate}
	if promotion.BlockedReason != "" {
		status = http.StatusConflict
		response.Error = &client.Error{Status: status, Message: promotion.BlockedReason}
	}
	r.gin.PureJSON(status, response)
	return nil
}
