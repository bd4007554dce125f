package scorecard

import (
	"strconv"
	"time"
)

// Index is one version of a scorecard, indexed so that ranking reads only the scores of the queried task and metric.
// It is immutable and safe for concurrent use.
type Index struct {
	Source string
	// Version is the registry's version number, or 0 for a file or a draft.
	Version int

	generatedAt time.Time
	// scores has each score under two keys: its model alone, and its model, task and metric.
	scores map[Key][]*Score
}

// NewIndex indexes card. The caller must not modify card afterwards.
func NewIndex(card *Scorecard, version int) *Index {
	index := &Index{Source: card.Source, Version: version, generatedAt: card.GeneratedAt.Time, scores: map[Key][]*Score{}}
	for i := range card.Scores {
		key := card.Scores[i].Key()
		for _, prefix := range [...]Key{{Model: key.Model}, {Model: key.Model, Task: key.Task, Metric: key.Metric}} {
			index.scores[prefix] = append(index.scores[prefix], &card.Scores[i])
		}
	}
	return index
}

// lookUpScores returns a superset of the model's scores that match query.
func (ix *Index) lookUpScores(model string, query Query) []*Score {
	if query.Task == "" || query.Metric == "" {
		return ix.scores[Score{Model: model}.Key()]
	}
	return ix.scores[Score{Model: model, Task: query.Task, Metric: query.Metric}.Key()]
}

// Ref returns the source and the version, as in "naija-eval@3".
func (ix *Index) Ref() string {
	if ix.Version == 0 {
		return ix.Source
	}
	return ix.Source + "@" + strconv.Itoa(ix.Version)
}

// selectLatestVersions returns the latest index of each source. Otherwise a superseded score with a larger N would
// take precedence over its replacement.
func selectLatestVersions(indexes []*Index) []*Index {
	var latest []*Index
	positions := map[string]int{}
	for _, index := range indexes {
		switch position, seen := positions[index.Source]; {
		case !seen:
			positions[index.Source] = len(latest)
			latest = append(latest, index)
		case index.isNewerThan(latest[position]):
			latest[position] = index
		}
	}
	return latest
}

func (ix *Index) isNewerThan(other *Index) bool {
	if ix.Version > 0 && other.Version > 0 {
		return ix.Version > other.Version
	}
	return ix.generatedAt.After(other.generatedAt)
}
