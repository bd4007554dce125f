package adaptive

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evalloop/evalloop/stats"
)

// A challenger must beat the incumbent by the margin plus this many standard errors.
const (
	// defaultZScore is high because a busy leader's window is replaced every few seconds, so a lower
	// threshold would often be met by chance.
	defaultZScore = 3.0
	// demotedLeaderZScore is lower because a demoted leader has already been shown to be the best.
	demotedLeaderZScore = 1.5
	// changePointZScore is higher because the change point is chosen by maximum likelihood, which biases
	// the estimate in the model's favor.
	changePointZScore = 4.5
)

// sortMeasuredModels sorts the measured models by score, among the indexes that they already occupy.
// The previous leader stays first unless a challenger is significantly better.
func (o *Order) sortMeasuredModels(previous *Order) {
	measured := slices.DeleteFunc(slices.Clone(o.Models), func(m *RankedModel) bool { return !m.Measured })
	slices.SortStableFunc(measured, func(a, b *RankedModel) int { return cmp.Compare(a.score.value, b.score.value) })
	for _, model := range measured {
		model.Reason = model.describeAdjustments()
	}

	if bestIndex := slices.IndexFunc(measured, func(m *RankedModel) bool { return !m.isGuarded() }); bestIndex >= 0 {
		leader := measured[bestIndex]
		if incumbent := o.findEligibleIncumbent(previous); incumbent != nil && incumbent != leader {
			leader = o.selectLeader(incumbent, measured[bestIndex:])
		}
		o.incumbentID = leader.ID
		leader.wasDemoted = false
		measured = slices.DeleteFunc(measured, func(m *RankedModel) bool { return m == leader })
		measured = slices.Insert(measured, bestIndex, leader)
	}

	for i, model := range o.Models {
		if model.Measured {
			o.Models[i] = measured[0]
			measured = measured[1:]
		}
	}
}

// findEligibleIncumbent returns the incumbent of previous if it is still measured, unguarded, and ranked
// by the same metric. Otherwise it returns nil.
func (o *Order) findEligibleIncumbent(previous *Order) *RankedModel {
	if previous == nil || previous.policy.Metric != o.policy.Metric {
		return nil
	}
	incumbent := o.findModel(previous.incumbentID)
	if incumbent == nil || !incumbent.Measured || incumbent.isGuarded() {
		return nil
	}
	return incumbent
}

// selectLeader returns the first of challengers that is significantly better than incumbent, or incumbent.
func (o *Order) selectLeader(incumbent *RankedModel, challengers []*RankedModel) *RankedModel {
	for _, challenger := range challengers {
		if challenger.isGuarded() || challenger.orderingMetric.N < o.policy.MinN {
			continue
		}
		if challenger.score.isBetterThan(incumbent.score, selectZScore(incumbent, challenger)) {
			incumbent.wasDemoted = incumbent.orderingMetric.hasChangePoint
			o.LeaderChangeReason = fmt.Sprintf("%s is %s for %s and %s for %s, which is beyond the margin",
				o.policy.Metric, challenger.orderingMetric, challenger.ID, incumbent.orderingMetric, incumbent.ID)
			return challenger
		}
	}
	reason := "remains the leader by hysteresis: the lead of " + challengers[0].ID + " is within the margin"
	incumbent.Reason = joinReasons(incumbent.Reason, reason)
	return incumbent
}

// selectZScore returns the number of standard errors by which challenger must beat incumbent.
func selectZScore(incumbent, challenger *RankedModel) float64 {
	switch {
	case incumbent.isMostlyFailing() && hasHigherSuccessRate(challenger, incumbent):
		// With so few successes, the incumbent's standard error is too large for any gap to be significant.
		return 0
	case challenger.wasDemoted:
		return demotedLeaderZScore
	case challenger.orderingMetric.hasChangePoint:
		return changePointZScore
	}
	return defaultZScore
}

func hasHigherSuccessRate(model, other *RankedModel) bool {
	score := normalizeReading(stats.SuccessRate, model.successRate.Reading)
	otherScore := normalizeReading(stats.SuccessRate, other.successRate.Reading)
	return score.isBetterThan(otherScore, defaultZScore)
}
