package diff

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/evalloop/evalloop/diff/significance"
	"github.com/evalloop/evalloop/scorecard"
)

// defaultProportions are the metrics that are always a count divided by n. Policy.Proportions adds more.
var defaultProportions = []string{scorecard.PassRate, "success_rate"}

// testScores runs a significance test on each score, and applies Holm's correction to the gated ones.
func (g *gate) testScores() {
	var gated []*scorePair
	var pValues []float64
	for _, s := range g.scorePairs {
		isProportion := slices.Contains(defaultProportions, strings.ToLower(s.Metric)) ||
			g.patterns.proportions.matchName(s.Task, s.Metric)
		s.runTest(isProportion)
		if s.isGated && s.P != nil {
			gated = append(gated, s)
			pValues = append(pValues, *s.P)
		}
	}

	alpha := g.scoreLevel / float64(len(gated))
	// Even with zero variance, significance requires this many cases that all move in the same direction.
	minChangedCases := math.Ceil(-math.Log2(alpha))
	for i, adjustedP := range significance.ApplyHolmCorrection(pValues) {
		s := gated[i]
		s.AdjustedP = &adjustedP
		if s.series == nil || minChangedCases <= float64(s.CandidateN) {
			effect := significance.ComputeMinDetectableEffect(s.stderr, alpha)
			s.MinDetectableDrop = clampToFinite(max(effect, minChangedCases*s.singleCaseDrop))
		}
	}
}

// runTest runs the most powerful test that the score's data allows.
func (s *scorePair) runTest(isProportion bool) {
	s.Test = Untested
	switch before, after := s.baseline, s.candidate; {
	case s.Change == Incomparable:
	case s.series != nil:
		s.runPairedTest()
	case isProportion && isValidProportion(before) && isValidProportion(after):
		s.runFisherTest()
	case before.Stderr != nil && after.Stderr != nil && *before.Stderr+*after.Stderr > 0:
		s.stderr = math.Hypot(*before.Stderr, *after.Stderr)
		s.setTestResult(ZTest, significance.ComputeZTestP(-s.computeDrop(), s.stderr))
		s.setInterval(significance.ComputeNormalInterval(s.Delta, s.stderr), 1)
	}
}

func (s *scorePair) setTestResult(test Test, p float64) {
	s.Test = test
	s.P = new(clampToFinite(p))
}

func (s *scorePair) setInterval(interval significance.Interval, scale float64) {
	s.Interval = &significance.Interval{clampToFinite(interval[0] * scale), clampToFinite(interval[1] * scale)}
}

// runPairedTest runs McNemar's test on binary values, and the sign-flip test on others.
func (s *scorePair) runPairedTest() {
	differences := s.series.differences
	n := len(differences)
	var interval significance.Interval
	if n > 1 {
		interval, s.stderr = significance.ComputePairedTInterval(differences)
		s.stderr = clampToFinite(s.stderr * s.scale)
	}
	if !s.series.isContinuous || s.series.metric == scorecard.PassRate {
		s.singleCaseDrop = s.scale / float64(n)
	}

	if s.series.isContinuous {
		sign := 1.0
		if !s.HigherIsBetter {
			sign = -1
		}
		gains := floats.ScaleTo(make([]float64, n), sign, differences)
		s.setTestResult(SignFlip, max(significance.ComputeSignFlipP(gains), s.computeUnequalTrialsP()))
	} else {
		decreases := floats.Count(func(d float64) bool { return d < 0 }, differences)
		increases := floats.Count(func(d float64) bool { return d > 0 }, differences)
		interval = significance.ComputeTangoInterval(decreases, increases, n)
		worse, better := decreases, increases
		if !s.HigherIsBetter {
			worse, better = better, worse
		}
		s.setTestResult(McNemar, significance.ComputeMcNemarP(worse, better))
	}

	if !s.isCorpusLevel && (n > 1 || !s.series.isContinuous) {
		s.setInterval(interval, s.scale)
	}
}

// computeUnequalTrialsP returns a lower bound for a pass rate's p-value if one side has more trials, and otherwise 0.
// A case that rarely fails is then almost always slightly worse on that side, so the sign-flip test's assumption of
// random signs does not hold even if nothing changed.
func (s *scorePair) computeUnequalTrialsP() float64 {
	const maxImbalanceFraction = 0.1
	if s.series.metric != scorecard.PassRate {
		return 0
	}

	var strata [][2]significance.Proportion
	var trialCount, imbalance int
	for _, p := range s.task.pairs {
		if p.hasVerdicts() {
			before, after := p.baseline.verdicts.toProportion(), p.candidate.verdicts.toProportion()
			strata = append(strata, [2]significance.Proportion{before, after})
			trialCount += before.N + after.N
			imbalance += max(before.N-after.N, after.N-before.N)
		}
	}
	if float64(imbalance) <= maxImbalanceFraction*float64(trialCount) {
		return 0
	}
	return significance.ComputeStratifiedFisherP(strata)
}

func isValidProportion(score *scorecard.Score) bool {
	return score.N > 0 && score.Value >= 0 && score.Value <= 1
}

func convertToProportion(score *scorecard.Score) significance.Proportion {
	return significance.Proportion{Count: int(math.Round(score.Value * float64(score.N))), N: score.N}
}

func (s *scorePair) runFisherTest() {
	before, after := convertToProportion(s.baseline), convertToProportion(s.candidate)
	s.setInterval(significance.ComputeNewcombeInterval(before, after), 1)
	s.stderr = math.Sqrt(s.Baseline * (1 - s.Baseline) * (1/float64(before.N) + 1/float64(after.N)))
	s.singleCaseDrop = 1 / float64(min(before.N, after.N))

	if !s.HigherIsBetter {
		before, after = after, before
	}
	s.setTestResult(Fisher, significance.ComputeFisherP(before, after))
}
