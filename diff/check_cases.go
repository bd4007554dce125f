package diff

import (
	"fmt"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/diff/significance"
)

// checkCriticalCases adds a reason if a critical case has no verdicts, stops passing, or drops significantly by
// Fisher's test on its own trials. No allowance or tolerance applies.
func (g *gate) checkCriticalCases() {
	var broken, incomparable []*casePair
	for i := range g.casePairs {
		p := &g.casePairs[i]
		if trial := p.getFirstTrial(); !g.patterns.critical.matchName(trial.Task, trial.ID) {
			continue
		}
		switch before, after := p.baseline.getVerdicts(), p.candidate.getVerdicts(); {
		case after.countTrials() == 0, p.isEdited && !after.hasOnlyPasses():
			incomparable = append(incomparable, p)
		case before.Passed == 0:
		case after.hasOnlyFailures(), significance.ComputeFisherP(before.toProportion(), after.toProportion()) <= scoreAlpha:
			broken = append(broken, p)
		}
	}

	if len(incomparable) > 0 {
		message := fmt.Sprintf("No comparable verdict for %s: %s.",
			phrase.FormatCount(len(incomparable), "critical case"), quoteCaseIDs(incomparable))
		g.addReason(NotComparable, "critical", message,
			"Measure critical cases on both sides; --max-missing-cases and --allow-changed-cases do not apply to them.")
	}
	if len(broken) > 0 {
		message := fmt.Sprintf("%s broke: %s.", phrase.FormatCount(len(broken), "critical case"), quoteCaseIDs(broken))
		g.addReason(Regressed, "critical", message, nextFixCases)
	}
}

// checkStability tests whether cases that passed every trial have started to fail some. A small drop in many cases is
// detectable there first, because in the pass rate the variance of the flaky cases masks it.
func (g *gate) checkStability() {
	var destabilized []*casePair
	stabilizedCount := 0
	totalDelta := 0.0
	for _, task := range g.tasks {
		if !task.isPassRateGated() || task.passRate.isWithinTolerance() {
			continue
		}
		for _, p := range task.pairs {
			if !p.hasVerdicts() {
				continue
			}
			before, after := p.baseline.verdicts, p.candidate.verdicts
			totalDelta += after.computePassRate() - before.computePassRate()
			switch {
			case before.countTrials() != after.countTrials() || before.countTrials() < 2:
				// With unequal trial counts, one side is more likely to pass all of its trials.
			case before.hasOnlyPasses() && !after.hasOnlyPasses():
				destabilized = append(destabilized, p)
			case after.hasOnlyPasses() && !before.hasOnlyPasses():
				stabilizedCount++
			}
		}
	}

	if p := significance.ComputeMcNemarP(len(destabilized), stabilizedCount); p <= stabilityAlpha && totalDelta < -1e-9 {
		message := fmt.Sprintf("%s stopped passing every trial, while %d started to (%s): %s.",
			formatCaseCount(destabilized), stabilizedCount, phrase.FormatPValue(p), quoteCaseIDs(destabilized))
		g.addReason(Regressed, "steadiness", message, nextFixCases)
	}
}

func (g *gate) checkBreaks(a breakAnalysis) {
	if len(a.undersampled) > 0 {
		message := fmt.Sprintf("%s broke, but fewer than %d trials cannot distinguish a regression from flakiness: %s.",
			formatCaseCount(a.undersampled), minTrials, quoteCaseIDs(a.undersampled))
		g.addReason(Inconclusive, "broke", message, nextAddEvidence)
	}
	if len(a.collapsed.cases) > 0 {
		g.checkCollapsedCases(a)
	}

	relapsed := a.relapsed.cases
	if significance.ComputePoissonTail(len(relapsed), a.relapsed.fittedMean) <= relapseAlpha {
		message := fmt.Sprintf("%s broke again after a fix in the history, which flakiness does not explain: %s.",
			formatCaseCount(relapsed), quoteCaseIDs(relapsed))
		g.addReason(Inconclusive, "relapsed", message,
			"Run both sides with at least 3 trials, and pass only the runs since the fix with --history.")
	} else if flakyCount := a.brokenFlakyCount + len(relapsed); flakyCount > 0 {
		g.addReason(Pass, "flaky", phrase.FormatCount(flakyCount, "case")+" failed that had also failed in earlier runs.", "")
	}
}

func (g *gate) checkCollapsedCases(a breakAnalysis) {
	cases := a.collapsed.cases
	expected, pValue, isSignificant := a.collapsed.runPoissonTest()
	statistics := ""
	if expected != 0 {
		statistics = fmt.Sprintf(" (%.2g expected, %s)", expected, phrase.FormatPValue(pValue))
	}
	formatMessage := func(assessment string) string {
		return fmt.Sprintf("%s went from always passing to always failing, %s: %s.",
			formatCaseCount(cases), assessment, quoteCaseIDs(cases))
	}

	// A suite may show no flakiness by chance, so also require that no pass rate makes these verdicts likely.
	likelihood := 1.0
	for _, p := range cases {
		likelihood *= computeMaxLikelihood(p.getHistoryWithBaseline().sumVerdicts().addCounts(p.candidate.verdicts))
	}
	if isSignificant && likelihood <= maxCollapseLikelihood {
		g.addReason(Regressed, "collapsed", formatMessage("which the suite's flakiness does not explain"+statistics), nextFixCases)
		return
	}

	g.TrialsToDecide = a.computeRequiredTrials()
	trialsHint := fmt.Sprintf(" A conclusive result requires %d trials per side.", g.TrialsToDecide)
	next := fmt.Sprintf("Run both sides with %d trials.", g.TrialsToDecide)
	if isSignificant {
		g.addReason(Inconclusive, "collapsed", formatMessage("in too few runs to rule out flakiness")+trialsHint, next)
	} else {
		g.addReason(Pass, "collapsed", formatMessage("which the suite's flakiness can explain"+statistics)+trialsHint,
			next+" If such a case must never fail, list it in --critical.")
	}
}
