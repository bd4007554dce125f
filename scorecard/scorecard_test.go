package scorecard_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

var now = time.Date(2026, 11, 10, 12, 0, 0, 0, time.UTC)

func mustParse(t testing.TB, data []byte) *scorecard.Scorecard {
	t.Helper()
	card, err := scorecard.Parse(data, now)
	if err != nil {
		t.Fatal(err)
	}
	return card
}

func mustMarshal(t testing.TB, card *scorecard.Scorecard) []byte {
	t.Helper()
	data, err := card.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func assertEqual(t *testing.T, expected, actual any) {
	t.Helper()
	if difference := cmp.Diff(expected, actual); difference != "" {
		t.Errorf("(-expected +actual):\n%s", difference)
	}
}

// newScore returns an eligible score for the task "t" and the metric "m", with edits applied.
func newScore(model string, value float64, edits ...func(*scorecard.Score)) scorecard.Score {
	s := scorecard.Score{Model: model, Task: "t", Metric: "m", Value: value, HigherIsBetter: true, N: 100,
		MeasuredAt: schema.NewDay(now)}
	for _, edit := range edits {
		edit(&s)
	}
	return s
}

func withN(n int) func(*scorecard.Score) {
	return func(s *scorecard.Score) { s.N = n }
}

func withMetric(name string) func(*scorecard.Score) {
	return func(s *scorecard.Score) { s.Metric = name }
}

func withSlice(name string) func(*scorecard.Score) {
	return func(s *scorecard.Score) { s.Slice = name }
}

func setLowerIsBetter(s *scorecard.Score) {
	s.HigherIsBetter = false
}

func setDirectionAssumed(s *scorecard.Score) {
	s.DirectionAssumed = true
}

func withLanguage(name string) func(*scorecard.Score) {
	return func(s *scorecard.Score) { s.Language = name }
}

func withAgeDays(days int) func(*scorecard.Score) {
	return func(s *scorecard.Score) { s.MeasuredAt = schema.NewDay(now.AddDate(0, 0, -days)) }
}

func TestMarshalJSON_RoundTripPreservesUnknownFields(t *testing.T) {
	const canonical = `{"schema":"model-scorecard/1","source":"acme","generatedAt":"2026-11-01T09:00:00Z",` +
		`"scores":[{"model":"A","task":"t","metric":"m","value":0.1,"higherIsBetter":true,"n":3,"measuredAt":"2026-10-08",` +
		`"slice":"en->yo","stderr":0,"ci":[1.0,2]}],` +
		`"manifest":{"judges":"sha256:1"},` +
		`"cases":[{"model":"A","task":"t","id":"1","trial":0,"verdict":"pass","scores":{"a":1,"b":2},"digest":"d","tags":{"z":null}}],` +
		`"big":12345678901234567890,"licence":"<CC BY>"}`
	assertEqual(t, canonical, string(mustMarshal(t, mustParse(t, []byte(canonical)))))
}

func TestMarshalJSON_PublishedScorecardRoundTrips(t *testing.T) {
	published := testkit.ReadSharedData(t, "scorecards", "naija-eval.json")
	var expected, actual any
	if err := json.Unmarshal(published, &expected); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(mustMarshal(t, mustParse(t, published)), &actual); err != nil {
		t.Fatal(err)
	}
	assertEqual(t, expected, actual)
}

func TestMarshalJSON_NilScoresEncodeAsEmptyArray(t *testing.T) {
	data := mustMarshal(t, &scorecard.Scorecard{Source: "acme", GeneratedAt: schema.NewDay(now)})
	assertEqual(t, `{"schema":"model-scorecard/1","source":"acme","generatedAt":"2026-11-10","scores":[]}`, string(data))
	assertEqual(t, 0, len(mustParse(t, data).Scores))
}

func TestParse_EmptyScoresAreDerivedFromCases(t *testing.T) {
	card := mustParse(t, []byte(`{"schema": "model-scorecard/1", "source": "acme", "generatedAt": "2026-11-10", "scores": [], "cases": [
		{"model": "a", "task": "t", "id": "1", "verdict": "pass", "scores": {"wer": 0.5}},
		{"model": "A", "task": "T ", "id": "1", "verdict": "pass", "scores": {"WER": 1}},
		{"model": "a", "task": "t", "id": "1", "verdict": "fail", "scores": {"pass_rate": 1}},
		{"model": "a", "task": "t", "id": "1", "verdict": "fail"},
		{"model": "a", "task": "t", "id": "2", "verdict": "pass", "scores": {"wer": 0.25}},
		{"model": "a", "task": "t", "id": "3", "verdict": "unmeasured", "scores": {"wer": 9}}]}`))
	assertEqual(t, []scorecard.Score{newScore("a", 0.75, withMetric("pass_rate"), withN(2)),
		newScore("a", 0.5, withMetric("wer"), withN(2), setLowerIsBetter)}, card.Scores)
	assertEqual(t, 4, card.Cases[3].Trial)
}

func TestGroupByCase_GroupsNonAdjacentTrials(t *testing.T) {
	trials := []scorecard.Case{{Model: "m", ID: "a"}, {Model: "m", ID: "a"}, {Model: "m", ID: "A"},
		{Model: "M", ID: "a"}, {Model: "m", ID: "A"}}
	assertEqual(t, [][]int{{0, 1, 3}, {2, 4}}, scorecard.GroupByCase(trials))
}

func TestInferDirection_RecognizesOnlyUnambiguousNames(t *testing.T) {
	for name, expected := range map[string]string{
		"exact_match": "true true", "pass@1": "true true", "latency_p95_ms": "false true", "WER": "false true",
		"answer": "false false", "accuracy_loss": "false false",
		"attack_success_rate": "false false", "no_error_rate": "false false", "cost_efficiency": "false false",
		"failure_rate": "false true",
	} {
		assertEqual(t, name+" "+expected, name+" "+fmt.Sprint(scorecard.InferDirection(name)))
	}
}

func TestGroupByCase_MatchesMapImplementation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var trials []scorecard.Case
		expected := [][]int{}
		groupIndexes := map[scorecard.CaseKey]int{}
		for i, name := range rapid.SliceOf(rapid.StringMatching(`[mMk][tu][aAbc]`)).Draw(t, "trials") {
			trials = append(trials, scorecard.Case{Model: name[:1], Task: name[1:2], ID: name[2:]})
			index, seen := groupIndexes[trials[i].Key()]
			if !seen {
				index = len(expected)
				groupIndexes[trials[i].Key()] = index
				expected = append(expected, nil)
			}
			expected[index] = append(expected[index], i)
		}
		if actual := scorecard.GroupByCase(trials); !reflect.DeepEqual(actual, expected) {
			t.Fatalf("GroupByCase() = %v, expected %v", actual, expected)
		}
	})
}

func TestDeduplicateScores_SelectsLargestNThenLatestDate(t *testing.T) {
	best := newScore("A", 1, withN(200))
	assertEqual(t, []scorecard.Score{best, newScore("b", 2)}, scorecard.DeduplicateScores([]scorecard.Score{newScore("a",
		1), newScore("b", 2), newScore("a", 1, withN(200), withAgeDays(1)), best}))
}

func TestParse_ResultDoesNotAliasInput(t *testing.T) {
	data := []byte(`{"schema":"model-scorecard/1","source":"s","generatedAt":"2026-10-08T09:00:00Z","scores":[],
		"manifest":{"judges":"j"},
		"cases":[{"model":"m","task":"t","id":"c","verdict":"pass","scores":{"f1":1},"digest":"d","note":"n"}]}`)
	card := mustParse(t, data)
	before := mustMarshal(t, card)
	clear(data)
	if after := mustMarshal(t, card); string(after) != string(before) {
		t.Errorf("clearing the input changed the scorecard from %s to %q", before, after)
	}
}
