package scorecard_test

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// The registry stores and hashes these bytes. Never regenerate canonical.golden to make this test pass.
func TestMarshalJSON_MatchesStoredBytes(t *testing.T) {
	input, err := os.ReadFile("testdata/canonical-input.json")
	if err != nil {
		t.Fatal(err)
	}
	expected, err := os.ReadFile("testdata/canonical.golden")
	if err != nil {
		t.Fatal(err)
	}

	for _, data := range [][]byte{input, expected} {
		card, err := scorecard.Parse(data, now)
		if err != nil {
			t.Fatal(err)
		}
		actual, err := schema.Marshal(card)
		if difference := cmp.Diff(string(expected), string(actual)+"\n"); err != nil || difference != "" {
			t.Errorf("Marshal: error = %v, output differs (-expected +actual):\n%s", err, difference)
		}
	}
}
