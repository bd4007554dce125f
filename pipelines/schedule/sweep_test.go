package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

var (
	testNow   = time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC)
	testSweep = Sweep{Task: "t", Digest: "current"}
)

func newScore(model, task, digest string, ageDays int) scorecard.Score {
	score := scorecard.Score{Model: model, Task: task, Metric: "m", MeasuredAt: schema.NewDay(testNow.AddDate(0, 0, -ageDays))}
	if digest != "" {
		score.Extra = schema.Extra{digestKey: fmt.Appendf(nil, "%q", digest)}
	}
	return score
}

func newPublishedScorecard() *scorecard.Scorecard {
	return &scorecard.Scorecard{Scores: []scorecard.Score{
		newScore("FRESH", "t", "current", 30),
		newScore("stale", "t", "current", 31),
		newScore("pushed", "t", "", 1),
		newScore("changed", "t", "previous", 1),
		newScore("other-task", "u", "previous", 1),
	}}
}

func TestSweep_ListUnmeasuredFiltersByRoleAndSortsByAge(t *testing.T) {
	models := []candidates.Model{
		{ID: "shared", Provider: "costly", Roles: []string{"paid"}},
		{ID: "shared:free", Alias: "shared", Provider: "p", Roles: []string{"free:fast"}},
	}
	for _, id := range []string{"fresh", "stale", "pushed", "changed", "other-task"} {
		models = append(models, candidates.Model{ID: id, Provider: "p", Roles: []string{"fallback"}})
	}

	for roles, expected := range map[string]string{
		"":     "[{changed p/changed} {other-task p/other-task} {shared p/shared:free} {stale p/stale}]",
		"paid": "[{shared costly/shared}]",
		"free": "[{shared p/shared:free}]",
	} {
		actual := fmt.Sprint(testSweep.ListUnmeasured(models, strings.Fields(roles), newPublishedScorecard(), 30, testNow))
		if actual != expected {
			t.Errorf("subjects for roles %q = %s, expected %s", roles, actual, expected)
		}
	}
}

func TestSweep_RemoveOutdatedScoresDoesNotModifyInput(t *testing.T) {
	published := newPublishedScorecard()
	current := testSweep.RemoveOutdatedScores(published)
	if len(current.Scores) != 4 || len(published.Scores) != 5 {
		t.Errorf("result has %d scores and input %d, expected 4 and 5", len(current.Scores), len(published.Scores))
	}
}
