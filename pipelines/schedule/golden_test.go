package schedule

import (
	"encoding/json"
	"testing"

	"github.com/evalloop/evalloop/scorecard"
)

// The registry stores a Sweep and its Subjects in each job, and published scores hold the sweep's digest.
func TestSweep_StoredJSONMatchesReleasedFormat(t *testing.T) {
	sweep := Sweep{Task: "t", Language: "yo", Digest: "sha256:ab"}
	card := &scorecard.Scorecard{Scores: []scorecard.Score{{}}}
	sweep.TagScores(card)

	actual, err := json.Marshal([]any{sweep, Subject{Name: "m", Route: "p/m"}, card.Scores[0].Extra})
	const expected = `[{"task":"t","language":"yo","seal":"sha256:ab"},{"name":"m","route":"p/m"},{"measuredWith":"sha256:ab"}]`
	if err != nil || string(actual) != expected {
		t.Errorf("JSON = %s, error %v; expected %s", actual, err, expected)
	}
}
