// Package scorecard reads and writes model-scorecard/1, a document of evaluation results, and ranks models by it.
package scorecard

import (
	"cmp"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// LiveSource is the source of the scorecard that the collector computes from routers' attempts.
// In its scores, Slice is the provider.
const LiveSource = "lodestone-live"

// Scorecard is a model-scorecard/1 document.
type Scorecard struct {
	Source      string      `json:"source"`
	GeneratedAt schema.Date `json:"generatedAt"`
	Scores      []Score     `json:"scores"`
	// Manifest contains digests of the settings that must be equal on both sides of a comparison, such as judges.
	Manifest    schema.Extra `json:"manifest,omitempty"`
	ImportNotes []ImportNote `json:"importNotes,omitempty"`
	Cases       []Case       `json:"cases,omitempty"`
	Extra       schema.Extra `json:"-"`
}

// Score is one measurement of one model.
type Score struct {
	Model          string      `json:"model"`
	Task           string      `json:"task"`
	Metric         string      `json:"metric"`
	Value          float64     `json:"value"`
	HigherIsBetter bool        `json:"higherIsBetter"`
	N              int         `json:"n"`
	MeasuredAt     schema.Date `json:"measuredAt"`
	Language       string      `json:"language,omitempty"`
	Slice          string      `json:"slice,omitempty"`
	Stderr         *float64    `json:"stderr,omitempty"`
	// DirectionAssumed is set if the metric's direction is unknown, so that HigherIsBetter is only a default.
	DirectionAssumed bool         `json:"directionAssumed,omitempty"`
	Extra            schema.Extra `json:"-"`
}

// Key identifies the quantity that a score measures.
type Key struct {
	Model, Task, Metric, Language, Slice string
}

// Key returns the score's key in lower case, because queries are case-insensitive.
func (s Score) Key() Key {
	return Key{
		Model:    strings.ToLower(s.Model),
		Task:     strings.ToLower(s.Task),
		Metric:   strings.ToLower(s.Metric),
		Language: strings.ToLower(s.Language),
		Slice:    strings.ToLower(s.Slice),
	}
}

// DeduplicateScores returns one score for each key, in order of first appearance. Among duplicates it keeps the score
// with the largest N, and then the latest MeasuredAt.
func DeduplicateScores(scores []Score) []Score {
	unique := make([]Score, 0, len(scores))
	indexes := make(map[Key]int, len(scores))
	for _, score := range scores {
		key := score.Key()
		if index, seen := indexes[key]; !seen {
			indexes[key] = len(unique)
			unique = append(unique, score)
		} else if compareEvidence(&score, &unique[index]) < 0 {
			unique[index] = score
		}
	}
	return unique
}

// compareEvidence orders scores by descending N, and then by descending MeasuredAt.
func compareEvidence(a, b *Score) int {
	return cmp.Or(cmp.Compare(b.N, a.N), b.MeasuredAt.Time.Compare(a.MeasuredAt.Time))
}

// MarshalJSON encodes the document in canonical form, including unknown fields.
func (c Scorecard) MarshalJSON() ([]byte, error) {
	type fields Scorecard
	c.Scores = schema.EnsureNonNil(c.Scores)
	return schema.MarshalWithExtra(struct {
		Schema string `json:"schema"`
		fields
	}{schema.Scorecard, fields(c)}, c.Extra)
}

// MarshalJSON encodes the score, including unknown fields.
func (s Score) MarshalJSON() ([]byte, error) {
	type fields Score
	return schema.MarshalWithExtra(fields(s), s.Extra)
}
