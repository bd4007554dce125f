// Package labels gates scorecards against baselines, and moves labels and approves releases by the verdicts.
package labels

import (
	"context"
	"slices"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// maxHistoryTrials limits the total number of trials in the earlier versions that one gate reads.
const maxHistoryTrials = 1_000_000

// Gate compares stored scorecards and records decisions.
type Gate struct {
	DB        *store.Store
	Documents *documents.Reader
	Now       func() time.Time
}

// evaluation is a comparison and the versions that it used.
type evaluation struct {
	diff.Comparison
	// baseline is nil if there is none.
	baseline  *store.Record
	candidate *store.Record
	history   []store.Record
}

// CompareScorecards returns the result of a gate with the default policy, and stores no decision.
func (g *Gate) CompareScorecards(ctx context.Context, baselineRef, candidateRef store.Ref) (diff.Comparison, error) {
	records, err := g.Documents.ResolveRefs([]store.Ref{baselineRef, candidateRef})
	if err != nil {
		return diff.Comparison{}, err
	}
	result, err := g.evaluateCandidate(ctx, records[0], records[1], diff.Policy{})
	return result.Comparison, err
}

// RunGate evaluates request and stores the decision. A blocking verdict is not an error.
func (g *Gate) RunGate(ctx context.Context, caller auth.Caller, request client.GateRequest) (client.GateResult, error) {
	decision, err := g.evaluateRequest(ctx, caller, request)
	if err != nil {
		return client.GateResult{}, err
	}
	err = g.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.AddDecision(ctx, decision.row)
	})
	return decision.result, err
}

// ListHistory returns the earlier versions that a gate uses to estimate the variance of the baseline at ref.
func (g *Gate) ListHistory(ctx context.Context, ref store.Ref) (client.Page, error) {
	baseline, err := g.Documents.ResolveRef(ref)
	if err != nil {
		return client.Page{}, err
	}
	history, err := g.selectHistory(ctx, baseline)
	return documents.NewPage(history, ""), err
}

// evaluateRequest validates, authorizes and evaluates request. It stores nothing.
func (g *Gate) evaluateRequest(
	ctx context.Context, caller auth.Caller, request client.GateRequest,
) (pendingDecision, error) {
	var problems schema.Problems
	scope := store.NewScorecardScope(caller.Tenant)
	request.Policy.Validate("policy.", &problems)
	baselineRef := documents.ParseRefField(&problems, "baseline", scope, request.Baseline)
	candidateRef := documents.ParseRefField(&problems, "candidate", scope, request.Candidate)
	if err := problems.Err(); err != nil {
		return pendingDecision{}, err
	}

	baseline, err := g.resolveBaseline(baselineRef, request.Policy)
	if err != nil {
		return pendingDecision{}, err
	}
	candidate, err := g.Documents.ResolveRef(candidateRef)
	if err != nil {
		return pendingDecision{}, err
	}
	if err := caller.AuthorizeLabel(candidate.Source); err != nil {
		return pendingDecision{}, err
	}

	result, err := g.evaluateCandidate(ctx, baseline, candidate, request.Policy)
	if err != nil {
		return pendingDecision{}, err
	}
	return newPendingDecision(result, "", g.Now())
}

// resolveBaseline returns the baseline record at ref. It returns nil for a source or label without a version, if
// policy.AllowMissingBaseline is set. An unknown id or version number is always an error.
func (g *Gate) resolveBaseline(ref store.Ref, policy diff.Policy) (*store.Record, error) {
	baseline, err := g.Documents.ResolveRef(ref)
	if errdefs.HasKind(err, errdefs.NotFound) && policy.AllowMissingBaseline && ref.ID == "" && ref.Version == 0 {
		return nil, nil
	}
	return baseline, err
}

// evaluateCandidate runs diff.Gate with the history of baseline, which may be nil. It stores nothing.
func (g *Gate) evaluateCandidate(
	ctx context.Context, baseline, candidate *store.Record, policy diff.Policy,
) (evaluation, error) {
	history, err := g.selectHistory(ctx, baseline)
	if err != nil {
		return evaluation{}, err
	}
	// If the candidate were part of the history, its own failures would count as random variation.
	history = slices.DeleteFunc(history, func(earlier store.Record) bool { return earlier.Digest == candidate.Digest })
	records := []*store.Record{baseline, candidate}
	for _, earlier := range slices.Backward(history) {
		records = append(records, &earlier)
	}

	result := evaluation{baseline: baseline, candidate: candidate, history: history}
	err = g.Documents.UseScorecards(ctx, records, func(cards []*scorecard.Scorecard) (err error) {
		result.Comparison, err = diff.Gate(cards[0], cards[1], cards[2:], policy)
		return err
	})
	result.Candidate = documents.NewInfo(candidate).Ref()
	if baseline != nil {
		result.Baseline = documents.NewInfo(baseline).Ref()
	}
	return result, err
}

// selectHistory returns the versions before baseline, newest first, up to maxHistoryTrials.
func (g *Gate) selectHistory(ctx context.Context, baseline *store.Record) ([]store.Record, error) {
	if baseline == nil || baseline.CaseCount == 0 {
		return nil, nil
	}
	history, err := g.DB.ListEarlierVersions(ctx, *baseline, diff.MaxHistoryRuns)
	if err != nil {
		return nil, err
	}
	trialCount := 0
	for i, record := range history {
		trialCount += record.CaseCount
		if trialCount > maxHistoryTrials {
			return history[:i], nil
		}
	}
	return history, nil
}
