package diff

import (
	"slices"
	"sync"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/scorecard"
)

// MaxHistoryRuns is the number of earlier runs that callers should fetch. More add little statistical power.
const MaxHistoryRuns = 10

// caseHistory sums a case's verdicts over consecutive runs. Failures before the first pass are counted separately,
// because they may indicate a fix rather than flakiness, and so do not make a new failure count as flaky.
type caseHistory struct {
	beforeFirstPass, sinceFirstPass VerdictCounts
	runCount                        int
}

func (h caseHistory) appendRun(run VerdictCounts) caseHistory {
	if run.countTrials() == 0 {
		return h
	}
	h.runCount++
	if h.sinceFirstPass.countTrials() == 0 && run.hasOnlyFailures() {
		h.beforeFirstPass = h.beforeFirstPass.addCounts(run)
	} else {
		h.sinceFirstPass = h.sinceFirstPass.addCounts(run)
	}
	return h
}

func (h caseHistory) sumVerdicts() VerdictCounts {
	return h.beforeFirstPass.addCounts(h.sinceFirstPass)
}

func (h caseHistory) isFlaky() bool { return h.sinceFirstPass.isFlaky() }

func (p *casePair) getHistoryWithBaseline() caseHistory {
	return p.history.appendRun(p.baseline.verdicts)
}

// applyHistory adds to each case its verdicts in the earlier runs that are comparable with the baseline.
func (g *gate) applyHistory(history []*scorecard.Scorecard) {
	if len(history) == 0 {
		return
	}

	skipCounts := map[string]int{}
	hasSkippedCandidate := false
	for _, run := range buildHistorySides(history, g.baseline.onlyModel) {
		conflicts := scorecard.FindManifestConflicts(g.baseline.card.Manifest, run.card.Manifest)
		switch {
		case len(dropVariableMembers(conflicts)) > 0:
			skipCounts["a manifest that differs from the baseline's"]++
		case !hasSkippedCandidate && g.isCandidateRun(run):
			// As history, the candidate would make each of its own broken cases look flaky.
			hasSkippedCandidate = true
			skipCounts["the same date and verdicts as the candidate"]++
		case g.addHistoryRun(run):
			g.History++
		default:
			skipCounts["no verdicts for the baseline's model and cases"]++
		}
	}

	if slices.ContainsFunc(g.casePairs, func(p casePair) bool { return p.hasVerdicts() }) {
		for _, cause := range listSortedKeys(skipCounts) {
			g.addNote("Excluded from the history: %s with %s.", phrase.FormatCount(skipCounts[cause], "run"), cause)
		}
	}
}

// buildHistorySides builds the sides concurrently, and returns them sorted by date.
func buildHistorySides(history []*scorecard.Scorecard, model string) []side {
	runs := make([]side, len(history))
	var wg sync.WaitGroup
	for i, card := range history {
		wg.Go(func() { runs[i] = buildSide(card, model) })
	}
	wg.Wait()

	slices.SortStableFunc(runs, func(a, b side) int { return a.card.GeneratedAt.Time.Compare(b.card.GeneratedAt.Time) })
	return runs
}

func (g *gate) isCandidateRun(run side) bool {
	return run.card.GeneratedAt.Time.Equal(g.candidate.card.GeneratedAt.Time) &&
		haveSameVerdicts(run, g.candidate) && !haveSameVerdicts(run, g.baseline)
}

// addHistoryRun appends run to the history of each matching case, and reports whether there was any.
func (g *gate) addHistoryRun(run side) (isUsed bool) {
	// This join and g.casePairs both start with the baseline's cases, in the same order.
	for i, results := range joinByKey(g.baseline.cases, run.cases, g.buildCaseKey)[:len(g.baseline.cases)] {
		p := &g.casePairs[i]
		earlier := results.candidate
		if earlier == nil || !p.hasVerdicts() || earlier.verdicts.countTrials() == 0 {
			continue
		}
		if !earlier.hasMixedDigests && !isDigestMismatch(earlier.digest, p.baseline.digest) {
			p.history = p.history.appendRun(earlier.verdicts)
			isUsed = true
		}
	}
	return isUsed
}

func haveSameVerdicts(a, b side) bool {
	return slices.EqualFunc(a.cases, b.cases, func(a, b caseResult) bool {
		return a.verdicts == b.verdicts && a.firstTrial.Key() == b.firstTrial.Key()
	})
}

// computeHistoricalPassRate returns the task's pass rate over the history and the baseline.
func (t *taskCases) computeHistoricalPassRate() float64 {
	var passRate runningMean
	for _, p := range t.pairs {
		if p.hasVerdicts() {
			passRate.addValue(p.getHistoryWithBaseline().sumVerdicts().computePassRate())
		}
	}
	return passRate.computeMean()
}
