package importer_test

import (
	"strings"
	"testing"
)

func buildPromptfooOutput(rows ...string) string {
	return `{"evalId":"e","results":{"version":3,"results":[` + strings.Join(rows, ",") + `]}}`
}

func buildRow(testCase, rest string) string {
	return `{"prompt":{"raw":"SECRET","label":"SECRET"},"promptIdx":0,"provider":{"id":"m"},"testCase":{` + testCase + `},` + rest + `}`
}

func TestImportPromptfoo_ConvertsRowsToTrials(t *testing.T) {
	const a, passed, cached = `"description":"a"`, `"success":true`, `"success":true,"response":{"cached":true}`
	const graderError = `{"pass":false,"metadata":{"graderError":true}}`
	runImportCases(t, []importCase{
		{name: "wrong answer is not an error",
			file: buildPromptfooOutput(buildRow(a, passed),
				buildRow(a, `"success":false,"error":"wrong","failureReason":1`),
				buildRow(a, `"success":false,"score":0,"error":"503","failureReason":2`)),
			expected: "m default pass_rate 0.5 up 1; - m a 1 pass; - m a 2 fail; - m a 3 unmeasured"},
		{name: "duplicate key", file: buildPromptfooOutput(buildRow(a, passed),
			"\n"+buildRow(a, `"success":false,`+passed)), expectedError: `line 2 has the duplicate key "success"`},
		{name: "errors in older files", file: buildPromptfooOutput(buildRow(a,
			`"success":false,"error":"wrong","response":{"output":""}`), buildRow(a, `"success":false,"error":"503"`)),
			expected: "m default pass_rate 0 up 1; - m a 1 fail; - m a 2 unmeasured"},
		{name: "grader error", file: buildPromptfooOutput(buildRow(a,
			`"success":false,"failureReason":1,"gradingResult":{"componentResults":[{"pass":true},`+graderError+`]}`),
			buildRow(a, `"success":false,"failureReason":1,"gradingResult":{"componentResults":[{"pass":false},`+graderError+`]}`)),
			expected: "m default pass_rate 0 up 1; - m a 1 unmeasured; - m a 2 fail"},
		{name: "cached repeats", file: buildPromptfooOutput(buildRow(a, cached), buildRow(a, `"success":false`),
			buildRow(`"description":"b"`, cached), buildRow(`"description":"b"`, cached)),
			expected: "m default pass_rate 0.5 up 2; - m a 1 fail; - m b 1 pass", expectedNote: "not independent trials: 2"},
		{name: "cost assertion is higher-is-better",
			file:     buildPromptfooOutput(buildRow(a, passed+`,"score":0.5,"namedScores":{"cost":1}`)),
			expected: "m default pass_rate 1 up 1; m default score 0.5 up 1; m default cost 1 up 1; - m a 1 pass {score 0.5} {cost 1}"},
		{name: "all trials errored", file: buildPromptfooOutput(buildRow(a, `"success":false,"failureReason":2`)),
			expectedError: "all 1 trials errored"},
		{name: "rows are missing", file: `{"results":[` + buildRow(a, passed) + `],"stats":{"successes":2}}`,
			expectedError: "1 of the 2 results"},
		{name: "totals with errors",
			file:          `{"results":[],"prompts":[{"provider":"m","metrics":{"testPassCount":1,"testErrorCount":9}}]}`,
			expectedError: "errored"},
	})
}

func TestImportPromptfoo_CaseIdentityDependsOnVarsAndAssertions(t *testing.T) {
	const passed = `"success":true`
	first := mustImport(buildPromptfooOutput(buildRow(`"vars":{"a":9007199254740993,"b":"x"},"assert":[1]`, passed))).Cases[0]
	for testCase, expected := range map[string][2]bool{
		`"vars":{"b": "x", "a":9007199254740993,"__repeatIndex":1},"assert":[1]`: {true, true},
		`"vars":{"a":9007199254740993,"b":"x"},"assert":[2]`:                     {true, false},
		`"vars":{"a":9007199254740992,"b":"x"},"assert":[1]`:                     {false, false},
	} {
		other := mustImport(buildPromptfooOutput(strings.ReplaceAll(buildRow(testCase, passed), "SECRET", "a new prompt"))).Cases[0]
		if actual := [2]bool{other.ID == first.ID, other.Digest == first.Digest}; actual != expected {
			t.Errorf("test %s: equality of id and digest = %v, expected %v", testCase, actual, expected)
		}
	}

	actual := mustImport(buildPromptfooOutput(
		buildRow(`"description":"a","vars":{"x":1}`, passed), buildRow(`"description":"a","vars":{"x":2}`, passed)))
	if actual.Scores[0].N != 2 {
		t.Errorf("two tests with one description: summary = %v, expected 2 cases", summarizeScorecard(actual))
	}
}
