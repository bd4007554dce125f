package api

import (
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/labels"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// gateHandler serves comparisons, gates and stored decisions.
type gateHandler struct {
	gate      *labels.Gate
	documents *documents.Reader
}

func (h gateHandler) listRoutes() []route {
	diffParameters := []openapi.Parameter{
		openapi.NewQueryParameter[string]("baseline", "A ref.").AsRequired(),
		openapi.NewQueryParameter[string]("candidate", "A ref.").AsRequired(),
	}
	return []route{{
		pattern:     "GET /scorecards/diff",
		rule:        access.ReadRegistry,
		handle:      h.handleDiffScorecards,
		summary:     "Compare two scorecards",
		description: "Returns the result of a gate with the default policy, and stores no decision.",
		parameters:  diffParameters,
		responses:   describeOK[diff.Comparison]("The scores and cases that changed."),
	}, {
		pattern:    "GET /candidates/diff",
		rule:       access.ReadRegistry,
		handle:     h.handleDiffCandidates,
		summary:    "Compare two candidates documents",
		parameters: diffParameters,
		responses:  describeOK[diff.CandidateChanges]("The models that were added or removed, or whose roles changed."),
	}, {
		pattern: "POST /scorecards/gate",
		rule:    access.Evaluate,
		handle:  h.handleRunGate,
		summary: "Gate a candidate against a baseline and its history, and store the decision",
		description: "`trialsToDecide` is set if random variation may explain the newly failing cases. It is the number of " +
			"trials per side that would decide the verdict.",
		body:      openapi.NewJSONBody[client.GateRequest](),
		responses: describeOK[client.GateResult]("The gate result. The status is 200 for every verdict."),
	}, {
		pattern:    "GET /scorecards/:ref/history",
		rule:       access.ReadRegistry,
		handle:     h.handleListHistory,
		summary:    "List the earlier versions that a gate uses as this baseline's history",
		parameters: []openapi.Parameter{refParameter},
		responses:  describeOK[client.Page]("The versions, newest first."),
	}, {
		pattern: "GET /decisions/:id",
		rule:    access.ReadRegistry,
		handle:  h.handleGetDecision,
		summary: "Read the result of an earlier gate",
		responses: describeOK[client.GateResult]("The result as it was stored. decision.history has the ids of the " +
			"earlier versions that the gate used, and decision.label is set if it ran for a promotion."),
	}}
}

func (h gateHandler) handleDiffScorecards(r *request) error {
	baseline, candidate, err := parseDiffRefs(r, store.Scorecards)
	if err != nil {
		return err
	}
	return r.writeResult(h.gate.CompareScorecards(r.Context(), baseline, candidate))
}

func (h gateHandler) handleDiffCandidates(r *request) error {
	baseline, candidate, err := parseDiffRefs(r, store.Candidates)
	if err != nil {
		return err
	}
	return r.writeResult(h.documents.CompareCandidates(baseline, candidate))
}

func parseDiffRefs(r *request, kind store.Kind) (baseline, candidate store.Ref, err error) {
	baseline = documents.ParseRefField(&r.problems, "baseline", r.getScope(kind), r.query.Get("baseline"))
	candidate = documents.ParseRefField(&r.problems, "candidate", r.getScope(kind), r.query.Get("candidate"))
	return baseline, candidate, r.problems.Err()
}

func (h gateHandler) handleRunGate(r *request) error {
	var body client.GateRequest
	if err := r.readJSON(maxRequestBytes, &body); err != nil {
		return err
	}
	return r.writeResult(h.gate.RunGate(r.Context(), r.getCaller(), body))
}

func (h gateHandler) handleListHistory(r *request) error {
	ref, err := r.parsePathRef(store.Scorecards)
	if err != nil {
		return err
	}
	return r.writeResult(h.gate.ListHistory(r.Context(), ref))
}

func (h gateHandler) handleGetDecision(r *request) error {
	id := r.parsePathValue("id")
	body, err := h.gate.ReadDecision(r.Context(), r.tenant, id)
	if err != nil {
		return err
	}
	r.writeRawJSON(`"`+id+`"`, body)
	return nil
}
