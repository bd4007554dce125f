package adaptive

import (
	"fmt"
	"slices"
	"time"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/stats"
)

const (
	guardCount  = 3
	maxGuardUSD = 1000
)

// Guards are thresholds on live metrics. A model that violates one is ordered after the models that do
// not. A zero field disables its guard. The Go field names are hashed into response cache keys, so
// renaming a field invalidates the cache.
type Guards struct {
	// MinSuccessRate is a percentage, like the live success_rate metric.
	MinSuccessRate float64       `yaml:"minSuccessRate"`
	MaxLatencyP95  time.Duration `yaml:"maxLatencyP95"`
	// MaxCostPerAnswer is in USD.
	MaxCostPerAnswer float64 `yaml:"maxCostPerAnswer"`
}

// Validate adds a problem for each invalid field. prefix is prepended to the paths, and ends in a dot.
func (g Guards) Validate(prefix string, problems *schema.Problems) {
	// The comparisons are negated so that they also reject NaN.
	if rate := g.MinSuccessRate; rate != 0 && !(rate > 1 && rate <= 100) {
		problems.Add(prefix+"minSuccessRate", "must be a percentage above 1 and at most 100, such as 95; got %v", rate)
	}
	if g.MaxLatencyP95 < 0 {
		problems.Add(prefix+"maxLatencyP95", "must not be negative; got %v", g.MaxLatencyP95)
	}
	if usd := g.MaxCostPerAnswer; !(usd >= 0 && usd <= maxGuardUSD) {
		problems.Add(prefix+"maxCostPerAnswer", "must be from 0 to %d; got %v", maxGuardUSD, usd)
	}
}

// ToConfigMap returns the enabled guards, with their config keys and value formats.
func (g Guards) ToConfigMap() map[string]any {
	settings := map[string]any{}
	if g.MinSuccessRate != 0 {
		settings["minSuccessRate"] = g.MinSuccessRate
	}
	if g.MaxLatencyP95 != 0 {
		settings["maxLatencyP95"] = g.MaxLatencyP95.String()
	}
	if g.MaxCostPerAnswer != 0 {
		settings["maxCostPerAnswer"] = g.MaxCostPerAnswer
	}
	return settings
}

// guardCheck is one guard, with one model's value of the guarded metric.
type guardCheck struct {
	configKey string
	metric    string
	current   metricValue
	limit     float64
	// releaseThreshold is stricter than limit. This hysteresis keeps a model at the limit from flapping.
	releaseThreshold float64
}

func (g Guards) buildChecks(metrics *liveMetrics) [guardCount]guardCheck {
	maxLatencyMs := float64(g.MaxLatencyP95) / float64(time.Millisecond)
	return [guardCount]guardCheck{
		{
			configKey:        "minSuccessRate",
			metric:           stats.SuccessRate,
			current:          metrics.successRate,
			limit:            g.MinSuccessRate,
			releaseThreshold: min(g.MinSuccessRate+successRateMargin, (g.MinSuccessRate+100)/2),
		},
		{
			configKey:        "maxLatencyP95",
			metric:           stats.LatencyP95,
			current:          metrics.latencyP95,
			limit:            maxLatencyMs,
			releaseThreshold: maxLatencyMs * (1 - relativeMargin),
		},
		{
			configKey:        "maxCostPerAnswer",
			metric:           stats.CostPerAnswer,
			current:          metrics.costPerAnswer,
			limit:            g.MaxCostPerAnswer,
			releaseThreshold: g.MaxCostPerAnswer * (1 - relativeMargin),
		},
	}
}

// evaluateGuards checks the model's metrics against the guards in policy and sets m.GuardViolation. previous is the
// same model in the last Order, or nil.
func (m *RankedModel) evaluateGuards(policy Policy, previous *RankedModel) {
	for i, check := range policy.buildChecks(&m.liveMetrics) {
		if check.limit == 0 || check.current.windowN < max(1, policy.MinN) {
			continue
		}
		score := normalizeReading(check.metric, check.current.Reading)
		limit := normalizeThreshold(check.metric, check.limit)
		release := normalizeThreshold(check.metric, check.releaseThreshold)
		hasEnoughSamples := check.current.N >= policy.MinN
		isViolated := score.value > limit.value && (hasEnoughSamples || limit.isBetterThan(score, defaultZScore))
		isWithinRelease := score.value <= release.value

		var violation string
		switch {
		case isViolated:
			violation = fmt.Sprintf("%s is %s, which violates %s=%.6g", check.metric, check.current, check.configKey, check.limit)
		case previous != nil && previous.violatedGuards[i] && (!isWithinRelease || !hasEnoughSamples):
			violation = fmt.Sprintf("%s violated %s and is now %s; release requires %.6g with n=%d",
				check.metric, check.configKey, check.current, check.releaseThreshold, policy.MinN)
		default:
			continue
		}
		m.GuardViolation = joinReasons(m.GuardViolation, violation)
		m.violatedGuards[i] = true
		m.isOutsideRelease = m.isOutsideRelease || !isWithinRelease
		m.isRecovering = m.isRecovering || check.current.hasImprovedToTarget(release)
	}
}

func (o *Order) moveGuardedModelsLast() {
	slices.SortStableFunc(o.Models, func(a, b *RankedModel) int {
		switch {
		case a.isGuarded() == b.isGuarded():
			return 0
		case a.isGuarded():
			return 1
		}
		return -1
	})
}

// explainGuardChange sets LeaderChangeReason if a guard demoted the previous first model, or released
// the new first model.
func (o *Order) explainGuardChange(previous *Order) {
	first := o.Models[0]
	if previous == nil || len(previous.Models) == 0 || first.isGuarded() {
		return
	}
	if formerFirst := o.findModel(previous.Models[0].ID); formerFirst != nil && formerFirst.isGuarded() {
		o.LeaderChangeReason = formerFirst.ID + " is guarded: " + formerFirst.GuardViolation
	} else if earlier := previous.findModel(first.ID); earlier != nil && earlier.isGuarded() {
		o.LeaderChangeReason = first.ID + " is within the guards again"
	}
}
