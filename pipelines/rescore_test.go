package pipelines_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/pipelines"
)

func TestRescore_DoesNotCallHarness(t *testing.T) {
	env, sim := startRouter(t)
	journal := &memoryJournal{}
	original := runPlan(t, preparePlan(t, env, harnessMember), journal)
	runRescore := func(members ...string) (*pipelines.Result, error) {
		plan, err := pipelines.PrepareRescore(t.Context(), buildRequest(t, members...), env, journal.trials)
		if err != nil {
			return nil, err
		}
		return plan.Run(t.Context(), &memoryJournal{}, nil)
	}

	unchanged, err := runRescore(harnessMember)
	requireNoError(t, err)
	assertEqual(t, "scores digest with the same judges", unchanged.ScoresDigest, original.ScoresDigest)

	editedDataset := strings.NewReplacer("Abuja", "ari", "France", "Spain").Replace(capitalsDataset)
	changed, err := runRescore(`"dataset": `+editedDataset, harnessMember, `"judges": ["contains"]`)
	requireNoError(t, err)
	assertEqual(t, "scores without the case whose input changed", formatScores(changed), "pass_rate=1/1 contains=1/1")
	if changed.ScoresDigest == original.ScoresDigest {
		t.Error("scores digest did not change with the judges")
	}
	assertEqual(t, "harness call count", sim.CallCount("acme/small"), 2)

	_, err = runRescore(harnessMember, `"pins": {"model": "paid/large"}`)
	assertEqual(t, "error for a different harness", fmt.Sprint(err),
		"nothing to rescore: no stored answer matches the current harness and inputs")
}

func TestRescore_ReusesValidGradesFromEarlierJournals(t *testing.T) {
	env, sim := startRouter(t)
	var original, firstRescore, secondRescore memoryJournal
	runPlan(t, preparePlan(t, env, harnessMember, `"judges": [`+rubricJudge+`]`), &original)

	request := buildRequest(t, harnessMember,
		`"judges": ["exact", `+rubricJudge+`, {"name": "tone", "type": "rubric", "model": "free/grader", "rubric": "Is polite."}]`)
	for _, journal := range []*memoryJournal{&firstRescore, &secondRescore} {
		plan, err := pipelines.PrepareRescore(t.Context(), request, env, original.trials, firstRescore.trials)
		requireNoError(t, err)
		assertEqual(t, "scores", formatScores(runPlan(t, plan, journal)), "pass_rate=0.5/2 exact=0.5/2 rubric=0.75/2 tone=0.75/2")
		assertEqual(t, "judge call count", sim.CallCount("grader"), 4)
	}
	assertEqual(t, "journaled trials of the rescore that made no calls", len(secondRescore.trials), 2)
}
