package builder

import (
	"errors"
	"fmt"

	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// QualifyMetric returns "metric,slice", the name of a trial's score from an additional scorer or filter.
// lm-evaluation-harness names its keys in the same way.
func QualifyMetric(metric, slice string) string {
	if slice == "" {
		return metric
	}
	return metric + "," + slice
}

// completeScores deduplicates the scores, and adds the means of the trials' metrics that have no score yet.
func (b *Builder) completeScores() error {
	if err := b.deduplicateScores(); err != nil {
		return err
	}

	hasScore := map[scorecard.Key]bool{}
	for _, score := range b.Scores {
		key := score.Key()
		hasScore[scorecard.Key{Model: key.Model, Task: key.Task, Metric: key.Metric}] = true
		hasScore[scorecard.Key{Model: key.Model, Task: key.Task, Metric: QualifyMetric(key.Metric, key.Slice)}] = true
	}
	for _, score := range scorecard.DeriveScoresFromGroups(b.Trials, b.caseGroups, b.Date) {
		if !hasScore[score.Key()] {
			b.AddScore(score)
		}
	}

	switch {
	case len(b.Scores) == 0 && len(b.nonFiniteValues) > 0:
		return fmt.Errorf("file contains no finite score: %s", strutil.FormatList(b.nonFiniteValues))
	case len(b.Scores) == 0 && len(b.Trials) > 0:
		return fmt.Errorf("file contains no scores: all %d trials errored or have no result", len(b.Trials))
	case len(b.Scores) == 0:
		return errors.New("file contains no scores")
	case len(b.nonFiniteValues) > 0:
		b.AddNote("omitted non-finite values: %s", strutil.FormatList(b.nonFiniteValues))
	}
	return nil
}

// deduplicateScores keeps the first score of each key, and defaults its date. Two values for one key are an error.
func (b *Builder) deduplicateScores() error {
	firstValues := map[scorecard.Key]float64{}
	unique := b.Scores[:0]
	for _, score := range b.Scores {
		key := score.Key()
		firstValue, seen := firstValues[key]
		if seen && firstValue != score.Value {
			return fmt.Errorf(
				"duplicate score %s for model %s on task %s, with values %v and %v; "+
					"if a column distinguishes them, set --column HEADER=ROLE",
				score.Metric, score.Model, score.Task, firstValue, score.Value)
		} else if seen {
			continue
		}

		if score.MeasuredAt.Time.IsZero() {
			score.MeasuredAt = b.Date
		}
		firstValues[key] = score.Value
		unique = append(unique, score)
	}
	b.Scores = unique
	return nil
}
