package registry

import (
	"fmt"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/testkit"
)

func (f *fixture) countStoredTrials() string {
	count, err := store.QueryOne(f.t.Context(), f.components.db.Reader,
		store.ScanColumn[int], `SELECT count(*) FROM trials`)
	requireNoError(f.t, err)
	return fmt.Sprint(count)
}

func TestDeleteTrials_RemovesAnswersAndRetainsScores(t *testing.T) {
	skipInShortMode(t)
	f, agent := newFixtureWithAgent(t)
	f.expectStatus(201, "PUT /datasets/d/1", buildDataset(2500))
	first := f.executeRun("POST /scorecards/ingest",
		`{"source":"s","dataset":{"id":"d"},"traces":[`+buildTrace("c1", "1")+","+buildTrace("c2", "PRIVATE")+`]}`)
	second := f.executeRun("POST /scorecards/s/rescore", `{"judges":["contains"]}`)
	document := f.getPath("/scorecards/s?cases=true").body
	f.expectStatus(201, "PUT /claims/c", `{"scorecard":"s","cases":["c1"]}`)
	f.assertContains(f.expectStatus(409, "DELETE "+getRunPath(first)+"/trials", "").body,
		second.getField("scorecardId"))
	f.assertEqual(f.countStoredTrials(), "5000")

	f.assertContains(f.expectStatus(200, "DELETE "+getRunPath(first)+"/trials?force=true", "").
		getField("trialsDeletedAt"), "2026-11-01")
	f.expectStatus(200, "DELETE /scorecards/s/trials", "")
	f.assertEqual(f.countStoredTrials()+f.getPath("/scorecards/s/trials").getField("items"), "0[]")
	for _, record := range []response{first, second} {
		run, err := f.components.db.GetRun(t.Context(), "default", record.getField("scorecardId"))
		requireNoError(t, err)
		job, err := runs.LoadJob(t.Context(), f.components.db.Reader, run)
		requireNoError(t, err)
		f.assertEqual(fmt.Sprint(job.Submitted.Traces, job.Pinned.Traces), "[{ c1 [] [] []}] [{ c1 [] [] []}]")
	}
	f.assertEqual(f.getPath("/scorecards/s?cases=true").body, document)
	f.assertEqual(f.expectStatus(200, "POST /scorecards/s/verify-manifest", "").getField("checks.0.status"), "match")
	f.expectStatus(410, "POST /scorecards/s/rescore", "")

	agent.blockCallsFrom(1)
	active := f.expectStatus(202, "POST /scorecards", agentRun)
	f.assertContains(f.expectStatus(409, "DELETE "+getRunPath(active)+"/trials?force=true", "").body, "still active")
	f.expectStatus(200, "POST "+getRunPath(active)+"/cancel", "")
	f.restartService()
	f.expectStatus(200, "DELETE "+getRunPath(active)+"/trials", "")
	f.expectStatus(410, "POST "+getRunPath(active)+"/resume", "")
}

func TestRetention_TrialsExpireUnlessReferenced(t *testing.T) {
	skipInShortMode(t)
	const day = 24 * time.Hour
	f, _ := newFixtureWithAgent(t)
	f.expectStatus(201, "PUT /datasets/d/1", capitalsDataset)
	runDraft := func() response { return f.executeRun("POST /scorecards/ingest", buildIngestRequest("Paris")) }
	runVersion := func(answer string) response {
		return f.executeRun("POST /scorecards/ingest", addMembers(buildIngestRequest(answer), `"source":"s"`))
	}
	plain := runDraft()
	gated := runDraft()
	rescored := runDraft()
	f.expectStatus(200, "POST /scorecards/gate",
		buildGateRequest(gated.getField("scorecardId"), gated.getField("scorecardId")))
	old := runVersion("Nice")
	baseline := runVersion("Paris")
	f.expectStatus(201, "PUT /claims/c", `{"scorecard":"s","cases":["fr"]}`)
	regressed := runVersion("Lyon")
	f.waitForField("/claims/c", "status", "regressed")
	f.expectStatus(204, "DELETE /claims/c", "")
	newest := runVersion("Metz")
	waitForDeletion := func(last response, expected string) {
		t.Helper()
		testkit.WaitUntil(t, "the trials expire", func() bool {
			return f.getPath(getRecordPath(last)).getField("trialsDeletedAt") != ""
		})
		var counts string
		for _, run := range []response{plain, gated, rescored, old, baseline, regressed, newest} {
			counts += f.getPath(getRunPath(run) + "/trials").getField("items.#")
		}
		f.assertEqual(counts, expected)
	}
	f.advanceClock(20 * day)
	f.executeRun("POST "+getRunPath(rescored)+"/rescore", "")
	f.advanceClock(11 * day)
	waitForDeletion(plain, "0222222")

	f.cfg.Registry.KeepVersionTrials = day
	f.advanceClock(20 * day)
	f.restartService()
	waitForDeletion(old, "0200222")
	testkit.WaitUntil(t, "the expired trials are purged", func() bool { return f.countStoredTrials() == "8" })
}
