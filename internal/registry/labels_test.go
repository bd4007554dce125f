package registry

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/scorecard"
)

const putProduction = "PUT /labels/s/production"

func buildPromoteRequest(version int) string {
	return fmt.Sprintf(`{"version":%d}`, version)
}

// pushValues stores a version of "s" for each value.
func (f *fixture) pushValues(values ...int) {
	for _, value := range values {
		f.pushScorecard(newScorecard("s", value))
	}
}

func TestLabel_MovesOnlyOnPassOverrideOrRollback(t *testing.T) {
	f := newFixture(t)
	f.pushValues(50, 30, 70)
	f.expectStatus(404, "GET /scorecards/s@production", "")
	f.expectStatus(200, putProduction, buildPromoteRequest(1))

	pending := f.startPoll("s@production")
	blocked := f.expectStatus(409, putProduction, `{"version":2,"reason":"no override"}`)
	f.assertEqual(blocked.getField("[moved,gate.verdict,gate.decision.passed,gate.decision.baseline.version]"),
		`[false,"regressed",false,1]`)
	f.assertContains(blocked.getField("error.message"), "s@production was not moved to version 2")
	f.assertEqual(f.expectStatus(200, putProduction, buildPromoteRequest(1)).getField("moved"), "false")
	f.expectStatus(200, putProduction, `{"ref":"s","override":"not needed"}`)
	f.assertEqual((<-pending).getField("scorecards.#.[ref,version]"), `[["s@production",3]]`)

	// A version in another label's history is not a rollback for this label.
	f.expectStatus(200, "PUT /labels/s/staging", buildPromoteRequest(2))
	f.expectStatus(409, putProduction, `{"ref":"s@staging"}`)
	f.expectStatus(200, putProduction, `{"ref":"s@staging","override":"cheaper"}`)
	// Repeating an earlier promotion must not move the label, even if the gate would pass.
	f.assertContains(f.expectStatus(409, putProduction, buildPromoteRequest(3)).getField("error.message"),
		"previously pointed to version 3 and is now at version 2")
	f.expectStatus(409, putProduction, `{"version":1,"override":"as before"}`)
	f.expectStatus(200, putProduction, `{"version":3,"rollback":true}`)
	f.expectStatus(200, putProduction, `{"version":1,"rollback":true,"policy":{"floors":{"m":99}}}`)

	f.restartService()
	f.assertEqual(f.getPath("/scorecards/s@production").body, newScorecard("s", 50))
	f.assertEqual(f.getPath("/labels/s/production").getField("version"), "1")
	f.assertEqual(f.getPath("/labels/s").getField("items.#.[label,version]"), `[["production",1],["staging",2]]`)
	f.assertEqual(f.getPath("/labels?source=other").getField("items"), `[]`)
	f.assertEqual(f.getPath("/scorecards/s@2/record").getField("labels"), `["staging"]`)
	firstPage := f.getPath("/labels/s/production/history?limit=3")
	f.assertEqual(firstPage.getField("items.#.[version,fromVersion,how,reason]"),
		`[[1,3,"rollback"],[3,2,"rollback"],[2,3,"override","cheaper"]]`)
	secondPage := f.getPath("/labels/s/production/history?cursor=" + firstPage.getField("next"))
	f.assertEqual(secondPage.getField("items.#.[version,how]"), `[[3,"passed"],[1,"first"]]`)
	decision := f.getPath("/decisions/" + firstPage.getField("items.2.decisionId"))
	f.assertEqual(decision.getField("[verdict,decision.label]"), `["regressed","production"]`)
}

func TestLabel_ConcurrentPromotionsAreGatedAgainstPreviousMove(t *testing.T) {
	skipInShortMode(t)
	const versionCount = 8
	replicas := startReplicas(newFixture(t))
	f := replicas[0]
	for number := 1; number <= versionCount; number++ {
		f.pushScorecard(newScorecard("s", number*10))
	}
	for round := range 5 {
		label := fmt.Sprint("/labels/s/l", round)
		var promoters sync.WaitGroup
		for number := 1; number <= versionCount; number++ {
			promoters.Go(func() {
				replicas[number%len(replicas)].sendRequest("PUT "+label, buildPromoteRequest(number))
			})
		}
		promoters.Wait()
		// Only a higher version passes, so a gate against a stale baseline would appear as a decrease.
		previousVersion := int64(0)
		for _, move := range gjson.Get(f.getPath(label+"/history").body, "items|@reverse").Array() {
			baselineVersion := f.getPath("/decisions/" + move.Get("decisionId").Str).getField("decision.baseline.version")
			if move.Get("fromVersion").Int() != previousVersion ||
				baselineVersion != move.Get("fromVersion").String() || move.Get("version").Int() <= previousVersion {
				t.Errorf("move after version %d is %s, with baseline version %s",
					previousVersion, move.Raw, baselineVersion)
			}
			previousVersion = move.Get("version").Int()
		}
		f.assertEqual(fmt.Sprint(previousVersion), fmt.Sprint(versionCount))
	}
}

func TestLabelAndGate_InvalidRequestsReturnFieldErrorWithoutWriting(t *testing.T) {
	f := newFixture(t)
	f.pushValues(1)
	f.pushScorecard(newScorecard("other", 1))
	draft := f.expectStatus(201, "POST /scorecards?draft=true", newScorecard("s", 2)).getField("scorecardId")
	for _, test := range []struct {
		status                  int
		request, body, expected string
	}{
		{400, putProduction, `{}`, "version: must be at least 1"},
		{400, putProduction, `{"version":"1"}`, "version: must be a whole number"},
		{400, putProduction, `{"version":1,"ref":"s"}`, "cannot be combined with ref"},
		{400, putProduction, `{"version":1,"force":true}`, "unknown field"},
		{400, putProduction, `{"version":1,"override":true}`, "override: must be a string"},
		{400, putProduction, `{"version":1,"override":" "}`, "override: must be non-blank text"},
		{400, putProduction, `{"version":1,"override":"x","rollback":true}`, "cannot be combined with rollback"},
		{409, putProduction, `{"version":1,"rollback":true}`, "has never pointed to version 1"},
		{400, putProduction, `{"ref":"other"}`, "other@1 is not a version of"},
		{400, putProduction, `{"ref":"` + draft + `"}`, "is a draft"},
		{404, putProduction, buildPromoteRequest(2), "s@2"},
		{400, "PUT /labels/s/3", buildPromoteRequest(1), "label: must be a letter"},
		{400, "GET /labels/s/production/history?cursor=x", "", "cursor"},
		{404, "GET /labels/s/production/history", "", "has no label"},
		{404, "GET /decisions/dc_0", "", `decision "dc_0" not found`},
		{400, "POST /scorecards/gate", `{"baseline":"s"}`, "candidate: is missing"},
		{400, "POST /scorecards/gate", `{"baseline":"s","candidate":"s","policy":{"k":-1}}`, "policy.k"},
		{400, "POST /scorecards/gate", `{"baseline":"s","candidate":"s","policy":{"flors":{}}}`, "flors"},
		{404, "POST /scorecards/gate", `{"baseline":"s@production","candidate":"s"}`, "has no label"},
		{404, "POST /scorecards/gate",
			`{"baseline":"s@9","candidate":"s","policy":{"allowMissingBaseline":true}}`, "s@9"},
	} {
		f.assertContains(f.expectStatus(test.status, test.request, test.body).getField("error.message"), test.expected)
	}
	f.assertEqual(f.getPath("/labels").getField("items")+f.getPath("/scorecards/s/record").getField("decisions"), "[]")
}

func buildGateRequest(baseline, candidate string) string {
	return fmt.Sprintf(`{"baseline":%q,"candidate":%q}`, baseline, candidate)
}

func TestGate_DecisionIsListedOnBaselineAndCandidate(t *testing.T) {
	f := newFixture(t)
	f.pushValues(50)
	draft := f.expectStatus(201, "POST /scorecards?draft=true", newScorecard("s", 30)).getField("scorecardId")
	f.assertEqual(f.getPath("/scorecards/diff?baseline=s&candidate="+draft).getField("verdict"), "regressed")
	regressed := f.expectStatus(200, "POST /scorecards/gate", buildGateRequest("s", draft))
	first := f.expectStatus(200, "POST /scorecards/gate",
		`{"baseline":"s@production","candidate":"s","policy":{"allowMissingBaseline":true}}`)
	f.assertEqual(regressed.getField("verdict")+" "+first.getField("verdict"), "regressed pass")

	f.restartService()
	f.assertEqual(f.getPath("/decisions/"+regressed.getField("decision.id")).body, strings.TrimSpace(regressed.body))
	f.assertEqual(f.getPath("/scorecards/"+draft+"/record").getField("decisions"),
		"["+regressed.getField("decision")+"]")
	f.assertEqual(f.getPath("/scorecards/s/record").getField("decisions"),
		"["+first.getField("decision")+","+regressed.getField("decision")+"]")
}

// buildRunResults returns a scorecard of 60 cases, in which the cases at failingIndexes fail.
func buildRunResults(runNumber int, failingIndexes ...int) string {
	cases := make([]string, 60)
	for i := range cases {
		cases[i] = fmt.Sprintf(`{"model":"a","task":"t","id":"c%d","verdict":"pass"}`, i)
	}
	for _, i := range failingIndexes {
		cases[i] = strings.Replace(cases[i], "pass", "fail", 1)
	}
	return addMembers(buildScorecard("s"), fmt.Sprintf(`"run":%d,"cases":[%s]`, runNumber, strings.Join(cases, ",")))
}

func TestGate_EstimatesVarianceFromEarlierVersions(t *testing.T) {
	f := newFixture(t)
	for number := 1; number <= 12; number++ {
		f.pushScorecard(buildRunResults(number, number%2))
	}
	f.pushScorecard(buildRunResults(13, 1))
	f.pushScorecard(buildRunResults(14, 0, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29))
	f.pushScorecard(buildRunResults(15, 0))
	runGate := func(baseline, candidate string) string {
		return f.expectStatus(200, "POST /scorecards/gate", buildGateRequest(baseline,
			candidate)).getField("[verdict,decision.history.#]")
	}
	f.assertEqual(runGate("s@1", "s@2"), `["inconclusive"]`)
	f.assertEqual(runGate("s@12", "s@13"), `["pass",10]`)
	f.assertEqual(runGate("s@12", "s@11"), `["pass",9]`)
	f.assertEqual(runGate("s@12", "s@14"), `["regressed",10]`)
	f.assertEqual(f.getPath("/scorecards/s@15/history").getField("items.#.version"), "[13,12,11,10,9,8,7,6,5,4]")
	history, err := f.client.GetHistoryScorecards(t.Context(), "s@4", "s@2")
	if err != nil || len(history) != 2 || len(history[1].Cases) != 60 {
		t.Errorf("GetHistoryScorecards returned %d scorecards, %v; expected 2 with 60 cases", len(history), err)
	}
}

func TestDownsampling_RetainsVersionsReferencedByLabelOrDecision(t *testing.T) {
	f := newFixture(t)
	const live = scorecard.LiveSource
	for number := 1; number <= 6; number++ {
		f.pushScorecard(newScorecard(live, number))
	}
	f.expectStatus(200, "PUT /labels/"+live+"/good", buildPromoteRequest(1))
	f.expectStatus(200, "PUT /labels/"+live+"/good", buildPromoteRequest(2))
	f.expectStatus(200, "POST /scorecards/gate", buildGateRequest(live+"@3", live+"@4"))
	f.elapsed.Store(int64(48 * time.Hour))
	f.components.downsampleLiveVersions(t.Context())
	for number, status := range []int{200, 200, 200, 200, 410, 200} {
		f.expectStatus(status, fmt.Sprintf("GET /scorecards/%s@%d", live, number+1), "")
	}
	f.expectStatus(410, "PUT /labels/"+live+"/good", buildPromoteRequest(5))
}
