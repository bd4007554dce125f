package diff_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// readStoredComparison returns a comparison, with history and every policy field, as the registry stores it in a
// decision. Never regenerate the file to make a test pass.
func readStoredComparison(t *testing.T) (diff.Comparison, string) {
	t.Helper()
	data, err := os.ReadFile("testdata/stored-comparison.golden")
	if err != nil {
		t.Fatal(err)
	}
	var comparison diff.Comparison
	if err := json.Unmarshal(data, &comparison); err != nil {
		t.Fatal(err)
	}
	return comparison, string(data)
}

func TestComparison_StoredJSONRoundTripsExactly(t *testing.T) {
	comparison, expected := readStoredComparison(t)
	actual, err := schema.Marshal(comparison)
	if difference := cmp.Diff(expected, string(actual)+"\n"); err != nil || difference != "" {
		t.Errorf("Marshal: error = %v, output differs (-expected +actual):\n%s", err, difference)
	}
}

func TestGate_ReproducesStoredComparison(t *testing.T) {
	expected, _ := readStoredComparison(t)
	baseline := parseScorecard("old", "s:ppp*9 dead:ppp flaky:ppf*3 fixed:fff gone:ppp edited:ppp#x")
	candidate := parseScorecard("new", "s:ppp*9 dead:fff flaky:pff*3 fixed:ppp added:ppp edited:ppp#y")
	history := []*scorecard.Scorecard{parseScorecard("old", "s:p*9 dead:p flaky:f*3"), parseScorecard("other", "s:p")}

	actual, err := diff.Gate(baseline, candidate, history, expected.Policy)
	if err != nil {
		t.Fatal(err)
	}

	// Sentences may be reworded, and the last digits of a p-value depend on the CPU.
	difference := cmp.Diff(expected, actual,
		cmpopts.IgnoreFields(diff.Comparison{}, "Notes", "Baseline", "Candidate"),
		cmpopts.IgnoreFields(diff.Reason{}, "Message", "Next"),
		cmpopts.EquateApprox(1e-9, 0))
	if difference != "" {
		t.Errorf("comparison differs (-expected +actual):\n%s", difference)
	}
}
