package console

import (
	"strings"
	"unique"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/scorecard"
)

// caseRow aggregates the trials of one case.
type caseRow struct {
	Model, Task, ID string
	diff.VerdictCounts
	Unmeasured int
	Means      []scorecard.CaseMean
}

// ClassifyOutcome returns one of caseOutcomeFilters, other than "all".
func (c *caseRow) ClassifyOutcome() string {
	switch {
	case c.Passed > 0 && c.Failed > 0:
		return "flaky"
	case c.Passed > 0:
		return "passed"
	case c.Failed > 0:
		return "failed"
	case len(c.Means) > 0:
		return "scored"
	}
	return "unmeasured"
}

// passCount is the argument of the template "pass-count".
type passCount struct{ Passed, Trials int }

func newPassCount(counts diff.VerdictCounts) passCount {
	return passCount{Passed: counts.Passed, Trials: counts.Passed + counts.Failed}
}

// caseTable has one row for each case of a scorecard.
type caseTable []caseRow

func (t caseTable) countRows() int { return len(t) }

func (r *pageRequest) getCaseTable(record client.Record) (caseTable, error) {
	return getOrLoad(r, record.ID(), record.Cases, func(r *pageRequest) (caseTable, error) {
		card, err := r.getScorecard(record.ID(), true)
		if err != nil {
			return nil, err
		}
		return newCaseTable(card.Cases), nil
	})
}

// newCaseTable copies or interns every string. The strings in trials alias the source document, which a cached table
// would otherwise keep in memory.
func newCaseTable(trials []scorecard.Case) caseTable {
	groups := scorecard.GroupByCase(trials)
	table := make(caseTable, len(groups))
	var means []scorecard.CaseMean
	for i, group := range groups {
		first := trials[group[0]]
		row := caseRow{Model: internString(first.Model), Task: internString(first.Task), ID: strings.Clone(first.ID)}
		for _, trialIndex := range group {
			switch trials[trialIndex].Verdict {
			case scorecard.Pass:
				row.Passed++
			case scorecard.Fail:
				row.Failed++
			case scorecard.Unmeasured:
				row.Unmeasured++
			}
		}

		means = scorecard.AverageTrials(means[:0], trials, group)
		for _, mean := range means {
			// The verdict counts already show the pass rate.
			if mean.Metric != scorecard.PassRate || row.Passed+row.Failed == 0 {
				mean.Metric = internString(mean.Metric)
				row.Means = append(row.Means, mean)
			}
		}
		table[i] = row
	}
	return table
}

func internString(text string) string { return unique.Make(text).Value() }

// listCaseValues returns the per-case means that match the model, task and metric of score.
func (t caseTable) listCaseValues(score scorecard.Score) []float64 {
	var values []float64
	for _, row := range t {
		if !strings.EqualFold(row.Model, score.Model) || !strings.EqualFold(row.Task, score.Task) {
			continue
		}
		for _, mean := range row.Means {
			if strings.EqualFold(mean.Metric, score.Metric) {
				values = append(values, mean.Value())
			}
		}
	}
	return values
}
