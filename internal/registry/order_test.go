package registry

import (
	"fmt"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
)

func TestOrder_EachEntryReportsScoreAndVersion(t *testing.T) {
	f := newFixture(t)
	f.pushScorecard(buildScorecard("s", buildScore("a", "t", 2), buildScore("b", "t", 1)))
	f.pushScorecard(buildScorecard("s", buildScore("a", "t", 1), buildScore("b", "t", 2)))
	const lists = `{"lists":{"free":["a","unknown",{"id":"b:free","provider":"p"}],"paid":[]},"query":{"task":"t","metric":"m"}}`
	actual := f.expectStatus(200, "POST /order", lists)
	f.assertEqual(actual.getField("lists.free.models"), `["b:free","unknown","a"]`)
	f.assertEqual(actual.getField("lists.free.places.0.evidence.[source,version,score.value]"), `["s",2,2]`)
	f.assertContains(actual.getField("lists.free.places.0.reason"), "s@2")
	f.assertContains(actual.getField("lists.free.places.1.reason"), "position unchanged")
	f.assertEqual(actual.getField("lists.paid.models"), "[]")
	f.assertEqual(f.expectStatus(200, "POST /order", addMembers(lists,
		`"scorecards":["s@1"]`)).getField("lists.free.models"), `["a","unknown","b:free"]`)
	f.expectStatus(404, "POST /order", addMembers(lists, `"scorecards":["misspelt"]`))
}

func TestOrder_RanksModelsByScorecardFixture(t *testing.T) {
	f := newFixture(t)
	f.elapsed.Store(int64(30 * 24 * time.Hour))
	f.pushScorecard(string(testkit.ReadSharedData(t, "scorecards", "naija-eval.json")))
	const (
		mistral = "mistralai/mistral-small-3.2-24b-instruct"
		gemini  = "google/gemini-3.8-flash"
		sonnet  = "anthropic/claude-sonnet-5.5"
	)
	for language, best := range map[string]string{"yo": sonnet, "ig": gemini} {
		order, err := f.client.OrderLists(t.Context(), client.OrderRequest{
			Lists: map[string][]scorecard.Model{
				"paid": {{ID: mistral}, {ID: "unmeasured"}, {ID: gemini}, {ID: sonnet}},
			},
			Query: scorecard.Query{Task: "translate", Metric: "chrf++", Language: language, Slice: "avg"},
		})
		requireNoError(t, err)
		f.assertEqual(fmt.Sprint(order.Lists["paid"].Models[:2]), fmt.Sprint([]string{best, "unmeasured"}))
	}
}

func TestMissingModels_CountsOnlyCurrentQualityScores(t *testing.T) {
	f := newFixture(t)
	f.expectStatus(201, "POST /candidates", buildCandidates("a", "b", "c"))
	f.pushScorecard(buildScorecard("s", buildScore("b", "t", 1)))
	f.pushScorecard(buildScorecard("s", buildScore("a", "t", 1)))
	f.pushScorecard(buildScorecard(scorecard.LiveSource, addMembers(buildScore("c", "availability", 99), `"slice":"p"`)))
	f.expectStatus(201, "POST /scorecards?draft=true", buildScorecard("pull-request", buildScore("c", "t", 1)))
	for query, expected := range map[string]string{
		"":                            `["b","c"]`,
		"task=t&metric=m":             `["b","c"]`,
		"task=availability":           `["a","b"]`,
		"scorecards=s,lodestone-live": `["b"]`,
		"scorecards=s@1":              `["a","c"]`,
		"task=other":                  `["a","b","c"]`,
		"metric=other":                `["a","b","c"]`,
		"language=yo":                 `["a","b","c"]`,
		"slice=avg":                   `["a","b","c"]`,
		"minN=101":                    `["a","b","c"]`,
		"maxAgeDays=1":                `["a","b","c"]`,
	} {
		f.assertEqual(query+" "+f.getPath("/candidates/router/missing?"+query).getField("models.#.id"),
			query+" "+expected)
	}
	missing, err := f.client.ListMissingModels(t.Context(), "router",
		scorecard.Query{Task: "t", MinN: new(100)}, []string{"s@1"})
	if err != nil || len(missing.Models) != 2 || missing.Candidates.Version != 1 || missing.Scorecards[0].Version != 1 {
		t.Errorf("ListMissingModels = %+v, %v; expected 2 models, from version 1 of each document", missing, err)
	}
}

func TestDiff_ComparesStoredScorecardsAndCandidates(t *testing.T) {
	f := newFixture(t)
	f.pushScorecard(addMembers(newScorecard("s", 3), oneCase))
	f.pushScorecard(addMembers(newScorecard("s", 1), `"cases":[{"model":"a","task":"t","id":"c1","verdict":"fail"}]`))
	comparison, err := f.client.DiffScorecards(t.Context(), "s@1", "s")
	if err != nil || len(comparison.Scores) == 0 ||
		comparison.Scores[0].Delta != -2 || len(comparison.Cases.Broke) != 1 {
		t.Errorf("DiffScorecards = %+v, %v; expected a delta of -2 and one broken case", comparison, err)
	}
	f.expectStatus(201, "POST /candidates", buildCandidates("a"))
	f.expectStatus(201, "POST /candidates", buildCandidates("a", "b"))
	changes, err := f.client.DiffCandidates(t.Context(), "router@1", "router")
	if err != nil || len(changes.Added) != 1 || len(changes.Removed) != 0 {
		t.Errorf("DiffCandidates = %+v, %v; expected one added model", changes, err)
	}
}
