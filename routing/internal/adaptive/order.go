// Package adaptive orders a ranked list of models by live metrics, with hysteresis. It also decides which
// requests start with a model other than the leader: probes, for exploration, and load shedding.
//
// ComputeOrder computes the order and the probe probabilities once per scorecard. Each request only
// samples from them. docs/design/adaptive-ordering.md describes the algorithms and the constants.
package adaptive

import (
	"cmp"
	"slices"
	"time"

	"github.com/evalloop/evalloop/scorecard"
)

// Policy is one profile's adaptive ordering settings.
type Policy struct {
	// Metric is the live metric that orders the list, or "" if the list has another order.
	Metric string
	// MinN is the minimum sample size of a usable score.
	MinN       int
	ProbeShare float64
	Guards
}

// Model is an entry of the input list.
type Model struct {
	scorecard.Model
	// Measured means that a score determined the model's rank. An unmeasured model keeps its index.
	Measured bool
	Tracker  *Tracker
}

// Order is the failover order of one list. It is immutable.
type Order struct {
	Models []*RankedModel
	// LeaderChangeReason explains a change of leader from the previous Order, if this package caused it.
	LeaderChangeReason string

	policy Policy
	// incumbentID is the first measured model. Hysteresis favors it in the next Order.
	incumbentID string
	// leader is the model that the others are compared with. Unmeasured models may precede it in Models.
	leader *RankedModel
	// peerIndexes are the models that share load when the leader is rate-limited, the leader first.
	peerIndexes []int
	// standbyIndex is the model that replaces a stalled leader, or 0 if there is none.
	standbyIndex int
	// totalProbeShare is the sum of Probe.Share over Models.
	totalProbeShare float64
}

// RankedModel is one model in an Order.
type RankedModel struct {
	Model
	// SourceIndex is the model's index in the input list.
	SourceIndex int
	// Reason explains how adaptive ordering changed the model's rank, or is "".
	Reason string
	// GuardViolation describes the guards that demote the model, or is "".
	GuardViolation string
	Probe          Probe

	liveMetrics
	// score is the normalized value of Policy.Metric.
	score          normalizedScore
	violatedGuards [guardCount]bool
	// isOutsideRelease is true if a violated guard's metric has not reached its release threshold. It is
	// false for a guarded model that only lacks samples to be released.
	isOutsideRelease bool
	// isRecovering is true for a guarded model whose latest samples reach a release threshold.
	isRecovering bool
	// wasDemoted marks a former leader that lost the lead after a change point.
	wasDemoted bool
	// needsProbeTimeout marks a model that is hanging, or stopped hanging at its latest change point.
	needsProbeTimeout bool
}

func (m *RankedModel) isGuarded() bool {
	return m.GuardViolation != ""
}

// ComputeOrder reorders ranked according to policy. live is the live scorecard, and previous is the
// list's last Order. Both may be nil.
func ComputeOrder(policy Policy, ranked []Model, live *scorecard.Index, previous *Order) *Order {
	order := &Order{policy: policy, Models: make([]*RankedModel, len(ranked))}
	for i, model := range ranked {
		order.Models[i] = newRankedModel(model, policy, live, previous.findModel(model.ID))
		order.Models[i].SourceIndex = i
	}
	if policy.Metric != "" {
		order.sortMeasuredModels(previous)
	}

	orderWithoutGuards := slices.Clone(order.Models)
	order.moveGuardedModelsLast()
	if len(ranked) > 0 {
		order.leader = order.findLeader()
		order.explainGuardChange(previous)
		order.planProbes(orderWithoutGuards)
		order.selectPeersAndStandby()
	}
	return order
}

// newRankedModel builds the RankedModel for model from policy and the live scorecard. It carries state over from
// previous, the same model in the last Order, which may be nil.
func newRankedModel(model Model, policy Policy, live *scorecard.Index, previous *RankedModel) *RankedModel {
	m := &RankedModel{Model: model, liveMetrics: readLiveMetrics(live, model, policy.Metric)}
	m.score = m.normalizeOrderingMetric(policy.Metric)
	m.evaluateGuards(policy, previous)
	m.wasDemoted = previous != nil && previous.wasDemoted
	m.needsProbeTimeout = m.isHanging || (previous != nil && previous.needsProbeTimeout && m.successRate.hasChangePoint)
	return m
}

func (o *Order) findLeader() *RankedModel {
	if o.policy.Metric == "" {
		return o.Models[0]
	}
	if incumbent := o.findModel(o.incumbentID); incumbent != nil {
		return incumbent
	}
	return slices.MaxFunc(o.Models, func(a, b *RankedModel) int { return cmp.Compare(a.successRate.windowN, b.successRate.windowN) })
}

// findModel returns the model with the given id, or nil if id is not in the order or o is nil.
func (o *Order) findModel(id string) *RankedModel {
	if o == nil {
		return nil
	}
	if index := slices.IndexFunc(o.Models, func(m *RankedModel) bool { return m.ID == id }); index >= 0 {
		return o.Models[index]
	}
	return nil
}

// PickFirstModel returns the index of the model that a request starts with. sample is uniform in [0, 1).
// If index is not 0 and isProbe is false, the request is load that was shed from the leader.
func (o *Order) PickFirstModel(sample float64, now time.Time) (index int, isProbe bool) {
	if sample >= o.totalProbeShare {
		return o.pickByLoadShare((sample-o.totalProbeShare)/(1-o.totalProbeShare), now), false
	}
	for i, model := range o.Models {
		sample -= model.Probe.Share
		if sample < 0 {
			if model.Tracker.CanProbe() {
				return i, true
			}
			break
		}
	}
	return 0, false
}

func joinReasons(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}
