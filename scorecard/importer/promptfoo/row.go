package promptfoo

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// providerErrorReason is the failureReason of a row whose provider failed. A failed assertion has the reason 1.
const providerErrorReason = 2

// row is the result of one test with one provider and prompt.
type row struct {
	provider, prompt, promptIdx, testCase, vars, response        gjson.Result
	success, score, namedScores, failure, failureReason, grading gjson.Result
}

func (r *row) findField(key string) *gjson.Result {
	switch key {
	case "provider":
		return &r.provider
	case "prompt":
		return &r.prompt
	case "promptIdx":
		return &r.promptIdx
	case "testCase":
		return &r.testCase
	case "vars":
		return &r.vars
	case "response":
		return &r.response
	case "success":
		return &r.success
	case "score":
		return &r.score
	case "namedScores":
		return &r.namedScores
	case "error":
		return &r.failure
	case "failureReason":
		return &r.failureReason
	case "gradingResult":
		return &r.grading
	}
	return nil
}

// isErrored reports whether the row has a provider or grader error rather than a failed assertion. promptfoo sets
// "error" for both.
func (r *row) isErrored() bool {
	switch {
	case r.success.Bool():
		return false
	case r.failureReason.Int() == providerErrorReason:
		return true
	case strings.Contains(r.grading.Raw, `"graderError"`):
		// If another assertion was evaluated and failed, the trial failed regardless of the grader error.
		return !slices.ContainsFunc(r.grading.Get("componentResults").Array(), func(assertion gjson.Result) bool {
			return !assertion.Get("pass").Bool() && !strings.Contains(assertion.Raw, `"graderError"`)
		})
	}
	// Older versions have no failureReason.
	return r.failureReason.Int() == 0 && r.failure.Str != "" &&
		!r.grading.IsObject() && r.response.Get("output").Type == gjson.Null
}

func (r *row) isCached() bool {
	// The substring test avoids parsing most responses.
	return strings.Contains(r.response.Raw, "true") && r.response.Get("cached").Bool()
}
