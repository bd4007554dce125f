package scorecard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// Merge returns base with the results of update added. A score in update replaces the base score with the same key.
// If update measures a model and task again, all their base cases are dropped, because old trials do not support a new
// score. The error is a schema.Problems that lists conflicting metric directions or manifest members.
func Merge(base, update *Scorecard) (*Scorecard, error) {
	scores, changedMetrics := mergeScores(base.Scores, update.Scores)
	if err := validateMergedDirections(scores, update.Scores); err != nil {
		return nil, err
	}
	cases := mergeCases(base.Cases, update.Cases, changedMetrics)

	manifest := update.Manifest
	keepsBaseResults := len(scores) > len(DeduplicateScores(update.Scores)) || len(cases) > len(update.Cases)
	if keepsBaseResults {
		var err error
		if manifest, err = mergeManifests(base.Manifest, update.Manifest); err != nil {
			return nil, err
		}
	}

	merged := &Scorecard{
		Source:      update.Source,
		GeneratedAt: update.GeneratedAt,
		Scores:      scores,
		Cases:       cases,
		Manifest:    manifest,
		ImportNotes: mergeNotes(base, update),
		Extra:       mergeExtra(base.Extra, update.Extra),
	}
	if base.GeneratedAt.Time.After(update.GeneratedAt.Time) {
		merged.GeneratedAt = base.GeneratedAt
	}
	return merged, nil
}

// mergeScores returns base with the scores of update replaced or appended by key. changedMetrics contains the model,
// task and metric of each base score whose Value or N changed.
func mergeScores(base, update []Score) (merged []Score, changedMetrics map[Key]bool) {
	merged = DeduplicateScores(base)
	indexes := make(map[Key]int, len(merged))
	for i, score := range merged {
		indexes[score.Key()] = i
	}

	changedMetrics = map[Key]bool{}
	for _, score := range DeduplicateScores(update) {
		key := score.Key()
		index, exists := indexes[key]
		if !exists {
			merged = append(merged, score)
			continue
		}
		if score.Value != merged[index].Value || score.N != merged[index].N {
			changedMetrics[Key{Model: key.Model, Task: key.Task, Metric: key.Metric}] = true
		}
		merged[index] = score
	}
	return merged, changedMetrics
}

// validateMergedDirections rejects each score of update whose metric also has the opposite direction in merged.
func validateMergedDirections(merged, update []Score) error {
	type metricDirection struct {
		metric         string
		higherIsBetter bool
	}
	directions := map[metricDirection]bool{}
	for _, score := range merged {
		directions[metricDirection{score.Key().Metric, score.HigherIsBetter}] = true
	}

	var problems schema.Problems
	for i, score := range update {
		if directions[metricDirection{score.Key().Metric, !score.HigherIsBetter}] {
			problems.Add(fmt.Sprintf("scores[%d].higherIsBetter", i),
				"is %v, but the merge's base version has the opposite direction for metric %q",
				score.HigherIsBetter, score.Metric)
		}
	}
	return problems.Err()
}

// mergeCases returns the cases of base and update. It drops the base cases of a model and task if update has cases for
// them, or if one of the metrics that those cases measure is in changedMetrics.
func mergeCases(base, update []Case, changedMetrics map[Key]bool) []Case {
	getTaskKey := func(trial Case) Key { return Score{Model: trial.Model, Task: trial.Task}.Key() }
	staleTasks := map[Key]bool{}
	for _, trial := range update {
		staleTasks[getTaskKey(trial)] = true
	}
	for _, trial := range base {
		key := getTaskKey(trial)
		trial.ForEachMeasurement(func(metric string, _ float64) {
			if changedMetrics[Key{Model: key.Model, Task: key.Task, Metric: strings.ToLower(metric)}] {
				staleTasks[key] = true
			}
		})
	}

	kept := slices.DeleteFunc(slices.Clone(base), func(trial Case) bool { return staleTasks[getTaskKey(trial)] })
	return append(kept, update...)
}

// mergeExtra returns the members of both, preferring those of update. It modifies neither.
func mergeExtra(base, update schema.Extra) schema.Extra {
	if len(base) == 0 {
		return update
	}
	merged := maps.Clone(base)
	maps.Copy(merged, update)
	return merged
}
