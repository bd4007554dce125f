package diff

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/evalloop/evalloop/diff/significance"
)

// minTrials is the number of trials per side that can reveal flakiness without history.
const minTrials = 3

// breakGroup is the broken cases of one kind, with three estimates of how many flakiness alone would produce.
type breakGroup struct {
	cases []*casePair
	// fittedMean uses the pooled pass rate of each flaky case.
	fittedMean float64
	// rareFailureMean is fittedMean over only the flaky cases that failed about as rarely as a broken case.
	rareFailureMean float64
	// permutationMean uses the flaky cases that have a broken case's verdicts in another order.
	permutationMean float64
}

// runPoissonTest returns the expected number of breaks, and the p-value of the observed number.
func (b breakGroup) runPoissonTest() (expected, p float64, isSignificant bool) {
	expected = b.fittedMean
	alpha := collapseAlpha
	if len(b.cases) > 1 {
		// fittedMean has low variance but is biased low. permutationMean is unbiased.
		expected = max(b.fittedMean, b.permutationMean)
	} else if b.cases[0].history.runCount > 0 {
		// Cases that fail often are uninformative about a case with a long history of passes.
		expected = b.rareFailureMean
		alpha = singleCollapseAlpha
	}
	p = significance.ComputePoissonTail(len(b.cases), expected)
	return expected, p, p <= alpha
}

// breakAnalysis classifies the broken cases, which went from always passing to always failing, by their history.
type breakAnalysis struct {
	// A collapsed case had never failed. A relapsed case had failed only before its first pass.
	collapsed, relapsed breakGroup
	// undersampled cases have fewer than minTrials trials and no history.
	undersampled []*casePair
	// brokenFlakyCount counts the broken cases that had already alternated between passing and failing.
	brokenFlakyCount int
	// flakyCount counts the cases that have both passed and failed, whether or not they broke.
	flakyCount int
}

// analyzeBreaks classifies the broken cases, and sums the probability that each flaky case breaks by chance.
func (g *gate) analyzeBreaks() (a breakAnalysis) {
	for i := range g.casePairs {
		p := &g.casePairs[i]
		if !p.hasVerdicts() || !p.task.isPassRateGated() {
			continue
		}

		history := p.getHistoryWithBaseline()
		before, after := history.sumVerdicts(), p.candidate.verdicts
		switch {
		case p.history.runCount == 0 && min(before.countTrials(), after.countTrials()) < minTrials:
			if p.isBroken() {
				a.undersampled = append(a.undersampled, p)
			}
		case p.isBroken() && before.hasOnlyPasses():
			a.collapsed.cases = append(a.collapsed.cases, p)
		case p.isBroken() && !history.isFlaky():
			a.relapsed.cases = append(a.relapsed.cases, p)
		case before.isFlaky() || after.isFlaky():
			a.addFlakyCase(history, after)
			if p.isBroken() {
				a.brokenFlakyCount++
			}
		}
	}
	return a
}

// addFlakyCase adds the probabilities that this case would look collapsed, or relapsed, by chance.
func (a *breakAnalysis) addFlakyCase(history caseHistory, candidate VerdictCounts) {
	a.flakyCount++
	pooled := history.sumVerdicts().addCounts(candidate)
	passRate := pooled.computePassRate()
	earlierTrials := float64(history.sumVerdicts().countTrials())
	allFailProbability := math.Pow(1-passRate, float64(candidate.countTrials()))

	collapseProbability := math.Pow(passRate, earlierTrials) * allFailProbability
	a.collapsed.fittedMean += collapseProbability
	if pooled.Failed <= candidate.countTrials()+1 {
		a.collapsed.rareFailureMean += collapseProbability
	}
	if pooled.Failed == candidate.countTrials() {
		orderCount := combin.GeneralizedBinomial(float64(pooled.countTrials()), float64(pooled.Failed))
		a.collapsed.permutationMean += 1 / (orderCount - 1)
	}

	for failedRuns := 1; failedRuns < history.runCount; failedRuns++ {
		failedTrials := earlierTrials * float64(failedRuns) / float64(history.runCount)
		a.relapsed.fittedMean +=
			math.Pow(1-passRate, failedTrials) * math.Pow(passRate, earlierTrials-failedTrials) * allFailProbability
	}
}

// computeScoreLevel returns the part of sharedAlpha that the collapse test does not use, up to scoreAlpha.
func (a breakAnalysis) computeScoreLevel() float64 {
	return min(scoreAlpha, sharedAlpha-significance.ComputePoissonTestSize(a.collapsed.fittedMean, collapseAlpha))
}

// computeRequiredTrials returns the number of trials per side at which a single collapse is significant, even if each
// flaky case has the pass rate that is most likely to produce one.
func (a breakAnalysis) computeRequiredTrials() int {
	trials := minTrials
	historyTrials := math.MaxInt
	for _, p := range a.collapsed.cases {
		trials = max(trials, min(p.baseline.verdicts.countTrials(), p.candidate.verdicts.countTrials())+1)
		historyTrials = min(historyTrials, p.history.sumVerdicts().countTrials())
	}

	for ; ; trials++ {
		likelihood := computeMaxLikelihood(VerdictCounts{Passed: historyTrials + trials, Failed: trials})
		if significance.ComputePoissonTail(1, float64(a.flakyCount)*likelihood) <= collapseAlpha {
			return trials
		}
	}
}

// computeMaxLikelihood returns the probability of one given order of the verdicts, at the pass rate that maximizes it.
func computeMaxLikelihood(verdicts VerdictCounts) float64 {
	passRate := verdicts.computePassRate()
	return math.Pow(passRate, float64(verdicts.Passed)) * math.Pow(1-passRate, float64(verdicts.Failed))
}
