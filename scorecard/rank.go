package scorecard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Ranking is a list of models in ranked order.
type Ranking struct {
	Entries []RankedModel `json:"places"`
	// Note is set if the scores are not comparable. It gives the cause, and Entries are then in input order.
	Note string `json:"note,omitempty"`
}

// RankedModel is one entry of a Ranking, with the reason for its rank.
type RankedModel struct {
	Model
	// InputIndex is the model's index in the list that was passed to Rank.
	InputIndex int `json:"from"`
	// Evidence is nil for a model that has no eligible score, and therefore keeps its index.
	Evidence *Evidence `json:"evidence,omitempty"`
	Reason   string    `json:"reason"`
}

// Evidence is the score that determined a model's rank, and the scorecard version that contains it.
type Evidence struct {
	Source  string `json:"source"`
	Version int    `json:"version,omitempty"`
	Score   *Score `json:"score"`
}

// Rank sorts the models that have an eligible score among the indexes that they occupy. The other models keep their
// indexes. The sort is stable, and no model is added or dropped.
func Rank(indexes []*Index, query Query, models []Model, now time.Time) Ranking {
	indexes = selectLatestVersions(indexes)
	ranking := Ranking{Entries: make([]RankedModel, len(models))}
	eligible := make([][]scoreMatch, len(models))
	for i, model := range models {
		matches := findMatches(indexes, query, model)
		ranking.Entries[i] = RankedModel{Model: model, InputIndex: i}
		eligible[i] = slices.DeleteFunc(slices.Clone(matches), func(m scoreMatch) bool {
			return !query.isEligible(m.score, now)
		})
		if len(eligible[i]) == 0 {
			ranking.Entries[i].Reason = explainUnranked(query, matches, now)
		}
	}

	ranking.Note = disambiguateQuery(&query, eligible)
	if ranking.Note != "" {
		for i := range ranking.Entries {
			ranking.Entries[i].Reason = "position unchanged: " + ranking.Note
		}
		return ranking
	}

	for i, matches := range eligible {
		entry := &ranking.Entries[i]
		if len(matches) == 0 {
			entry.Reason = cmp.Or(entry.Reason, explainUnranked(query, nil, now))
			continue
		}
		best := selectBestMatch(matches)
		entry.Evidence = &Evidence{Source: best.index.Source, Version: best.index.Version, Score: best.score}
		entry.Reason = describeMatch(best)
	}
	sortMeasuredEntries(ranking.Entries)
	return ranking
}

// sortMeasuredEntries sorts the entries that have Evidence, best first, without moving the others.
func sortMeasuredEntries(entries []RankedModel) {
	var measured []RankedModel
	for _, entry := range entries {
		if entry.Evidence != nil {
			measured = append(measured, entry)
		}
	}
	slices.SortStableFunc(measured, func(a, b RankedModel) int {
		if a.Evidence.Score.HigherIsBetter {
			a, b = b, a
		}
		return cmp.Compare(a.Evidence.Score.Value, b.Evidence.Score.Value)
	})

	for i, entry := range entries {
		if entry.Evidence != nil {
			entries[i] = measured[0]
			measured = measured[1:]
		}
	}
}

// disambiguateQuery selects one language and one slice, stores them in query, and removes the other matches from
// matchesByModel. If the matches are not comparable, it returns the cause.
func disambiguateQuery(query *Query, matchesByModel [][]scoreMatch) (conflict string) {
	if query.Task == "" || query.Metric == "" {
		return "the query requires both a task and a metric"
	}

	dimensions := []struct {
		name     string
		selected *string
		getValue func(scoreMatch) string
		defaults []string
	}{
		{"language", &query.Language, func(m scoreMatch) string { return m.score.Language }, []string{""}},
		{"slice", &query.Slice, func(m scoreMatch) string { return m.slice }, []string{"", "avg"}},
	}
	for _, dimension := range dimensions {
		getValue := func(m scoreMatch) string { return strings.ToLower(dimension.getValue(m)) }
		values := collectDistinctValues(matchesByModel, getValue)
		if len(values) < 2 {
			continue
		}

		index := slices.IndexFunc(dimension.defaults, func(value string) bool { return slices.Contains(values, value) })
		if index < 0 {
			return fmt.Sprintf("the scores for %s differ by %s; choose one of: %s",
				query, dimension.name, strings.Join(values, ", "))
		}
		*dimension.selected = dimension.defaults[index]
		for i, matches := range matchesByModel {
			matchesByModel[i] = slices.DeleteFunc(matches, func(m scoreMatch) bool {
				return getValue(m) != *dimension.selected
			})
		}
	}
	return findDirectionConflict(query.Metric, matchesByModel)
}

// findDirectionConflict returns a message if the matches have both directions, or only assumed directions.
func findDirectionConflict(metric string, matchesByModel [][]scoreMatch) string {
	directions := collectDistinctValues(matchesByModel, func(m scoreMatch) string { return describeDirection(m.score) })
	if len(directions) > 1 {
		refs := collectDistinctValues(matchesByModel, func(m scoreMatch) string { return m.index.Ref() })
		return fmt.Sprintf("the scores in %s disagree on whether a higher %s is better", strings.Join(refs, " and "), metric)
	}

	matches := slices.Concat(matchesByModel...)
	hasKnownDirection := func(m scoreMatch) bool { return !m.score.DirectionAssumed }
	if len(matches) > 0 && !slices.ContainsFunc(matches, hasKnownDirection) {
		return fmt.Sprintf(
			"no scorecard declares the direction of metric %s; push it with --higher-is-better or --lower-is-better", metric)
	}
	return ""
}

func collectDistinctValues(matchesByModel [][]scoreMatch, getValue func(scoreMatch) string) []string {
	var values []string
	for _, matches := range matchesByModel {
		for _, m := range matches {
			values = append(values, getValue(m))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func describeDirection(score *Score) string {
	if score.HigherIsBetter {
		return "higher is better"
	}
	return "lower is better"
}

func describeMatch(m scoreMatch) string {
	score := m.score
	name := Query{Task: score.Task, Metric: score.Metric, Language: score.Language, Slice: score.Slice}
	reason := fmt.Sprintf("%s is %.6g (%s, n=%d, measured %s) in %s",
		name, score.Value, describeDirection(score), score.N, score.MeasuredAt, m.index.Ref())
	if m.distance > 0 {
		reason += ", as " + score.Model
	}
	return reason
}

// explainUnranked returns the reason for a model that has no score, or only the ineligible ones.
func explainUnranked(query Query, ineligible []scoreMatch, now time.Time) string {
	if len(ineligible) == 0 {
		return fmt.Sprintf("position unchanged: no score for %s", query)
	}

	best := selectBestMatch(ineligible)
	if best.score.N < query.getMinN() {
		return fmt.Sprintf("position unchanged: score in %s has n=%d, below minN=%d",
			best.index.Ref(), best.score.N, query.getMinN())
	}
	return fmt.Sprintf("position unchanged: score in %s is %d days old, above maxAgeDays=%d",
		best.index.Ref(), best.score.MeasuredAt.CountDaysUntil(now), query.getMaxAgeDays())
}
