package labels

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/schema"
)

// maxListedDecisions limits the decisions in one record.
const maxListedDecisions = 100

// pendingDecision is the result of a gate that is not stored yet, as an API value and as a database row.
type pendingDecision struct {
	result client.GateResult
	row    store.Decision
}

// newPendingDecision builds a decision with a new id from the gate result e. label is empty unless the gate ran for a
// promotion.
func newPendingDecision(e evaluation, label string, now time.Time) (pendingDecision, error) {
	summary := client.Decision{
		ID:        store.NewRandomID("dc_"),
		Verdict:   e.Verdict,
		Passed:    !e.IsBlocking(),
		Candidate: documents.NewInfo(e.candidate),
		Label:     label,
		DecidedAt: store.TruncateTime(now),
	}
	if e.baseline != nil {
		summary.Baseline = new(documents.NewInfo(e.baseline))
	}
	for _, record := range e.history {
		summary.History = append(summary.History, record.ID)
	}

	summaryJSON, err := json.Marshal(summary)
	if err != nil {
		return pendingDecision{}, err
	}
	comparisonJSON, err := schema.Marshal(e.Comparison)
	if err != nil {
		return pendingDecision{}, err
	}
	return pendingDecision{
		result: client.GateResult{Comparison: e.Comparison, Decision: summary},
		row: store.Decision{
			ID:         summary.ID,
			Verdict:    string(summary.Verdict),
			Summary:    summaryJSON,
			Comparison: store.Compress(comparisonJSON),
			Baseline:   e.baseline,
			Candidate:  e.candidate,
			History:    e.history,
		},
	}, nil
}

// ReadDecision returns the JSON of a client.GateResult, assembled from the stored bytes without parsing them.
func (g *Gate) ReadDecision(ctx context.Context, tenant, id string) (documents.Buffers, error) {
	summary, comparison, err := g.DB.ReadDecision(ctx, tenant, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errdefs.New(errdefs.NotFound, "decision %.80q not found in tenant %q", id, tenant)
	}
	if err != nil {
		return nil, err
	}
	return documents.AppendMember(comparison, "decision", summary), nil
}

// ListDecisions returns the most recent decisions in which record was the baseline or the candidate, newest first.
func ListDecisions(ctx context.Context, db store.Reader, record store.Record) ([]client.Decision, error) {
	summaries, err := db.ListDecisionSummaries(ctx, record, maxListedDecisions)
	if err != nil {
		return nil, err
	}
	decisions := make([]client.Decision, len(summaries))
	for i, summary := range summaries {
		if err := json.Unmarshal(summary, &decisions[i]); err != nil {
			return nil, err
		}
	}
	return decisions, nil
}
