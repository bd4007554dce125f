package registry

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit"
)

func TestRuns_InvalidRequestsAreRejectedBeforeAnyCall(t *testing.T) {
	f, agent := newFixtureWithAgent(t)
	f.pushScorecard(addMembers(buildScorecard("judged", buildScore("a", "t", 1)), `"manifest":{"judges":{"other":"sha256:1"}}`))
	buildRequest := func(members string) string { return `{"dataset":` + capitalsDataset + `,` + members + `}` }
	buildSchedule := func(members string) string { return `{"cron":"@daily",` + members + `}` }
	for _, test := range []struct{ request, body, expected string }{
		{"PUT /datasets/d/latest", capitalsDataset, "alias of the highest"},
		{"PUT /datasets/d/1", `{"cases":[{"id":"a","input":1},{"id":"a","input":2}]}`, "first used by cases[0]"},
		{"PUT /harnesses/h/1", `{"type":"command","command":["true"]}`, "not allowed on a server"},
		{"PUT /harnesses/h/1", `{"type":"model","model":"p/m","prompt":"{{inptu}}"}`, "inptu"},
		{"POST /scorecards", `{"dataset":{"id":"nope"},"harness":` + agentHarness + `}`, `dataset \"nope\" not found`},
		{"POST /scorecards", `{"harness":` + agentHarness + `}`, "dataset"},
		{"POST /scorecards",
			addMembers(agentRun, `"judges":[{"id":"nope","version":2}]`), `judge \"nope\" not found at version 2`},
		{"POST /scorecards", buildRequest(`"harness":{"type":"command","command":["true"]}`), "not allowed on a server"},
		{"POST /scorecards",
			buildRequest(`"harness":{"type":"http","target":"` + agent.url + `"}`), "configured targets: agent"},
		{"POST /scorecards", addMembers(agentRun, `"targets":{"agent":{"url":"`+agent.url+`"}}`), "targets"},
		{"POST /scorecards", addMembers(agentRun, `"sink":"nope"`), "configured sources: traces"},
		{"POST /scorecards", addMembers(agentRun, `"trials":101`), "from 1 to 100"},
		{"POST /scorecards", addMembers(agentRun, `"source":"a@b"`), "source: "},
		{"POST /scorecards", addMembers(agentRun, `"source":"lodestone-live"`), "collector"},
		{"POST /scorecards?merge=true", agentRun, "require a source"},
		{"POST /scorecards?merge=true", addMembers(agentRun, `"source":"judged"`), "different judges"},
		{"POST /scorecards/ingest", buildRequest(`"traces":[` + buildTrace("de", "Berlin") + `]`), `no case \"de\"`},
		{"POST /scorecards/ingest/pull", buildRequest(`"source":"` + agent.url + `"`), "configured sources: traces"},
		{"PUT /schedules/s", `{"cron":"soon","timeZone":"Lagos","run":` + agentRun + `}`, "timeZone"},
		{"PUT /schedules/s", buildSchedule(`"paused":true`), "one of run, pull and measure"},
		{"PUT /schedules/s", buildSchedule(`"run":` + addMembers(agentRun, `"trails":3`)), "run.trails"},
		{"PUT /schedules/s", buildSchedule(`"run":` + agentRun + `,"promote":{"label":"production"}`), "run.source"},
		{"PUT /schedules/s",
			buildSchedule(`"measure":` + buildRequest(`"harness":{"type":"model"}`)), "measure.source"},
		{"PUT /schedules/s", buildSchedule(`"measure":` + addMembers(agentRun, `"source":"s"`)), "measure.harness"},
		{"PUT /views/v", `{"groupBy":["colour"]}`, "groupBy[0]"},
		{"PUT /releases/r", `{"gates":[{"baseline":"judged"}]}`, "gates[0].candidate"},
		{"PUT /claims/c", `{"scorecard":"judged","cases":["a"],"webhooks":["` + agent.url + `"]}`,
			"available webhooks: team"},
		{"PUT /claims/c", `{"scorecard":"judged","cases":["a"],"issue":"javascript:void(0)"}`, "issue: "},
		{"PUT /claims/c", `{"scorecard":"judged","cases":["a"]}`, "no passed trial"},
		{"GET /runs?status=done", "", "must be one of"},
	} {
		f.assertContains(f.expectStatus(400, test.request, test.body).body, test.expected)
	}
	f.assertEqual(fmt.Sprint(f.getPath("/runs").getField("items"),
		f.getPath("/schedules").getField("items"), agent.countCalls()), "[][]0")
}

func TestRun_StoresTrialsAndIsDraftWithoutSource(t *testing.T) {
	f, _ := newFixtureWithAgent(t)
	draft := f.executeRun("POST /scorecards", addMembers(agentRun, `"trials":2`))
	f.assertEqual(draft.getField("[draft,kind,progress.done,progress.failed,ledger.#,cases]"), `[true,"run",4,2,1,4]`)
	f.assertEqual(f.getPath("/scorecards").getField("items"), "[]")
	failed := f.getPath(getRunPath(draft) + "/trials?verdict=fail,unmeasured&limit=1")
	f.assertEqual(failed.getField("items.#.[case,input,expected,answer,grades.0.judge]"),
		`[["ng","Lagos","Abuja","Lagos","exact"]]`)
	f.assertEqual(f.getPath(getRunPath(draft)+"/trials?verdict=fail&cursor="+failed.getField("next")).
		getField("items.#"), "1")
	f.assertEqual(f.getPath(getRunPath(draft)+"/trials?case=fr").getField("items.#.verdict"), `["pass","pass"]`)

	f.executeRun("POST /scorecards", addMembers(agentRun, `"source":"geo","model":"a"`))
	f.executeRun("POST /scorecards?merge=true", addMembers(agentRun, `"source":"geo","model":"b"`))
	f.assertEqual(f.executeRun("POST /scorecards?draft=true", addMembers(agentRun, `"source":"geo"`)).getField("draft"),
		"true")
	f.assertEqual(f.getPath("/scorecards/geo").getField(`scores.#(metric=="pass_rate")#.[model,value]`),
		`[["a",0.5],["b",0.5]]`)
	f.assertEqual(f.getPath("/runs?source=geo").getField("items.#.version"), "[2,1]")
}

func TestRun_WithNoMeasuredTrialFailsWithoutPublishing(t *testing.T) {
	f, agent := newFixtureWithAgent(t)
	agent.setStatus(500)
	failed := f.waitForRun(f.sendRequest("POST /scorecards", addMembers(agentRun, `"source":"geo"`)))
	f.assertContains(failed.getField("[status,error]"),
		`"failed","no trial was measured; case \"fr\": target \"agent\" returned HTTP 500`)
	f.expectStatus(404, "GET /scorecards/geo", "")
	agent.setStatus(200)
	f.expectStatus(200, "POST "+getRunPath(failed)+"/resume", "")
	f.assertEqual(f.waitForField(getRecordPath(failed), "status", "succeeded").getField("[version,error]"), "[1]")
}

func TestRun_ResumeAfterCancelReusesFinishedTrials(t *testing.T) {
	f, agent := newFixtureWithAgent(t)
	agent.blockCallsFrom(6)
	f.expectStatus(201, "PUT /datasets/d/1", buildDataset(10))
	run := f.expectStatus(202, "POST /scorecards", `{"dataset":{"id":"d"},"harness":`+agentHarness+`,"concurrency":1}`)
	f.waitForField(getRecordPath(run), "[status,progress.done,progress.total]", `["running",5,10]`)
	agent.waitForCalls(t, 6)
	f.assertContains(f.expectStatus(409, "GET "+getRunPath(run), "").body, "its status is running")
	f.expectStatus(409, "POST "+getRunPath(run)+"/resume", "")
	f.assertEqual(f.expectStatus(200, "POST "+getRunPath(run)+"/cancel", "").getField("status"), "cancelled")
	f.restartService()
	f.assertEqual(f.getPath(getRecordPath(run)).getField("[status,progress.done]"), `["cancelled",5]`)

	agent.unblockCalls()
	f.expectStatus(201, "PUT /datasets/d/2", capitalsDataset)
	f.expectStatus(200, "POST "+getRunPath(run)+"/resume", "")
	f.assertEqual(f.waitForRun(run).getField("[status,progress.resumed,progress.passed,origin.dataset.version]"),
		`["succeeded",5,10,"1"]`)
	f.assertEqual(fmt.Sprint(agent.countCalls()), "11")
	f.expectStatus(409, "POST "+getRunPath(run)+"/cancel", "")
}

func TestRescore_AddsRevisionAndPreservesGatedScorecard(t *testing.T) {
	f, agent := newFixtureWithAgent(t)
	listMismatches := func(run response) string {
		return f.expectStatus(200, "POST "+getRunPath(run)+"/verify-manifest", "").
			getField(`checks.#(status!="match")#.[subject,status]`)
	}
	f.expectStatus(201, "PUT /judges/j/1", `{"type":"exact"}`)
	first := f.executeRun("POST /scorecards",
		addMembers(agentRun, `"source":"geo","judges":[{"id":"j","version":"latest"}]`))
	document := f.getPath("/scorecards/geo?cases=true")
	decision := f.expectStatus(200, "POST /scorecards/gate", buildGateRequest("geo", "geo"))
	f.assertEqual(listMismatches(first), "[]")

	f.expectStatus(201, "PUT /judges/j/2", `{"type":"exact","ignoreCase":true}`)
	f.assertEqual(listMismatches(first), `[["judges.j","drifted"]]`)
	second := f.executeRun("POST /scorecards/geo/rescore", "")
	f.assertEqual(second.getField("[kind,version,origin.judges.0.version]")+listMismatches(second),
		`["rescore",2,"2"][]`)
	third := f.executeRun("POST "+getRunPath(first)+"/rescore", `{"judges":[{"type":"regex","pattern":"s$"}]}`)
	f.assertEqual(third.getField("[version,progress.passed,ledger.#.revision]"), "[3,2,[1,2,3]]")
	f.assertEqual(fmt.Sprint(agent.countCalls()), "2")

	f.assertEqual(f.getPath(getRecordPath(first)).getField("ledger"), third.getField("ledger"))
	f.assertEqual(third.getField("ledger.0"), first.getField("ledger.0"))
	if third.getField("ledger.0.scoresDigest") == third.getField("ledger.2.scoresDigest") {
		t.Error("revisions 1 and 3 have different scores and the same scoresDigest")
	}
	pinned := f.getPath("/decisions/" + decision.getField("decision.id")).getField("decision.candidate.scorecardId")
	f.assertEqual(f.getPath("/scorecards/"+pinned+"?cases=true").body, document.body)

	// Old answers must not become the newest version.
	f.pushScorecard(newScorecard("geo", 1))
	f.assertEqual(f.executeRun("POST "+getRunPath(first)+"/rescore", "").getField("[draft,ledger.#]"), "[true,4]")
	f.assertContains(f.expectStatus(409, "POST /scorecards/geo/rescore", "").body, "was pushed")
	f.assertEqual(f.expectStatus(200, "POST /scorecards/geo/verify-manifest", "").getField("checks.#.status"),
		`["unverifiable"]`)
}

func TestStopRuns_InterruptedRunResumesAfterRestart(t *testing.T) {
	skipInShortMode(t)
	f, _ := newFixtureWithAgent(t)
	run := f.expectStatus(202, "POST /scorecards",
		`{"dataset":`+capitalsDataset+`,"harness":{"type":"model","model":"p/m"}}`)
	f.waitForField(getRecordPath(run), `[error].#(%"waiting*")#|#`, "1")
	f.StopRuns()
	testkit.WaitUntil(t, "the run is released", func() bool { return f.components.worker.CountActiveRuns() == 0 })
	f.advanceClock(time.Hour)
	f.assertEqual(f.getPath(getRecordPath(run)).getField("status"), "running")

	// Before the first completed trial, an unreachable router fails the run after one minute.
	f.restartService()
	f.waitForField(getRecordPath(run), `[error].#(%"waiting*")#|#`, "1")
	f.advanceClock(2 * time.Minute)
	f.assertContains(f.waitForRun(run).getField("[status,error]"), `"failed","router is unavailable`)
}

func TestPull_UnreachableTraceSourceFailsRun(t *testing.T) {
	f, _ := newFixtureWithAgent(t)
	record := f.waitForRun(f.sendRequest("POST /scorecards/ingest/pull", `{"source":"traces","dataset":`+capitalsDataset+`}`))
	if record.getField("status") != "failed" ||
		!strings.HasPrefix(record.getField("error"), "pulling traces from traces") {
		t.Errorf("expected a failed run with a trace source error; record: %s", record.body)
	}
}

func TestRun_MergeConflictFailsBeforeAnyCall(t *testing.T) {
	f, agent := newFixtureWithAgent(t)
	agent.blockCallsFrom(1)
	first := f.expectStatus(202, "POST /scorecards?merge=true", addMembers(agentRun, `"source":"s","task":"a"`))
	agent.waitForCalls(t, 2)
	other := addMembers(agentRun, `"source":"s","task":"b","judges":["contains"]`)
	f.assertContains(f.expectStatus(409, "POST /scorecards?merge=true", other).body, first.getField("scorecardId"))

	f.expectStatus(200, "POST "+getRunPath(first)+"/cancel", "")
	f.restartService()
	agent.unblockCalls()
	f.executeRun("POST /scorecards?merge=true", other)
	f.expectStatus(200, "POST "+getRunPath(first)+"/resume", "")
	f.assertContains(f.waitForRun(first).getField("[status,error]"),
		`"failed","source: has scores from different judges`)
	f.assertEqual(fmt.Sprint(agent.countCalls()), "4")
}

func TestRun_TargetOutageFailsWithoutPublishing(t *testing.T) {
	f, agent := newFixtureWithAgent(t)
	agent.blockCallsFrom(8)
	run := f.expectStatus(202, "POST /scorecards",
		`{"source":"s","concurrency":1,"harness":`+agentHarness+`,"dataset":`+buildDataset(10)+`}`)
	agent.waitForCalls(t, 8)
	agent.setStatus(503)
	agent.unblockCalls()
	f.assertContains(f.waitForRun(run).getField("[status,error]"), `"failed","only 8 of 10 cases were measured`)
	f.expectStatus(404, "GET /scorecards/s", "")
	agent.setStatus(200)
	f.expectStatus(200, "POST "+getRunPath(run)+"/resume", "")
	f.assertEqual(f.waitForRun(run).getField("[status,version,progress.resumed,progress.passed]"),
		`["succeeded",1,8,10]`)

	// Traces need not cover the dataset.
	f.executeRun("POST /scorecards/ingest",
		`{"source":"s","dataset":`+buildDataset(10)+`,"traces":[`+buildTrace("c1", "1")+`]}`)
}
