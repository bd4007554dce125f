package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/scorecard"
)

// copyBatchSize is the number of reused trials stored per transaction.
const copyBatchSize = 1024

// measureSweep returns one scorecard for all the subjects that could be measured. It fails if there is none.
func (e *execution) measureSweep(ctx context.Context) (*scorecard.Scorecard, error) {
	var combined *scorecard.Scorecard
	var firstErr error
	var export client.ExportOutcome
	for i, subject := range e.job.Subjects {
		result, err := e.measureSubject(ctx, subject, func(progress client.Progress) {
			e.updateOutcome(i, func(outcome *client.ModelOutcome) {
				outcome.Progress = progress
				outcome.Error = ""
			})
		})
		if _, isSubjectError := errors.AsType[subjectError](err); isSubjectError {
			e.updateOutcome(i, func(outcome *client.ModelOutcome) { outcome.Error = err.Error() })
			firstErr = cmp.Or(firstErr, fmt.Errorf("no model could be scored; %s: %w", subject.Route, err))
			continue
		}
		if err != nil {
			return nil, err
		}

		if result.Export != nil {
			export.Exported += result.Export.Exported
			export.SinkError = cmp.Or(export.SinkError, result.Export.SinkError)
			e.lease.updateState(func(state *client.Run) { state.Export = new(export) })
		}
		combined = appendScorecard(combined, result.Scorecard)
	}
	if combined == nil {
		return nil, firstErr
	}

	e.job.Sweep.TagScores(combined)
	// The harness digest includes the model, so it differs between subjects.
	delete(combined.Manifest, scorecard.ManifestHarness)
	combined.Extra["origin"] = redactOrigin(e.lease.getRun().State.Origin)
	return combined, nil
}

// appendScorecard adds the scores and cases of card to combined, which may be nil.
func appendScorecard(combined, card *scorecard.Scorecard) *scorecard.Scorecard {
	if combined == nil {
		return card
	}
	combined.Scores = append(combined.Scores, card.Scores...)
	combined.Cases = append(combined.Cases, card.Cases...)
	combined.GeneratedAt = card.GeneratedAt
	return combined
}

// updateOutcome modifies the outcome of the subject at index, and recomputes the run's total progress.
func (e *execution) updateOutcome(index int, update func(*client.ModelOutcome)) {
	e.lease.updateState(func(state *client.Run) {
		state.ModelOutcomes = slices.Clone(state.ModelOutcomes)
		update(&state.ModelOutcomes[index])
		state.Progress = client.Progress{}
		for _, outcome := range state.ModelOutcomes {
			state.Progress.Add(outcome.Progress)
		}
	})
}

// copyReusableTrials copies, at zero cost, the unpublished trials for route from an earlier run of the schedule.
// Otherwise a model that costs more than maxUsd would spend that amount at every firing, and never be scored.
func (e *execution) copyReusableTrials(ctx context.Context, route string) error {
	earlierRunID := e.job.ReusableRuns[route]
	if earlierRunID == "" {
		return nil
	}
	destination := journal{e.lease, route}
	existing, err := destination.Load(ctx)
	if err != nil {
		return err
	}
	reusable, err := loadRetainedJournal(ctx, e.DB.Reader, e.lease.getRun().Tenant, earlierRunID, route)
	if errdefs.HasKind(err, errdefs.Gone) {
		return nil
	}
	if err != nil {
		return err
	}

	// Both journals have the same order, and this run starts its own trials only after the copy is complete.
	remaining := reusable[min(len(existing), len(reusable)):]
	for i := range remaining {
		remaining[i].CostUSD = 0
		remaining[i].UnconfirmedUSD = 0
	}
	for batch := range slices.Chunk(remaining, copyBatchSize) {
		if err := destination.Append(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}
