package runs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/labels"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/schedule"
	"github.com/evalloop/evalloop/scorecard"
)

// Publisher stores the scorecards of finished runs, and promotes them if their schedule requests it.
type Publisher struct {
	DB        *store.Store
	Documents *documents.Reader
	Writer    *documents.Writer
	Promoter  *labels.Promoter
	Now       func() time.Time
}

// publishScorecard stores card under the id of the leased run, together with its revision.
func (p *Publisher) publishScorecard(
	ctx context.Context, runLease *lease, job Job, card *scorecard.Scorecard,
) (record store.Record, err error) {
	if job.Merge {
		err = p.Writer.RunMerge(ctx, func() (err error) {
			record, err = p.mergeScorecard(ctx, runLease, job.Sweep, card)
			return err
		})
	} else {
		record, err = p.storeScorecard(ctx, runLease, card, nil)
	}
	if err != nil {
		return store.Record{}, err
	}
	p.Writer.NotifyStored(&record)
	return record, nil
}

// mergeScorecard stores card merged into its source's newest version. sweep is nil unless the run is a sweep.
func (p *Publisher) mergeScorecard(
	ctx context.Context, runLease *lease, sweep *schedule.Sweep, card *scorecard.Scorecard,
) (store.Record, error) {
	newest, err := p.DB.GetNewestVersion(ctx, store.NewScorecardScope(runLease.getRun().Tenant), card.Source)
	if err != nil {
		return store.Record{}, err
	}
	if newest.Version > 0 {
		base, err := p.Documents.LoadScorecard(ctx, &newest)
		if err != nil {
			return store.Record{}, err
		}
		if sweep != nil {
			base = sweep.RemoveOutdatedScores(base)
			delete(base.Manifest, scorecard.ManifestHarness)
		}
		if card, err = scorecard.Merge(base, card); err != nil {
			return store.Record{}, err
		}
	}
	return p.storeScorecard(ctx, runLease, card, &newest.Version)
}

// storeScorecard commits card, its revision and the run's state in one transaction, if the run is still running.
func (p *Publisher) storeScorecard(
	ctx context.Context, runLease *lease, card *scorecard.Scorecard, baseVersion *int,
) (record store.Record, err error) {
	run := runLease.getRun()
	document, err := documents.EncodeScorecard(run.Tenant, card)
	if err != nil {
		return record, err
	}
	document.ID = run.ID
	document.Draft = run.Draft
	document.BaseVersion = baseVersion
	revision := store.Revision{
		ScorecardID:  run.ID,
		ScoresDigest: pipelines.ComputeScoresDigest(card),
		CreatedAt:    store.TruncateTime(p.Now()),
	}

	err = p.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if run.State.RescoreOf != "" && !run.Draft {
			if document.Draft, err = isSuperseded(ctx, tx, run.Run); err != nil {
				return err
			}
		}
		status, err := runLease.storeState(ctx, tx, runLease.duration)
		if err != nil {
			return err
		}
		if status != client.StatusRunning {
			return errStopped
		}
		if record, _, err = tx.AddDocument(ctx, document, p.Now()); err != nil {
			return err
		}
		return tx.AddRevision(ctx, run.RootID, revision)
	})
	return record, err
}

// isSuperseded reports whether the newest version of rescore's source comes from different answers. The rescore is
// then stored as a draft, so that old answers do not replace newer ones.
func isSuperseded(ctx context.Context, tx *store.Tx, rescore store.Run) (bool, error) {
	newest, err := tx.ResolveRef(ctx, store.Ref{Scope: store.NewScorecardScope(rescore.Tenant), Source: rescore.Source})
	if err != nil {
		return false, err
	}
	revisions, err := tx.ListRevisions(ctx, rescore.RootID)
	return !slices.ContainsFunc(revisions, func(r store.Revision) bool { return r.ScorecardID == newest.ID }), err
}

// promoteScorecard moves the label of settings to record through the gate, and records the outcome in the run's
// state. A blocked or rejected promotion does not fail the run; only an interruption is returned.
func (p *Publisher) promoteScorecard(
	ctx context.Context, runLease *lease, settings client.AutoPromotion, record *store.Record,
) error {
	label := store.Ref{Scope: record.Scope, Source: record.Source, Label: settings.Label}
	request := client.PromoteRequest{Policy: settings.Policy, Reason: "the schedule " + runLease.getRun().Schedule}
	promotion, err := p.Promoter.MoveLabel(ctx, label, record, request)
	if ctx.Err() != nil || store.IsTransient(err) {
		return cmp.Or(err, ctx.Err())
	}

	outcome := &client.PromotionOutcome{Label: settings.Label, DecisionID: promotion.Move.DecisionID}
	switch {
	case err != nil:
		outcome.Error = err.Error()
	case promotion.BlockedReason != "":
		outcome.Error = promotion.BlockedReason
		outcome.DecisionID = promotion.Gate.Decision.ID
	default:
		outcome.Promoted = true
	}
	runLease.updateState(func(state *client.Run) { state.Promotion = outcome })
	return nil
}
