package candidates_test

import (
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

var now = time.Date(2026, 11, 10, 12, 0, 0, 0, time.UTC)

func TestMarshalJSON_RoundTripPreservesUnknownFieldsAndEmptyLists(t *testing.T) {
	const head = `{"schema":"model-candidates/1","source":"lodestone","generatedAt":"2026-11-01T09:00:00Z","models":`
	for _, canonical := range []string{
		head + `[]}`,
		head + `[{"id":"a","provider":"p","roles":[],"alias":"acme/a","price":{"in":1.50}}],"region":"<eu>"}`,
	} {
		document, err := candidates.Parse([]byte(canonical), now)
		if err != nil {
			t.Fatal(err)
		}
		if written, err := document.MarshalJSON(); string(written) != canonical {
			t.Errorf("MarshalJSON() = %s, %v; expected %s", written, err, canonical)
		}
	}
}

func newIndex(source, task string, sampleSizes map[string]int) *scorecard.Index {
	card := &scorecard.Scorecard{Source: source}
	for model, n := range sampleSizes {
		card.Scores = append(card.Scores,
			scorecard.Score{Model: model, Task: task, Metric: "m", N: n, MeasuredAt: schema.NewDay(now), Slice: "p"})
	}
	return scorecard.NewIndex(card, 1)
}

func TestFindMissing_ReturnsModelsWithoutEligibleScore(t *testing.T) {
	document := candidates.Candidates{Models: []candidates.Model{
		{ID: "A:free", Provider: "p"}, {ID: "b", Provider: "p", Alias: "a"}, {ID: "undersampled", Provider: "p"},
		{ID: "called", Provider: "p"},
	}}
	indexes := []*scorecard.Index{
		newIndex("acme", "chat", map[string]int{"a": 30, "undersampled": 29}),
		newIndex(scorecard.LiveSource, "availability", map[string]int{"called": 200}),
	}
	for task, expected := range map[string]string{
		"": "undersampled called", "chat": "undersampled called", "availability": "A:free b undersampled",
		"other": "A:free b undersampled called",
	} {
		var ids []string
		for _, model := range document.FindMissing(indexes, scorecard.Query{Task: task}, now) {
			ids = append(ids, model.ID)
		}
		if actual := strings.Join(ids, " "); actual != expected {
			t.Errorf("task %q: missing models = %s, expected %s", task, actual, expected)
		}
	}
}

func ExampleCandidates_FindMissing() {
	document, err := candidates.Parse([]byte(`{"schema": "model-candidates/1", "source": "lodestone", "generatedAt": "2026-11-01",
	"models": [
		{"id": "large:free", "provider": "openrouter", "roles": ["free:strong"]},
		{"id": "new", "provider": "openrouter", "roles": ["paid"]}
	]}`), now)
	if err != nil {
		log.Fatal(err)
	}
	card := &scorecard.Scorecard{Scores: []scorecard.Score{{Model: "large", Task: "chat", Metric: "f1", N: 100,
		MeasuredAt: schema.NewDay(now)}}}
	for _, model := range document.FindMissing([]*scorecard.Index{scorecard.NewIndex(card, 0)},
		scorecard.Query{Task: "chat"}, now) {
		fmt.Println(model.ID, model.Roles)
	}
	// Output: new [paid]
}
