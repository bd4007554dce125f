package diff

import (
	"cmp"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// casePair is one case on both sides.
type casePair struct {
	pair[caseResult]
	task *taskCases
	// history covers the earlier runs, without the baseline.
	history caseHistory
	// isEdited is set if the case's digest differs between the sides, or within one.
	isEdited bool
	// hasLostResult is set if the candidate lacks the case's verdicts, or one of its gated scores.
	hasLostResult bool
}

// isCompared reports whether the case is unedited, and measured on both sides.
func (p *casePair) isCompared() bool {
	return p.baseline.isMeasured() && p.candidate.isMeasured() && !p.isEdited
}

// hasVerdicts reports whether the case is compared and has verdicts on both sides.
func (p *casePair) hasVerdicts() bool {
	return p.isCompared() && p.baseline.verdicts.countTrials() > 0 && p.candidate.verdicts.countTrials() > 0
}

func (p *casePair) isMissing() bool {
	return p.baseline.isMeasured() && !p.isEdited && (p.hasLostResult || !p.candidate.isMeasured())
}

func (p *casePair) isBroken() bool {
	return p.hasVerdicts() && p.baseline.verdicts.hasOnlyPasses() && p.candidate.verdicts.hasOnlyFailures()
}

// getFirstTrial returns the trial that supplies the case's names, preferring the candidate's.
func (p *casePair) getFirstTrial() *scorecard.Case { return cmp.Or(p.candidate, p.baseline).firstTrial }

func (g *gate) buildCaseKey(c caseResult) scorecard.CaseKey {
	key := c.firstTrial.Key()
	if g.ignoresModel {
		key.Model = ""
	}
	return key
}

func (g *gate) buildTaskKey(model, task string) scorecard.Key {
	return g.buildScoreKey(scorecard.Score{Model: model, Task: task})
}

// pairCases sets casePairs, and groups them into tasks.
func (g *gate) pairCases() {
	joined := joinByKey(g.baseline.cases, g.candidate.cases, g.buildCaseKey)
	g.casePairs = make([]casePair, len(joined))
	g.tasksByKey = map[scorecard.Key]*taskCases{}

	var task *taskCases
	var previous *scorecard.Case
	for i, results := range joined {
		p := &g.casePairs[i]
		p.pair = results
		if p.baseline != nil && p.candidate != nil {
			p.isEdited = p.baseline.hasMixedDigests || p.candidate.hasMixedDigests ||
				isDigestMismatch(p.baseline.digest, p.candidate.digest)
			p.hasLostResult = p.baseline.verdicts.countTrials() > 0 && p.candidate.verdicts.countTrials() == 0
		}

		trial := p.getFirstTrial()
		if previous == nil || trial.Model != previous.Model || trial.Task != previous.Task {
			task = g.findOrAddTask(g.buildTaskKey(trial.Model, trial.Task))
		}
		task.addCase(p)
		previous = trial
	}
}

func (g *gate) findOrAddTask(key scorecard.Key) *taskCases {
	task := g.tasksByKey[key]
	if task == nil {
		task = &taskCases{seriesByMetric: map[string]*series{}, isGated: len(g.Policy.Metrics) == 0}
		g.tasksByKey[key] = task
		g.tasks = append(g.tasks, task)
	}
	return task
}

// classifyCases sets g.Cases.
func (g *gate) classifyCases() {
	c := &g.Cases
	for i := range g.casePairs {
		p := &g.casePairs[i]
		before, after := p.baseline.getVerdicts(), p.candidate.getVerdicts()
		var list *[]CaseChange
		switch {
		case p.isEdited:
			list = &c.Changed
		case p.isMissing():
			list = &c.Missing
		case p.isCompared():
			c.Compared++
			switch {
			case before.isFlaky() || after.isFlaky() || p.hasVerdicts() && p.getHistoryWithBaseline().isFlaky():
				list = &c.Flaky
			case p.isBroken():
				list = &c.Broke
			case before.Failed > 0 && after.Passed > 0:
				list = &c.Fixed
			}
		case p.candidate.isMeasured():
			list = &c.Added
		}

		if list != nil {
			trial := p.getFirstTrial()
			*list = append(*list, CaseChange{trial.Model, trial.Task, trial.ID, before, after, p.history.sumVerdicts()})
		}
	}

	for _, list := range []*[]CaseChange{&c.Broke, &c.Fixed, &c.Flaky, &c.Missing, &c.Added, &c.Changed} {
		*list = schema.EnsureNonNil(*list)
	}
}
