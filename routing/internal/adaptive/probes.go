package adaptive

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/evalloop/evalloop/stats"
)

// The default and the maximum fraction of requests that are probes in the steady state.
const (
	DefaultProbeShare = 0.03
	MaxProbeShare     = 0.5
)

const (
	// maxFullRateOverhead is the largest relative overhead at which a model is probed at the full rate.
	// Above it, the probe rate is inversely proportional to the overhead.
	maxFullRateOverhead = 0.6
	// minProbeFraction is the lower bound on one model's probe rate, as a fraction of Policy.ProbeShare.
	minProbeFraction = 1.0 / 10
	// unmeasuredProbeFactor multiplies the probe rate of a model with fewer than Policy.MinN samples.
	unmeasuredProbeFactor = 4
	// maxProbeFactor bounds the total probe rate, as a multiple of Policy.ProbeShare.
	maxProbeFactor = 10
	// initialSampleCount is the number of samples below which a model is probed at the maximum rate.
	initialSampleCount = 3
	// maxProbesPerSample ends a boost for a model whose probes produce no counted samples.
	maxProbesPerSample = 4
	// minOverheadBaselineMs is the lower bound on the leader's latency when computing relative overhead,
	// because extra latency over a faster leader is not noticeable in proportion.
	minOverheadBaselineMs = 100
)

// Probe holds the exploration settings of one model.
type Probe struct {
	// Share is the fraction of the list's requests that start with this model as a probe.
	Share  float64
	Reason string
	// Timeout, if not 0, shortens the probes of a model that is known to hang.
	Timeout time.Duration
}

// planProbes sets each model's Probe. orderWithoutGuards is the order before guarded models were demoted.
func (o *Order) planProbes(orderWithoutGuards []*RankedModel) {
	// Without any live score, there may be no collector, so a probe's result would not be used.
	hasLiveScores := slices.ContainsFunc(o.Models, func(m *RankedModel) bool { return m.successRate.N > 0 })
	if o.policy.ProbeShare == 0 || !hasLiveScores {
		return
	}

	challengers := o.listChallengers(orderWithoutGuards)
	bestChallenger := o.findBestChallenger(challengers)
	maxShare := min(maxProbeFactor*o.policy.ProbeShare, MaxProbeShare)
	for _, challenger := range challengers {
		equalShare := o.policy.ProbeShare / float64(len(challengers))
		challenger.Probe = o.computeProbe(challenger, challenger == bestChallenger, equalShare, maxShare)
		o.totalProbeShare += challenger.Probe.Share
	}
	if o.policy.Metric != "" && o.leader.isMostlyFailing() {
		o.leader.Probe = Probe{
			Share:  o.policy.ProbeShare,
			Reason: "failure rate is at least 50%, so the circuit breaker may block non-probe requests",
		}
		o.totalProbeShare += o.leader.Probe.Share
	}

	if o.totalProbeShare > maxShare {
		for _, model := range o.Models {
			model.Probe.Share *= maxShare / o.totalProbeShare
		}
		o.totalProbeShare = maxShare
	}
}

// listChallengers returns the models whose probes could change the leader.
func (o *Order) listChallengers(orderWithoutGuards []*RankedModel) []*RankedModel {
	if o.policy.Metric == "" && !o.leader.isGuarded() {
		// No live metric orders this list, so only the guarded models that would otherwise precede the
		// leader need samples.
		return orderWithoutGuards[:slices.Index(orderWithoutGuards, o.leader)]
	}
	return slices.DeleteFunc(slices.Clone(o.Models), func(m *RankedModel) bool { return m == o.leader })
}

// findBestChallenger returns the best challenger whose point estimate beats the leader's by the margin,
// and for which more samples could make the gap significant. It returns nil if there is none.
func (o *Order) findBestChallenger(challengers []*RankedModel) (best *RankedModel) {
	for _, challenger := range challengers {
		hasScores := challenger.orderingMetric.N > 0 && o.leader.orderingMetric.N > 0
		if !hasScores || challenger.isGuarded() || !o.canGainSamples(challenger) {
			continue
		}
		if challenger.score.isBetterThan(o.leader.score, 0) && (best == nil || challenger.score.value < best.score.value) {
			best = challenger
		}
	}
	return best
}

// canGainSamples reports whether more probes can increase challenger's sample count. It returns false once challenger
// has as many samples as the leader, whose sliding window may be at capacity.
func (o *Order) canGainSamples(challenger *RankedModel) bool {
	return challenger.successRate.N < o.leader.successRate.windowN
}

// computeProbe returns the Probe for challenger. Its share is derived from equalShare, an equal fraction of
// Policy.ProbeShare, and capped at maxShare.
func (o *Order) computeProbe(challenger *RankedModel, isBestChallenger bool, equalShare, maxShare float64) Probe {
	probe := Probe{
		Share:  equalShare * maxFullRateOverhead / max(maxFullRateOverhead, o.computeProbeOverhead(challenger)),
		Reason: "baseline exploration to keep live scores current",
	}
	minShare := min(equalShare, minProbeFraction*o.policy.ProbeShare)
	switch {
	case challenger.isGuarded() && !challenger.isOutsideRelease:
		probe.Share = maxShare
		probe.Reason = "metrics are within the guards, but release requires minN samples"
	case isBestChallenger:
		probe.Share = maxShare
		probe.Reason = "score is better than the leader's, but more samples are needed for significance"
	case challenger.isHanging:
		probe.Share = minShare
		if !challenger.isMostlyFailing() {
			// Recovery from intermittent hangs can only be detected from several consecutive successes.
			probe.Share = min(2*minShare, equalShare)
		}
		probe.Reason = "model hangs; probed at a low rate with a short timeout to detect recovery"
	case challenger.isGuarded():
		probe.Reason = "model violates a guard; probed to detect recovery"
	case o.needsInitialSamples(challenger):
		probe.Share = maxShare
		probe.Reason = "model has fewer than 3 samples in the live scorecard"
	case o.needsSamplesToRank(challenger):
		probe.Share *= unmeasuredProbeFactor
		probe.Reason = "fewer than minN samples, so the model cannot be ranked"
	}
	probe.Share = max(probe.Share, minShare)

	if llr := o.computeImprovementLLR(challenger); llr > 0 && probe.Share < maxShare {
		probe.Share = min(probe.Share*math.Exp(llr), maxShare)
		probe.Reason += "; probe rate raised because the latest samples show an improvement"
	}
	if challenger.needsProbeTimeout {
		probe.Timeout = convertMillisecondsToDuration(2 * cmp.Or(challenger.latencyP95.Value, o.leader.latencyP95.Value, minHangMs))
	}
	return probe
}

func (o *Order) needsInitialSamples(challenger *RankedModel) bool {
	return o.canGainSamples(challenger) &&
		challenger.successRate.windowN < initialSampleCount &&
		challenger.Tracker.getTotalProbeCount() < maxProbesPerSample*initialSampleCount
}

func (o *Order) needsSamplesToRank(challenger *RankedModel) bool {
	return o.canGainSamples(challenger) &&
		!challenger.Measured &&
		challenger.Tracker.getTotalProbeCount() < maxProbesPerSample*o.policy.MinN &&
		(challenger.successRate.windowN < o.policy.MinN || challenger.orderingMetric.N > 0)
}

// computeImprovementLLR returns the log-likelihood ratio that challenger has improved. Evidence from the
// live scorecard counts only if the improvement is large enough to change the order.
func (o *Order) computeImprovementLLR(challenger *RankedModel) float64 {
	if challenger.isRecovering || (!challenger.isGuarded() && challenger.orderingMetric.hasImprovedToTarget(o.leader.score)) {
		return max(challenger.improvementLLR, challenger.hedgeLosses.improvementLLR)
	}
	return challenger.hedgeLosses.improvementLLR
}

// computeProbeOverhead returns the latency that a probe adds to a request, relative to the leader's. If
// cost orders or guards the list, it returns the relative extra cost when that is higher.
func (o *Order) computeProbeOverhead(challenger *RankedModel) float64 {
	leaderMs := o.leader.timePerAnswer.Value
	extraMs := challenger.estimateAttemptMs() - (1-challenger.getFailureRate())*leaderMs
	overhead := extraMs / max(leaderMs, minOverheadBaselineMs)

	usesCost := o.policy.Metric == stats.CostPerAnswer || o.policy.MaxCostPerAnswer > 0
	if leaderCost := o.leader.costPerAnswer.Value; usesCost && leaderCost > 0 {
		return max(overhead, challenger.costPerAnswer.Value/leaderCost-1)
	}
	return overhead
}
