package console

import (
	"cmp"
	"math"
	"slices"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/console/plot"
	"github.com/evalloop/evalloop/scorecard"
)

// maxSummaryReasons limits only the summary: the tables list every score and case.
const maxSummaryReasons = 8

// comparisonView is the view model that the diff page and the decision page share.
type comparisonView struct {
	*diff.Comparison
	ScoreChanges   paginated[scoreChangeRow]
	UnpairedScores paginated[unpairedScoreRow]
	CaseKindLinks  []link
	CaseKind       string
	CaseChanges    paginated[*diff.CaseChange]
	// HasAnswers is true if the candidate is a run of the registry, which stores its answers.
	HasAnswers bool
}

// newComparisonView does not modify comparison, which may be shared through the cache.
func newComparisonView(r *pageRequest, comparison *diff.Comparison, candidate client.Record) (*comparisonView, error) {
	view := &comparisonView{
		Comparison:     comparison,
		HasAnswers:     isRun(candidate),
		ScoreChanges:   paginate(r, "scores", sortBySeverity(comparison.Scores)),
		UnpairedScores: paginate(r, "lone", listUnpairedScores(comparison)),
	}
	addChangeBars(view.ScoreChanges.Items)
	return view, view.filterCaseChanges(r)
}

// ListTopReasons returns the first maxSummaryReasons reasons, which are the most severe.
func (v *comparisonView) ListTopReasons() []diff.Reason {
	reasons := slices.Clone(v.Reasons[:min(len(v.Reasons), maxSummaryReasons)])
	if omitted := len(v.Reasons) - maxSummaryReasons; omitted > 0 {
		reasons = append(reasons, diff.Reason{Message: "And " + formatCountOf(omitted, "more finding") + "."})
	}
	return reasons
}

// ListNextSteps returns the distinct recommendations of the top reasons.
func (v *comparisonView) ListNextSteps() []string {
	var steps []string
	for _, reason := range v.ListTopReasons() {
		if reason.Next != "" && !slices.Contains(steps, reason.Next) {
			steps = append(steps, reason.Next)
		}
	}
	return steps
}

// caseChangeGroup is the cases with one kind of change. kind is a value of the parameter cases.
type caseChangeGroup struct {
	kind    string
	changes []diff.CaseChange
}

func listCaseChangeGroups(comparison *diff.Comparison) []caseChangeGroup {
	cases := &comparison.Cases
	return []caseChangeGroup{
		{"broke", cases.Broke},
		{"fixed", cases.Fixed},
		{"flaky", cases.Flaky},
		{"missing", cases.Missing},
		{"added", cases.Added},
		{"changed", cases.Changed},
	}
}

// filterCaseChanges applies the parameters q, cases and page. The default kind is the first one with a match.
func (v *comparisonView) filterCaseChanges(r *pageRequest) error {
	var kinds []string
	matches := map[string][]*diff.CaseChange{}
	counts := map[string]int{}
	matchesSearch := r.newSearchFilter()
	for _, group := range listCaseChangeGroups(v.Comparison) {
		for i := range group.changes {
			if change := &group.changes[i]; matchesSearch(change.ID, change.Model, change.Task) {
				matches[group.kind] = append(matches[group.kind], change)
			}
		}
		kinds = append(kinds, group.kind)
		counts[group.kind] = len(matches[group.kind])
	}
	slices.SortStableFunc(kinds, func(a, b string) int { return compareTrueFirst(counts[a] > 0, counts[b] > 0) })

	selected, links, err := r.parseEnumParam("cases", kinds...)
	for i := range links {
		links[i].URL += "#cases"
	}
	v.CaseKind = selected
	v.CaseKindLinks = addLinkCounts(links, counts)
	v.CaseChanges = paginate(r, "page", matches[selected])
	return err
}

type scoreChangeRow struct {
	diff.ScoreChange
	Bar plot.Bar
}

func (c scoreChangeRow) failsGate() bool { return c.Verdict != "" && c.Verdict != diff.Pass }

// GetStatusClass returns "neutral" unless the change fails the gate or its interval excludes zero.
func (c scoreChangeRow) GetStatusClass() string {
	switch {
	case c.failsGate():
		return getStatusClass(string(c.Verdict))
	case c.Interval != nil && (c.Interval[0] > 0 || c.Interval[1] < 0):
		return getStatusClass(string(c.Change))
	}
	return "neutral"
}

// sortBySeverity returns rows in this order: failing the gate, worse, otherwise changed, unchanged.
func sortBySeverity(changes []diff.ScoreChange) []scoreChangeRow {
	rows := make([]scoreChangeRow, len(changes))
	for i, change := range changes {
		rows[i].ScoreChange = change
	}
	slices.SortStableFunc(rows, func(a, b scoreChangeRow) int {
		return cmp.Or(
			compareTrueFirst(a.failsGate(), b.failsGate()),
			compareTrueFirst(a.Change == diff.Worse, b.Change == diff.Worse),
			compareTrueFirst(a.Change != diff.Same, b.Change != diff.Same),
		)
	})
	return rows
}

// addChangeBars sets each row's Bar. Rows with the same metric share an axis that is centred on zero.
func addChangeBars(rows []scoreChangeRow) {
	extents := map[string]float64{}
	for _, row := range rows {
		extent := max(extents[row.Metric], math.Abs(row.Delta))
		if row.Interval != nil {
			extent = max(extent, -row.Interval[0], row.Interval[1])
		}
		extents[row.Metric] = extent
	}

	for i, row := range rows {
		rows[i].Bar = plot.NewSymmetricAxis(extents[row.Metric]).NewBar(row.Delta, (*[2]float64)(row.Interval))
		rows[i].Bar.GridLines = []plot.Tick{{Position: 50}}
	}
}

type unpairedScoreRow struct {
	diff.UnpairedScore
	// Status is "missing" or "added", relative to the baseline.
	Status string
}

func listUnpairedScores(comparison *diff.Comparison) []unpairedScoreRow {
	var rows []unpairedScoreRow
	for _, score := range comparison.MissingScores {
		rows = append(rows, unpairedScoreRow{UnpairedScore: score, Status: "missing"})
	}
	for _, score := range comparison.AddedScores {
		rows = append(rows, unpairedScoreRow{UnpairedScore: score, Status: "added"})
	}
	return rows
}

func formatMeasure(key diff.Key) string {
	return scorecard.Query{Task: key.Task, Metric: key.Metric, Language: key.Language, Slice: key.Slice}.String()
}

// compareTrueFirst orders true before false.
func compareTrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
