package diff

import (
	"fmt"
	"math"
	"slices"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/scorecard"
)

// checkEvidence runs the checks for insufficient or inconsistent data, which would make a Pass verdict unreliable.
func (g *gate) checkEvidence() {
	g.checkUnmeasuredTrials("baseline", func(p *casePair) *caseResult { return p.baseline })
	g.checkUnmeasuredTrials("candidate", func(p *casePair) *caseResult { return p.candidate })
	g.checkSampleSizes()
	g.checkScales()
	g.checkUnlistedMetrics()
}

// checkUnmeasuredTrials checks the side sideName for outages that leave no case missing: in the baseline, in new cases,
// or in only some trials of each case. getResult returns that side's result for a case.
func (g *gate) checkUnmeasuredTrials(sideName string, getResult func(*casePair) *caseResult) {
	var trialCount, unmeasuredCount int
	for i := range g.casePairs {
		p := &g.casePairs[i]
		result := getResult(p)
		// A case that neither side measured, such as one that is always skipped, does not indicate an outage.
		isNeverMeasured := p.baseline != nil && !p.baseline.isMeasured() && !p.candidate.isMeasured()
		if result != nil && p.task.isGated && !p.isEdited && !p.isMissing() && !isNeverMeasured {
			trialCount += result.trialCount
			unmeasuredCount += result.unmeasuredCount
		}
	}

	message := fmt.Sprintf("Excluded as unmeasured: %d of the %s's %s.",
		unmeasuredCount, sideName, phrase.FormatCount(trialCount, "trial"))
	if 2*unmeasuredCount > trialCount {
		g.addReason(Inconclusive, "unmeasured", message+" The remaining trials may not be representative.",
			"Check why those trials have no result, and run the "+sideName+" again.")
	} else if unmeasuredCount > 0 {
		g.Notes = append(g.Notes, message)
	}
}

// checkSampleSizes compares the baseline's and the candidate's n for scores without cases, where only a smaller n shows
// that items are missing.
func (g *gate) checkSampleSizes() {
	var reduced []string
	isUnderpowered := false
	for _, s := range g.scorePairs {
		if s.isGated && s.series == nil && s.CandidateN < s.BaselineN/2 {
			reduced = append(reduced, s.formatWithModel())
			// A test accounts for the smaller n, which suffices if it can still detect a large drop.
			isUnderpowered = isUnderpowered || s.P == nil || s.MinDetectableDrop > largeDropFraction*math.Abs(s.Baseline)
		}
	}

	message := fmt.Sprintf("The candidate's n is less than half of the baseline's for: %s.", phrase.QuoteNames(reduced))
	if isUnderpowered && !g.Policy.AllowChangedCases {
		g.addReason(Inconclusive, "fewer-items", message,
			"Measure all items. If they were removed intentionally, set --allow-changed-cases.")
	} else if len(reduced) > 0 {
		g.Notes = append(g.Notes, message)
	}
}

// checkScales detects a score whose sides may use different scales. For example, a change from 0.9 to 45 is a drop if
// the second value is a percentage.
func (g *gate) checkScales() {
	const minSuspiciousRatio = 10
	for _, s := range g.scorePairs {
		isFractionToPercent := s.Baseline > 0 && s.Baseline <= 1 && s.Candidate > 1 && s.Candidate <= 100
		if !s.isGated || s.Change != Better || !isFractionToPercent || s.Candidate < minSuspiciousRatio*s.Baseline {
			continue
		}
		if higherIsBetter, _ := scorecard.InferDirection(s.Metric); higherIsBetter {
			s.Verdict = Inconclusive
			message := fmt.Sprintf("%s changed from %s to %s, which may be a fraction on one side and a percentage on the other.",
				g.quoteScoreName(s.Key), phrase.FormatNumber(s.Baseline, 4), phrase.FormatNumber(s.Candidate, 4))
			g.addReason(Inconclusive, "scale", message,
				"Use the same scale on both sides. If the gain is real, set --allow-inconclusive.")
		}
	}
}

// checkUnlistedMetrics reports per-case metrics that changed but have no score. Their direction is unknown, so they
// cannot be gated.
func (g *gate) checkUnlistedMetrics() {
	hasScore := map[*series]bool{}
	for _, s := range g.scorePairs {
		hasScore[s.series] = true
	}
	var unlisted []string
	for _, task := range g.tasks {
		for _, values := range task.series {
			if !hasScore[values] && values.paired.baseline != values.paired.candidate {
				unlisted = append(unlisted, values.metric)
			}
		}
	}
	if len(unlisted) == 0 || len(g.Policy.Metrics) > 0 {
		return
	}

	slices.Sort(unlisted)
	message := fmt.Sprintf("Per-case metrics that changed but are not gated, because no entry of scores is their mean: %s.",
		phrase.QuoteNames(slices.Compact(unlisted)))
	g.addReason(Pass, "unlisted", message, "To gate such a metric, add its mean to the scores of both sides.")
}
