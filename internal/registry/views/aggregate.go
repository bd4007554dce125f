package views

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/scorecard"
)

// dimensions maps each allowed groupBy value to the function that extracts it.
var dimensions = map[string]func(*store.Record, *scorecard.Score) string{
	"source":   func(r *store.Record, _ *scorecard.Score) string { return r.Source },
	"version":  func(r *store.Record, _ *scorecard.Score) string { return documents.NewInfo(r).Ref() },
	"model":    func(_ *store.Record, s *scorecard.Score) string { return s.Model },
	"task":     func(_ *store.Record, s *scorecard.Score) string { return s.Task },
	"metric":   func(_ *store.Record, s *scorecard.Score) string { return s.Metric },
	"language": func(_ *store.Record, s *scorecard.Score) string { return s.Language },
	"slice":    func(_ *store.Record, s *scorecard.Score) string { return s.Slice },
	"day": func(_ *store.Record, s *scorecard.Score) string {
		return s.MeasuredAt.Time.UTC().Format(time.DateOnly)
	},
}

// aggregator accumulates the rows of a view.
type aggregator struct {
	result client.ViewResult
	// rowIndexes maps a group key to its index in result.Rows.
	rowIndexes map[string]int
	// latestTimes[i] is when result.Rows[i].Latest was measured.
	latestTimes []time.Time
}

func newAggregator(view client.View) *aggregator {
	names := slices.Clone(view.GroupBy)
	if len(names) == 0 {
		names = []string{"model", "task"}
	}
	if !slices.Contains(names, "metric") {
		names = append(names, "metric")
	}
	return &aggregator{
		result:     client.ViewResult{View: view, Dimensions: names, Rows: []client.ViewRow{}},
		rowIndexes: map[string]int{},
	}
}

// addScorecard adds the matching scores of card, the content of record, to the rows. Versions must be added oldest
// first.
func (a *aggregator) addScorecard(record *store.Record, card *scorecard.Scorecard) {
	a.result.Scorecards++
	for _, score := range scorecard.DeduplicateScores(card.Scores) {
		if a.matchesFilter(&score) {
			a.addScore(record, &score)
		}
	}
}

func (a *aggregator) matchesFilter(score *scorecard.Score) bool {
	filter := a.result.Filter
	query := scorecard.Query{Task: filter.Task, Metric: filter.Metric, Language: filter.Language, Slice: filter.Slice}
	return (filter.Model == "" || strings.EqualFold(filter.Model, score.Model)) && query.MatchesScore(score)
}

func (a *aggregator) addScore(record *store.Record, score *scorecard.Score) {
	group := make([]string, len(a.result.Dimensions))
	for i, name := range a.result.Dimensions {
		group[i] = dimensions[name](record, score)
	}
	key := strings.ToLower(strings.Join(group, "\x00")) + strconv.FormatBool(score.HigherIsBetter)
	index, exists := a.rowIndexes[key]
	if !exists {
		index = len(a.result.Rows)
		a.rowIndexes[key] = index
		a.result.Rows = append(a.result.Rows,
			client.ViewRow{Group: group, Min: score.Value, Max: score.Value, HigherIsBetter: score.HigherIsBetter})
		a.latestTimes = append(a.latestTimes, score.MeasuredAt.Time)
	}

	row := &a.result.Rows[index]
	row.Scores++
	row.Mean = row.Mean + score.Value/float64(row.Scores) - row.Mean/float64(row.Scores)
	row.Min = min(row.Min, score.Value)
	row.Max = max(row.Max, score.Value)
	if !score.MeasuredAt.Time.Before(a.latestTimes[index]) {
		row.Latest = score.Value
		a.latestTimes[index] = score.MeasuredAt.Time
	}
}

// sortRows sorts by each dimension in turn: "version" in the order of first appearance, and all others as strings.
func (a *aggregator) sortRows() {
	versionColumn := slices.Index(a.result.Dimensions, "version")
	firstRowIndexes := map[string]int{}
	if versionColumn >= 0 {
		for i, row := range slices.Backward(a.result.Rows) {
			firstRowIndexes[row.Group[versionColumn]] = i
		}
	}

	slices.SortStableFunc(a.result.Rows, func(x, y client.ViewRow) int {
		for column := range x.Group {
			order := strings.Compare(x.Group[column], y.Group[column])
			if column == versionColumn {
				order = firstRowIndexes[x.Group[column]] - firstRowIndexes[y.Group[column]]
			}
			if order != 0 {
				return order
			}
		}
		return 0
	})
}
