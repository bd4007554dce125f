package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/scorecard"
)

// The values of Reason.Next that several rules share.
const (
	nextFixCases     = "Inspect the regressed cases, and fix or revert the change."
	nextAddEvidence  = "Run both sides with at least 3 trials, or pass 10 earlier runs of the baseline with --history."
	nextSetDirection = "List the metric in --higher-is-better or --lower-is-better, or add it to the scorecards' scores."
)

// checkScores sets the verdict of each gated score, and adds the reasons in order of descending relative drop.
func (g *gate) checkScores() {
	scores := slices.Clone(g.scorePairs)
	slices.SortStableFunc(scores, func(a, b *scorePair) int {
		return cmp.Compare(b.computeRelativeDrop(), a.computeRelativeDrop())
	})
	for _, s := range scores {
		if !s.isGated {
			continue
		}
		reason := g.evaluateScore(s)
		s.Verdict = reason.Verdict
		if reason.Message != "" {
			g.Reasons = append(g.Reasons, reason)
		}
	}
}

// evaluateScore returns the Reason that contains the verdict for s. Its message is empty if s passes and needs no
// explanation.
func (g *gate) evaluateScore(s *scorePair) Reason {
	switch {
	case s.Change == Incomparable:
		message := fmt.Sprintf("The baseline and the candidate have different directions for %s.", g.quoteScoreName(s.Key))
		return Reason{NotComparable, "direction", message, "Correct higherIsBetter on one side."}
	case s.baseline.DirectionAssumed && s.candidate.DirectionAssumed && g.hasBlockingGain(s):
		message := fmt.Sprintf("%s changed from %s to %s, and neither side declares its direction.",
			g.quoteScoreName(s.Key), phrase.FormatNumber(s.Baseline, 4), phrase.FormatNumber(s.Candidate, 4))
		return Reason{Inconclusive, "direction", message, nextSetDirection}
	case s.P == nil:
		return g.evaluateUntestedScore(s)
	case s.Change == Worse:
		return g.evaluateTestedDrop(s)
	}
	return Reason{Verdict: Pass}
}

// evaluateUntestedScore compares the drop of s with its tolerance and returns the resulting Reason. It sets
// s.MinDetectableDrop to the tolerance in the metric's units.
func (g *gate) evaluateUntestedScore(s *scorePair) Reason {
	tolerance := g.getUntestedTolerance(s)
	s.MinDetectableDrop = clampToFinite(tolerance * math.Abs(s.Baseline))
	if !s.hasDropAbove(tolerance) {
		return Reason{Verdict: Pass}
	}
	message := fmt.Sprintf("%s, which exceeds the tolerance of %s. No significance test applies: the score has no cases or stderr.",
		g.describeDrop(s), formatPercent(tolerance))
	return Reason{Regressed, "tolerance", message,
		"Fix or revert the change. If this is noise, supply cases or stderr, or raise --tolerance."}
}

func (g *gate) evaluateTestedDrop(s *scorePair) Reason {
	isSignificant := *s.AdjustedP <= g.scoreLevel
	switch {
	case isSignificant && s.isWithinTolerance():
		message := fmt.Sprintf("%s, within its tolerance of %s (%s).",
			g.describeDrop(s), formatPercent(s.tolerance.toFraction()), s.describeStatistics())
		return Reason{Pass, "tolerance", message, ""}
	case isSignificant:
		next := nextFixCases
		if s.series == nil {
			next = "Fix or revert the change."
		}
		message := fmt.Sprintf("%s, which is statistically significant (%s).", g.describeDrop(s), s.describeStatistics())
		return Reason{Regressed, "significant", message, next}
	case s.hasDropAbove(largeDropFraction) && !s.isWithinTolerance() && !g.isNearHistoricalPassRate(s):
		message := fmt.Sprintf("%s, which is not statistically significant but too large to pass (%s).",
			g.describeDrop(s), s.describeStatistics())
		return Reason{Inconclusive, "large-drop", message, s.suggestSampleSize()}
	}
	return Reason{Verdict: Pass}
}

func (g *gate) getUntestedTolerance(s *scorePair) float64 {
	return cmp.Or(s.tolerance, g.Policy.Tolerance, &Amount{Number: DefaultTolerance}).toFraction()
}

// hasBlockingGain reports whether the score improved by an amount that would block if the direction were reversed.
func (g *gate) hasBlockingGain(s *scorePair) bool {
	switch {
	case s.Change != Better, s.tolerance != nil && !s.hasGainAbove(s.tolerance.toFraction()):
		return false
	case s.P == nil || s.Interval == nil:
		return s.hasGainAbove(g.getUntestedTolerance(s))
	}
	return s.Interval[0] > 0 || s.Interval[1] < 0 || s.hasGainAbove(largeDropFraction)
}

// isNearHistoricalPassRate reports whether s is a pass rate whose drop is large only because the baseline was unusually
// high: the candidate is within largeDropFraction of the historical mean.
func (g *gate) isNearHistoricalPassRate(s *scorePair) bool {
	return g.History > 0 && s.isTaskPassRate() &&
		s.Candidate >= (1-largeDropFraction)*s.scale*s.task.computeHistoricalPassRate()
}

func (s *scorePair) isTaskPassRate() bool { return s.task != nil && s.task.passRate == s }

// suggestSampleSize estimates the number of cases at which the observed drop would be significant.
func (s *scorePair) suggestSampleSize() string {
	ratio := s.MinDetectableDrop / s.computeDrop()
	requiredCases := float64(s.CandidateN) * max(2, ratio*ratio)
	if s.CandidateN == 0 || requiredCases > 1e9 {
		return "Measure more cases on both sides."
	}
	return fmt.Sprintf("Measure about %.0f cases per side to detect a drop of this size, or add trials.",
		math.Ceil(requiredCases/10)*10)
}

// checkFloors compares the candidate's scores with Policy.Floors. It uses the unpaired values, so that new scores and
// cases are included.
func (g *gate) checkFloors() {
	scores := slices.Clone(g.candidate.scores)
	for _, s := range g.scorePairs {
		if s.isTaskPassRate() && s.Slice == verdictSlice {
			scores = append(scores, *s.candidate)
		}
	}

	violations := map[scorecard.Key]bool{}
	for _, score := range scores {
		for _, pattern := range g.patterns.floors.findMatches(score.Task, score.Metric) {
			if g.checkFloor(&score, g.Policy.Floors[pattern]) {
				violations[g.buildScoreKey(score)] = true
			}
		}
	}
	for _, s := range g.scorePairs {
		if violations[g.buildScoreKey(*s.candidate)] && s.Verdict != NotComparable {
			s.Verdict = Regressed
		}
	}
}

func (g *gate) checkFloor(score *scorecard.Score, floor float64) (isViolated bool) {
	margin := computeDelta(floor, score.Value)
	relation := "below its floor"
	if !score.HigherIsBetter {
		margin = -margin
		relation = "above its limit"
	}

	name := g.quoteScoreName(newKey(score))
	if margin < 0 {
		g.addReason(Regressed, "floor", fmt.Sprintf("%s is %.6g, %s of %.6g.", name, score.Value, relation, floor),
			"Fix the candidate, or change the floor.")
	} else if margin > 0 && score.DirectionAssumed {
		message := fmt.Sprintf("%s is %.6g, but its direction is unknown, so the floor %.6g could be a minimum or a maximum.",
			name, score.Value, floor)
		g.addReason(Inconclusive, "direction", message, nextSetDirection)
	}
	return margin < 0
}

// describePass states the sensitivity of a passing comparison, which is that of its least sensitive gated score.
func (g *gate) describePass() string {
	if g.isFirstVersion {
		return "There is no baseline yet, so only the floors were checked."
	}

	gated := slices.DeleteFunc(slices.Clone(g.scorePairs), func(s *scorePair) bool { return !s.isGated })
	weakest := slices.MaxFunc(gated, func(a, b *scorePair) int {
		return cmp.Compare(a.computeRelativeMDE(), b.computeRelativeMDE())
	})
	name := g.quoteScoreName(weakest.Key)
	isUnderpowered := math.IsInf(weakest.computeRelativeMDE(), 1)

	summary := fmt.Sprintf("No regression detected in %s. ", phrase.FormatCount(len(gated), "gated score"))
	switch {
	case isUnderpowered && weakest.CandidateN == 0:
		return summary + fmt.Sprintf("%s has too little statistical power to detect a small drop.", name)
	case isUnderpowered:
		return summary + fmt.Sprintf("With %s, %s has too little statistical power to detect a small drop.",
			phrase.FormatCount(weakest.CandidateN, "case"), name)
	case weakest.P == nil:
		return summary + fmt.Sprintf("%s is untested, so only a drop of over %.2g would block.", name, weakest.MinDetectableDrop)
	case weakest.MinDetectableDrop == 0:
		return summary + "Even a small drop would have been detected."
	}
	return summary + fmt.Sprintf("The minimum detectable drop in %s is about %.2g.",
		name, weakest.MinDetectableDrop)
}

// computeRelativeMDE returns the minimum detectable effect as a fraction of the baseline, or +Inf if the test has too
// few cases to detect any drop.
func (s *scorePair) computeRelativeMDE() float64 {
	const minCases = 30
	hasTooFewCases := s.MinDetectableDrop == 0 && s.series != nil && s.CandidateN < minCases
	exceedsBaseline := s.HigherIsBetter && s.Baseline > 0 && s.MinDetectableDrop > s.Baseline
	if s.P != nil && (hasTooFewCases || exceedsBaseline) {
		return math.Inf(1)
	}
	return clampToFinite(s.MinDetectableDrop / math.Abs(s.Baseline))
}
