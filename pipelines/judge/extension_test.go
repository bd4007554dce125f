package judge_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/journal"
)

// runJudge grades two traces, whose answers are "Yes, it is." and "No.", with the judge in judgeJSON.
func runJudge(t *testing.T, judgeJSON string) *pipelines.Result {
	t.Helper()
	request, err := pipelines.ParseRequest(fmt.Appendf(nil, `{
		"dataset": {"cases": [{"id": "a", "input": "Is 2 even?"}, {"id": "b", "input": "Is 3 even?"}]},
		"judges": [%s],
		"traces": [
			{"caseId": "a", "events": [{"kind": "message", "role": "assistant", "text": "Yes, it is."}]},
			{"caseId": "b", "events": [{"kind": "message", "role": "user", "text": "Is 3 even?"},
				{"kind": "tool_call", "text": "mod(3, 2)"}, {"kind": "message", "role": "assistant", "text": "No."}]}]}`, judgeJSON))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := pipelines.Prepare(t.Context(), request, pipelines.Env{})
	if err != nil {
		t.Fatal(err)
	}

	file, err := journal.Open(filepath.Join(t.TempDir(), "1.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	result, err := plan.Run(t.Context(), file, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestRegistry_NewJudgeTypeGradesRun(t *testing.T) {
	result := runJudge(t, `{"type": "prefix", "prefix": "Yes"}`)
	if actual := fmt.Sprint(result.Trials[0].Verdict, " ", result.Trials[1].Verdict); actual != "pass fail" {
		t.Errorf(`verdicts = %q, expected "pass fail"`, actual)
	}
	if score := result.Scorecard.Scores[1]; score.Metric != "prefix" || score.Value != 0.5 {
		t.Errorf("score = %s %v, expected prefix 0.5", score.Metric, score.Value)
	}

	otherResult := runJudge(t, `{"type": "prefix", "prefix": "No"}`)
	if digest := result.Manifest.Judges["prefix"]; digest == otherResult.Manifest.Judges["prefix"] {
		t.Errorf("digest %q did not change with the prefix option", digest)
	}
}

func TestInput_AnswerHasMessagesAndToolCallsOfTrace(t *testing.T) {
	const expected = "[{user Is 3 even?} {assistant No.}] [{mod(3, 2)}]"
	if actual := runJudge(t, `"echo"`).Trials[1].Grades[0].Reason; actual != expected {
		t.Errorf("messages and tool calls = %s, expected %s", actual, expected)
	}
}
