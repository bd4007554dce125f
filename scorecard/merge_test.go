package scorecard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

func mustMerge(t *testing.T, base, update scorecard.Scorecard) *scorecard.Scorecard {
	t.Helper()
	before := string(mustMarshal(t, &base))
	merged, err := scorecard.Merge(&base, &update)
	if err != nil {
		t.Fatal(err)
	}
	assertEqual(t, before, string(mustMarshal(t, &base)))
	return merged
}

func TestMerge_ReplacesScoresByKeyAndAppendsNewScores(t *testing.T) {
	merged := mustMerge(t,
		scorecard.Scorecard{
			GeneratedAt: schema.NewDay(now), Scores: []scorecard.Score{newScore("a", 1), newScore("b", 2)},
			Extra: schema.Extra{"kept": []byte("1"), "replaced": []byte("1")},
		},
		scorecard.Scorecard{
			Source: "acme", GeneratedAt: schema.NewDay(now.AddDate(0, 0, -1)),
			Scores: []scorecard.Score{newScore("c", 3), newScore("c", 3), newScore("A", 4, withN(50))},
			Extra:  schema.Extra{"replaced": []byte("2")},
		})
	assertEqual(t, &scorecard.Scorecard{
		Source: "acme", GeneratedAt: schema.NewDay(now),
		Scores: []scorecard.Score{newScore("A", 4, withN(50)), newScore("b", 2), newScore("c", 3)},
		Extra:  schema.Extra{"kept": []byte("1"), "replaced": []byte("2")},
	}, merged)
}

func TestMerge_DropsCasesOfRemeasuredTasks(t *testing.T) {
	newTrial := func(model, id string) scorecard.Case {
		return scorecard.Case{Model: model, Task: "t", ID: id, Verdict: scorecard.Pass}
	}
	rate := withMetric(scorecard.PassRate)
	merged := mustMerge(t,
		scorecard.Scorecard{
			Scores: []scorecard.Score{newScore("rescored", 1, rate), newScore("repeated", 1, rate),
				newScore("repriced", 1, withMetric("cost"))},
			Cases: []scorecard.Case{newTrial("rerun", "old"), newTrial("rescored", "1"), newTrial("repeated", "1"),
				newTrial("repriced", "1")},
		},
		scorecard.Scorecard{
			Scores: []scorecard.Score{newScore("rescored", 0.5, rate), newScore("repeated", 1, rate),
				newScore("repriced", 2, withMetric("cost"))},
			Cases: []scorecard.Case{newTrial("rerun", "new")},
		})
	assertEqual(t, []scorecard.Case{newTrial("repeated", "1"), newTrial("repriced", "1"), newTrial("rerun", "new")}, merged.Cases)
}

func TestMerge_RejectsPartialDirectionChange(t *testing.T) {
	base := scorecard.Scorecard{Scores: []scorecard.Score{newScore("a", 1), newScore("b", 2)}}
	flipped := []scorecard.Score{newScore("a", 1, setLowerIsBetter), newScore("b", 2, setLowerIsBetter)}
	assertEqual(t, flipped, mustMerge(t, base, scorecard.Scorecard{Scores: flipped}).Scores)
	_, err := scorecard.Merge(&base, &scorecard.Scorecard{Scores: flipped[:1]})
	const expected = `scores[0].higherIsBetter: is false, but the merge's base version has the opposite direction for metric "m"`
	assertEqual(t, expected, fmt.Sprint(err))
}

func TestMerge_RejectsManifestConflictUnlessAllResultsAreReplaced(t *testing.T) {
	buildWithManifest := func(model, judges, harness string) *scorecard.Scorecard {
		return &scorecard.Scorecard{Scores: []scorecard.Score{newScore(model, 1)},
			Manifest: schema.Extra{"judges": []byte(judges), "harness": []byte(harness)}}
	}
	base := buildWithManifest("a", `{"x": 1, "y": 2}`, "1")
	_, err := scorecard.Merge(base, buildWithManifest("b", `{"x": 3}`, "1"))
	if err == nil || !strings.HasPrefix(err.Error(), "manifest.judges: differs") {
		t.Errorf("different judges for another model: error = %v, expected a manifest conflict", err)
	}
	merged, err := scorecard.Merge(base, buildWithManifest("a", `{"x": 3}`, "1"))
	if err != nil || string(merged.Manifest["judges"]) != `{"x": 3}` {
		t.Errorf("different judges for all results: Merge() = %v, %v; expected the update's manifest", merged, err)
	}
	merged, err = scorecard.Merge(base, buildWithManifest("b", `{"y":2,"x":1}`, "2"))
	if err != nil || len(merged.Manifest) != 1 || len(base.Manifest) != 2 {
		t.Errorf("different harness: Merge() = %v, %v; expected only judges in the manifest", merged, err)
	}
}

func TestMerge_PreservesImportNotesOfRemainingScores(t *testing.T) {
	merged := mustMerge(t,
		scorecard.Scorecard{Scores: []scorecard.Score{newScore("a", 1), newScore("b", 2)}, ImportNotes: []scorecard.ImportNote{
			{Model: "A", Task: "t", Text: "outdated"}, {Model: "b", Text: "stands"}, {Text: "of both"},
			{Task: "t", Text: "said again"},
		}},
		scorecard.Scorecard{Scores: []scorecard.Score{newScore("a", 3)},
			ImportNotes: []scorecard.ImportNote{{Task: "t", Text: "said again"}}})
	assertEqual(t, []scorecard.ImportNote{{Model: "b", Text: "stands"}, {Text: "of both"},
		{Task: "t", Text: "said again"}}, merged.ImportNotes)
}
