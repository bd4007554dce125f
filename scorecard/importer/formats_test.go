package importer

import (
	"slices"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/scorecard/importer/internal/example/tap"
)

// CONTRIBUTING.md shows package tap and this registration line.
func TestRegisterFormat_AddedFormatIsDetectedAndImported(t *testing.T) {
	const output = "TAP version 14\n1..2\nok 1 - greeting\nnot ok 2 - refund\n"
	if _, err := ImportBytes("results.tap", []byte(output), Options{}); err == nil {
		t.Fatal("ImportBytes accepted TAP output before its format was registered")
	}

	original := formats
	t.Cleanup(func() { formats = original })
	formats = slices.Concat([]formatFactory{
		registerFormat(tap.NewFormat),
	}, original)

	result, err := ImportBytes("results.tap", []byte(output), Options{Model: "acme/large"})
	if err != nil {
		t.Fatal(err)
	}
	score := result.Scorecard.Scores[0]
	if result.Format != "tap" || score.Model != "acme/large" || score.Value != 0.5 || score.N != 2 {
		t.Errorf("format = %q, score = %+v; expected tap and a pass rate of 0.5 over 2 cases", result.Format, score)
	}
	if names := ListFormatNames(); !slices.Contains(names, "tap") {
		t.Errorf("ListFormatNames() = %q, expected it to contain tap", names)
	}
	if other, err := ImportBytes("results.csv", []byte("id,passed\na,1\n"), Options{}); other.Format != "table" {
		t.Errorf("CSV file: format = %q, error = %v; expected table", other.Format, err)
	}
}

func TestListFormatNames_ReturnsEachNameOnce(t *testing.T) {
	const expected = "inspect lm-eval model-scorecard/1 promptfoo table"
	if actual := strings.Join(ListFormatNames(), " "); actual != expected {
		t.Errorf("ListFormatNames() = %q, expected %q", actual, expected)
	}
}
