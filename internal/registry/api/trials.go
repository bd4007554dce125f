package api

import (
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/scorecard"
)

var trialVerdicts = []string{string(scorecard.Pass), string(scorecard.Fail), string(scorecard.Unmeasured)}

// trialHandler serves the trials of runs.
type trialHandler struct {
	runs      *runs.Reader
	retention *runs.Retention
}

func (h trialHandler) listRoutes() []route {
	return []route{{
		pattern: "GET /scorecards/:ref/trials",
		rule:    access.ReadEvaluations,
		handle:  h.handleListTrials,
		summary: "List the trials of a run, with their answers",
		parameters: appendPagingParameters(
			refParameter,
			openapi.NewQueryParameter[string]("verdict", "Comma-separated verdicts to list: pass, fail or unmeasured."),
			openapi.NewQueryParameter[string]("case", "Lists only the trials of this case id."),
		),
		responses: describeOK[client.List[client.Trial]]("One page of trials."),
	}, {
		pattern: "DELETE /scorecards/:ref/trials",
		rule:    access.Evaluate,
		handle:  h.handleDeleteTrials,
		summary: "Delete the trials of a run and of its rescores",
		parameters: []openapi.Parameter{
			refParameter,
			openapi.NewQueryParameter[bool]("force", "Deletes the trials even if a label, decision or claim references the run."),
		},
		responses: describeOK[client.Record]("The run's record."),
	}}
}

func (h trialHandler) handleListTrials(r *request) error {
	filter := store.TrialFilter{Verdicts: r.parseList("verdict"), CaseID: r.query.Get("case")}
	paging := r.parsePaging()
	for _, verdict := range filter.Verdicts {
		validation.CheckEnum(&r.problems, "verdict", verdict, trialVerdicts)
	}
	ref, err := r.parsePathRef(store.Scorecards)
	if err != nil {
		return err
	}
	return r.writeResult(h.runs.ListTrials(r.Context(), ref, filter, paging))
}

func (h trialHandler) handleDeleteTrials(r *request) error {
	force := r.parseBool("force")
	ref, err := r.parsePathRef(store.Scorecards)
	if err != nil {
		return err
	}
	if err := h.retention.DeleteTrials(r.Context(), r.getCaller(), ref, force); err != nil {
		return err
	}
	return r.writeResult(h.runs.GetRecord(r.Context(), r.getCaller(), ref))
}
