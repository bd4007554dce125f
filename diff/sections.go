package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/diff/report"
)

// emptyCell is the table cell of a side that has no value.
const emptyCell = "-"

func buildScoreSection(c Comparison) *report.Section {
	section := &report.Section{
		Title:       "Scores",
		Header:      []string{"Change", "Model", "Score", "Baseline", "Candidate", "Delta", "95% interval", "Test"},
		NameColumns: []int{1, 2},
	}
	scoresByKind := map[string][]ScoreChange{}
	for _, score := range c.Scores {
		kind := string(score.Change)
		if score.Verdict == Regressed || score.Verdict == Inconclusive {
			kind = string(score.Verdict)
		}
		scoresByKind[kind] = append(scoresByKind[kind], score)
	}

	kinds := []string{string(Regressed), string(Inconclusive), string(Incomparable), string(Worse), string(Better)}
	for _, kind := range kinds {
		section.AddKind(kind, scoresByKind[kind], formatScoreCells)
	}
	section.AddKind("missing", c.MissingScores, func(s UnpairedScore) []string {
		return []string{s.Model, s.formatMetric(), formatValueWithN(s.Value, s.N), emptyCell, emptyCell, emptyCell, emptyCell}
	})
	section.AddKind("added", c.AddedScores, func(s UnpairedScore) []string {
		return []string{s.Model, s.formatMetric(), emptyCell, formatValueWithN(s.Value, s.N), emptyCell, emptyCell, emptyCell}
	})
	section.AddCount(string(Same), len(scoresByKind[string(Same)]))
	return section
}

func formatScoreCells(s ScoreChange) []string {
	return []string{
		s.Model, s.formatMetric(), formatValueWithN(s.Baseline, s.BaselineN), formatValueWithN(s.Candidate, s.CandidateN),
		phrase.FormatDelta(s.Delta), s.formatInterval(), formatTest(s),
	}
}

func formatTest(s ScoreChange) string {
	if s.DuplicateOf != "" {
		return "duplicate"
	}
	text := string(s.Test)
	if s.P != nil {
		text += ", " + phrase.FormatPValue(*s.P)
	}
	if s.Verdict == "" {
		text += ", not gated"
	}
	return text
}

func formatValueWithN(value float64, n int) string {
	return fmt.Sprintf("%s (n=%d)", phrase.FormatNumber(value, 4), n)
}

func buildCaseSection(c CaseChanges) *report.Section {
	section := &report.Section{
		Title:       "Cases",
		Header:      []string{"Change", "Model", "Task", "Case", "Baseline", "Candidate"},
		NameColumns: []int{1, 2, 3},
	}
	flaky := slices.Clone(c.Flaky)
	slices.SortStableFunc(flaky, func(a, b CaseChange) int { return computePermilleGain(a) - computePermilleGain(b) })

	section.AddKind("broke", c.Broke, formatCaseCells)
	section.AddKind("missing", c.Missing, formatCaseCells)
	section.AddKind("changed", c.Changed, formatCaseCells)
	section.AddKind("flaky", flaky, formatCaseCells)
	section.AddKind("fixed", c.Fixed, formatCaseCells)
	section.AddKind("added", c.Added, formatCaseCells)
	section.AddCount("stable", c.Compared-len(c.Broke)-len(c.Flaky)-len(c.Fixed))
	return section
}

// computePermilleGain returns the change in the case's pass rate, in thousandths.
func computePermilleGain(c CaseChange) int {
	return int(1000 * clampToFinite(c.Candidate.computePassRate()-c.Baseline.computePassRate()))
}

func formatCaseCells(c CaseChange) []string {
	baseline := formatPassCount(c.Baseline)
	if c.History.countTrials() > 0 {
		baseline += fmt.Sprintf(" (%d/%d earlier)", c.History.Passed, c.History.countTrials())
	}
	return []string{c.Model, c.Task, c.ID, baseline, formatPassCount(c.Candidate)}
}

func formatPassCount(counts VerdictCounts) string {
	if counts.countTrials() == 0 {
		return emptyCell
	}
	return fmt.Sprintf("%d/%d passed", counts.Passed, counts.countTrials())
}

func buildTrialSection(trials []TrialRates) *report.Section {
	section := &report.Section{
		Title:       "Trials",
		Header:      []string{"Model", "Task", "k", "pass@k", "pass^k"},
		NameColumns: []int{0, 1},
	}
	section.AddRows(trials, func(r TrialRates) []string {
		return []string{
			r.Model, r.Task, strconv.Itoa(r.K),
			fmt.Sprintf("%.3f to %.3f", r.Baseline.Any, r.Candidate.Any),
			fmt.Sprintf("%.3f to %.3f", r.Baseline.All, r.Candidate.All),
		}
	})
	return section
}

func buildModelSection(c CandidateChanges) *report.Section {
	section := &report.Section{Title: "Models", Header: []string{"Change", "Provider", "Model", "Baseline", "Candidate"}}
	section.AddKind("removed", c.Removed, func(m Candidate) []string {
		return []string{m.Provider, m.ID, formatRoles(m.Roles), emptyCell}
	})
	section.AddKind("changed", c.RolesChanged, func(m RoleChange) []string {
		return []string{m.Provider, m.ID, formatRoles(m.Baseline), formatRoles(m.Candidate)}
	})
	section.AddKind("added", c.Added, func(m Candidate) []string {
		return []string{m.Provider, m.ID, emptyCell, formatRoles(m.Roles)}
	})
	return section
}

func formatRoles(roles []string) string {
	if len(roles) == 0 {
		return "no role"
	}
	return strings.Join(roles, ", ")
}
