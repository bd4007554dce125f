package console

import (
	"context"
	"slices"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/schema"
)

type diffView struct {
	// Suggestions holds the newest version of each source that has an earlier one. It is set if a ref is missing.
	Suggestions []client.Record
	Comparison  *comparisonView
}

func loadDiffPage(r *pageRequest) (any, error) {
	view := &diffView{}
	baselineRef := r.getTrimmedParam("baseline")
	candidateRef := r.getTrimmedParam("candidate")
	if baselineRef == "" || candidateRef == "" {
		newest, err := r.listScorecards(client.ListOptions{Newest: true, Limit: pageSize})
		view.Suggestions = slices.DeleteFunc(newest.Items, func(record client.Record) bool { return record.Version < 2 })
		return view, err
	}

	baseline, err := r.getRecord(baselineRef)
	if err != nil {
		return view, err
	}
	candidate, err := r.getRecord(candidateRef)
	if err != nil {
		return view, err
	}
	comparison, err := r.getComparison(baseline.ID(), candidate.ID())
	if err != nil {
		return view, err
	}

	view.Comparison, err = newComparisonView(r, &comparison.Comparison, candidate)
	return view, err
}

type cachedComparison struct{ diff.Comparison }

func (c *cachedComparison) countRows() int {
	count := len(c.Scores) + len(c.AddedScores) + len(c.MissingScores)
	for _, group := range listCaseChangeGroups(&c.Comparison) {
		count += len(group.changes)
	}
	return count
}

func (r *pageRequest) getComparison(baselineID, candidateID string) (*cachedComparison, error) {
	// The verdict depends on the baseline's history, which changes when a gate finds that an earlier version regressed.
	// So the history is part of the cache key.
	history, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) ([]client.Record, error) {
		return registry.ListHistory(ctx, baselineID)
	})
	if err != nil {
		return nil, err
	}
	key := baselineID + " " + candidateID
	for _, record := range history {
		key += " " + record.ID()
	}

	// trialCount is 0 because the registry loads the trials, and limits large comparisons itself.
	return getOrLoad(r, key, 0, func(r *pageRequest) (*cachedComparison, error) {
		comparison, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) (diff.Comparison, error) {
			return registry.DiffScorecards(ctx, baselineID, candidateID)
		})
		return &cachedComparison{comparison}, err
	})
}

type decisionView struct {
	Decision *client.Decision
	// Policy is the gate policy as JSON, or "" for the default policy.
	Policy     string
	Comparison *comparisonView
}

func loadDecisionPage(r *pageRequest) (any, error) {
	view := &decisionView{}
	id := r.GetParam("id")
	if id == "" {
		return view, newBadRequestError("query parameter id is required: the id of a gate decision")
	}
	result, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.GateResult, error) {
		return registry.GetDecision(ctx, id)
	})
	if err != nil {
		return view, err
	}

	policy, err := schema.Marshal(result.Policy)
	if err != nil {
		return view, err
	}
	view.Decision = &result.Decision
	if string(policy) != "{}" {
		view.Policy = string(policy)
	}

	candidate, err := r.getRecord(result.Decision.Candidate.ID())
	if err != nil {
		return view, err
	}
	view.Comparison, err = newComparisonView(r, &result.Comparison, candidate)
	return view, err
}
