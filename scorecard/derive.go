package scorecard

import (
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// DeriveScores aggregates cases into scores: for each model and task, PassRate from the verdicts, and the mean of each
// named score. Each case's trials are averaged first, so N counts cases. Directions come from InferDirection; an
// unknown direction is recorded as HigherIsBetter with DirectionAssumed.
func DeriveScores(cases []Case, measuredAt schema.Date) []Score {
	return DeriveScoresFromGroups(cases, GroupByCase(cases), measuredAt)
}

// DeriveScoresFromGroups aggregates cases into scores as DeriveScores does. groups must be the result of
// GroupByCase(cases).
func DeriveScoresFromGroups(cases []Case, groups [][]int, measuredAt schema.Date) []Score {
	var scores []Score
	scoreIndexes := map[Key]int{}
	findOrAddScore := func(trial *Case, metric string) int {
		score := Score{Model: trial.Model, Task: trial.Task, Metric: metric, MeasuredAt: measuredAt}
		index, seen := scoreIndexes[score.Key()]
		if !seen {
			higherIsBetter, known := InferDirection(metric)
			score.HigherIsBetter = higherIsBetter || !known
			score.DirectionAssumed = !known
			index = len(scores)
			scoreIndexes[score.Key()] = index
			scores = append(scores, score)
		}
		return index
	}

	var means []CaseMean
	// cachedIndexes[i] is the score of the previous case's i-th metric. Consecutive cases usually have the same
	// metrics, so it avoids most map lookups.
	var cachedIndexes []int
	for _, group := range groups {
		first := &cases[group[0]]
		means = AverageTrials(means[:0], cases, group)
		for i, mean := range means {
			if i == len(cachedIndexes) {
				cachedIndexes = append(cachedIndexes, findOrAddScore(first, mean.Metric))
			}
			score := &scores[cachedIndexes[i]]
			if score.Metric != mean.Metric || score.Task != first.Task || score.Model != first.Model {
				cachedIndexes[i] = findOrAddScore(first, mean.Metric)
				score = &scores[cachedIndexes[i]]
			}
			score.Value += mean.Value()
			score.N++
		}
	}

	for i := range scores {
		scores[i].Value /= float64(scores[i].N)
	}
	return scores
}

// CaseMean accumulates one metric over the trials of one case.
type CaseMean struct {
	Metric string
	Sum    float64
	Trials int
}

// Value returns the mean.
func (m CaseMean) Value() float64 { return m.Sum / float64(m.Trials) }

// AverageTrials appends to means one entry for each metric of the trials in group, in order of first appearance.
// group is an element of GroupByCase(cases).
func AverageTrials(means []CaseMean, cases []Case, group []int) []CaseMean {
	meanIndexes := map[string]int{}
	start := len(means)
	for _, i := range group {
		nextIndex := start
		cases[i].ForEachMeasurement(func(metric string, value float64) {
			// Fast path: the trials of a case usually list their metrics in the same order.
			index := nextIndex
			if index >= len(means) || means[index].Metric != metric {
				key := strings.ToLower(metric)
				var seen bool
				if index, seen = meanIndexes[key]; !seen {
					index = len(means)
					meanIndexes[key] = index
					means = append(means, CaseMean{Metric: metric})
				}
			}
			means[index].Sum += value
			means[index].Trials++
			nextIndex = index + 1
		})
	}
	return means
}
