package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/routing/internal/adaptive"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// rankList returns ranked copies of the list's targets. previous is the list's last ranking, or nil.
func (p *Plan) rankList(list *List, snapshot *Snapshot, previous []*Target, now time.Time) []*Target {
	// A trailing auto-router in a free list stays last, whatever the scores.
	scoredCount := len(list.targets)
	if scoredCount > 0 && list.Phase == stats.PhaseFree && list.targets[scoredCount-1].IsAutoRouter {
		scoredCount--
	}
	models := make([]scorecard.Model, scoredCount)
	for i := range models {
		models[i] = list.targets[i].Model
	}

	var ranking scorecard.Ranking
	switch {
	case list.Phase == stats.PhaseRoute:
		ranking = newIdentityRanking(models, "route order: steps are tried in the configured order")
	case p.Quality == nil:
		ranking = newIdentityRanking(models, "config order: the profile sets no quality query")
	default:
		ranking = scorecard.Rank(snapshot.Scorecards, *p.Quality, models, now)
	}
	if scoredCount < len(list.targets) {
		const reason = "final fallback: the provider selects any free model"
		ranking.Entries = append(ranking.Entries, scorecard.RankedModel{InputIndex: scoredCount, Reason: reason})
	}

	targets := make([]*Target, len(ranking.Entries))
	for i, entry := range ranking.Entries {
		target := *list.targets[entry.InputIndex]
		target.Reason = entry.Reason
		target.Evidence = entry.Evidence
		target.RankingNote = ranking.Note
		targets[i] = &target
	}
	if p.usesLiveScores() {
		p.applyAdaptiveOrder(targets[:scoredCount], snapshot.Live, previous)
	}
	return targets
}

// newIdentityRanking returns a ranking that keeps models in their given order.
func newIdentityRanking(models []scorecard.Model, reason string) scorecard.Ranking {
	var ranking scorecard.Ranking
	for i, model := range models {
		ranking.Entries = append(ranking.Entries, scorecard.RankedModel{Model: model, InputIndex: i, Reason: reason})
	}
	return ranking
}

func newAdaptivePolicy(profile *Profile, quality *scorecard.Query) adaptive.Policy {
	policy := adaptive.Policy{MinN: scorecard.DefaultMinN, ProbeShare: profile.ProbeShare, Guards: profile.Guards}
	if quality == nil || quality.Language != "" {
		return policy
	}
	if metric := strings.ToLower(quality.Metric); strings.EqualFold(quality.Task, stats.GetLiveTask(metric)) {
		policy.Metric = metric
		if quality.MinN != nil {
			policy.MinN = *quality.MinN
		}
	}
	return policy
}

// applyAdaptiveOrder reorders one list's ranked targets in place. previous is the list's last ranking, or nil.
func (p *Plan) applyAdaptiveOrder(targets []*Target, live *scorecard.Index, previous []*Target) {
	policy := p.policy
	models := make([]adaptive.Model, len(targets))
	for i, target := range targets {
		models[i] = adaptive.Model{
			Model:    scorecard.Model{ID: target.Model.ID, Provider: target.Model.Provider},
			Measured: target.Evidence != nil,
			Tracker:  target.Tracker,
		}
		// An evaluator's score that merely has a live metric's name must not be treated as live.
		if target.Evidence != nil && target.Evidence.Source != scorecard.LiveSource {
			policy.Metric = ""
		}
	}

	var previousOrder *adaptive.Order
	if len(previous) > 0 {
		previousOrder = previous[0].Order
	}
	order := adaptive.ComputeOrder(policy, models, live, previousOrder)

	source := slices.Clone(targets)
	for rank, model := range order.Models {
		target := source[model.SourceIndex]
		target.Order = order
		target.Rank = rank
		if model.Reason != "" {
			target.Reason += "; " + model.Reason
		}
		if model.GuardViolation != "" {
			target.Reason = "demoted for a guard violation: " + model.GuardViolation + "; otherwise " + target.Reason
		}
		targets[rank] = target
	}
}
