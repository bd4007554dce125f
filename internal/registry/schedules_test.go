package registry

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/registry/pgtest"
)

const nightlyPath = "/schedules/nightly"

func TestSchedule_PersistsAcrossRestartAndNeverOverlaps(t *testing.T) {
	f, agent := newFixtureWithAgent(t)
	spec := `{"cron":"0 9 * * *","timeZone":"Africa/Lagos","promote":{"label":"production"},"run":` +
		addMembers(agentRun, `"source":"geo"`) + `}`
	f.assertEqual(f.expectStatus(201, "PUT "+nightlyPath, spec).getField("nextAt"), "2026-11-01T08:00:00Z")

	agent.blockCallsFrom(1)
	requireNoError(t, f.Close())
	f.advanceClock(3 * 24 * time.Hour)
	f.startService()
	caughtUp := f.waitForField(nightlyPath, "fired", "1")
	f.assertEqual(caughtUp.getField("[missed,nextAt,last.outcome]"), `[2,"2026-11-04T08:00:00Z","started"]`)

	f.assertContains(f.expectStatus(409, "POST "+nightlyPath+"/fire", "").body, caughtUp.getField("last.scorecardId"))
	f.advanceClock(24 * time.Hour)
	requireNoError(t, f.components.services.Scheduler.FireDueSchedules(t.Context()))
	f.assertEqual(f.getPath(nightlyPath).getField("[fired,missed,last.outcome]"), `[1,3,"overlapped"]`)
	agent.unblockCalls()
	f.waitForField("/runs?schedule=nightly", "items.#.[status,promotion.promoted]", `[["succeeded",true]]`)

	f.assertEqual(f.expectStatus(200, "PUT "+nightlyPath, addMembers(spec, `"paused":true`)).getField("[fired,nextAt]"),
		"[1]")
	f.advanceClock(24 * time.Hour)
	requireNoError(t, f.components.services.Scheduler.FireDueSchedules(t.Context()))
	f.assertEqual(f.executeRun("POST "+nightlyPath+"/fire", "").getField("[version,schedule]"), `[2,"nightly"]`)
	f.assertEqual(f.getPath(nightlyPath).getField("[fired,missed]"), "[2,3]")
	f.expectStatus(204, "DELETE "+nightlyPath, "")
	f.expectStatus(404, "POST "+nightlyPath+"/fire", "")
}

func TestSchedule_BlockedPromotionDoesNotMoveLabel(t *testing.T) {
	f, _ := newFixtureWithAgent(t)
	const spec = `{"cron":"@daily","promote":{"label":"production","policy":{"floors":{"pass_rate":0.9}}}}`
	f.expectStatus(201, "PUT "+nightlyPath, addMembers(spec, `"run":`+addMembers(agentRun, `"source":"geo"`)))
	record := f.executeRun("POST "+nightlyPath+"/fire", "")
	f.assertEqual(record.getField("[version,promotion.promoted]"), "[1,false]")
	f.assertEqual(f.getPath("/decisions/"+record.getField("promotion.decisionId")).getField("verdict"), "regressed")
	f.expectStatus(404, "GET /scorecards/geo@production", "")
}

func TestSchedule_RejectedFiringReportsCause(t *testing.T) {
	f, _ := newFixtureWithAgent(t)
	f.expectStatus(201, "PUT "+nightlyPath, `{"cron":"@daily","run":`+agentRun+`}`)
	f.cfg.Registry.Targets = nil
	f.restartService()
	f.assertContains(f.expectStatus(409, "POST "+nightlyPath+"/fire", "").body, "unknown target")
	f.assertEqual(f.getPath(nightlyPath).getField("last.outcome"), "refused")
}

func TestSchedule_FiresOnceAcrossReplicas(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, database string) {
		agent := startAgent(t)
		cfg := newAgentConfig(t, agent)
		cfg.Registry.Database = database
		f := newFixtureWithConfig(t, cfg)
		replicas := []*fixture{f, f, f}
		if database != "" {
			replicas = []*fixture{f, newFixtureWithConfig(t, cfg), newFixtureWithConfig(t, cfg)}
		}
		f.expectStatus(201, "PUT "+nightlyPath, `{"cron":"@hourly","run":`+agentRun+`}`)
		const hours = 5
		for hour := 1; hour <= hours; hour++ {
			var firings sync.WaitGroup
			for _, replica := range replicas {
				replica.elapsed.Store(int64(time.Duration(hour) * time.Hour))
				firings.Go(func() {
					if err := replica.components.services.Scheduler.FireDueSchedules(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			firings.Wait()
			f.waitForField("/runs?status=succeeded", "items.#", fmt.Sprint(hour))
		}
		f.assertEqual(fmt.Sprint(f.getPath(nightlyPath).getField("[fired,missed]"), agent.countCalls()),
			fmt.Sprint("[", hours, ",0]", 2*hours))
	})
}

func TestSchedule_ConflictOnSharedSourceIsRejected(t *testing.T) {
	f, _ := newFixtureWithAgent(t)
	buildSweep := func(members string) string {
		return `{"cron":"@daily","measure":{"source":"s","dataset":` +
			capitalsDataset + `,"harness":{"type":"model"},` + members + `}}`
	}
	run := `{"cron":"@daily","run":` + addMembers(agentRun, `"source":"s"`) + `}`
	f.expectStatus(201, "PUT "+nightlyPath, buildSweep(`"task":"a"`))
	for spec, cause := range map[string]string{
		buildSweep(`"task":"b","judges":["contains"]`):  "uses different judges",
		buildSweep(`"task":"a","pins":{"maxTokens":5}`): "different dataset or harness",
		run: "without merge",
		addMembers(buildSweep(`"task":"a","language":"yo"`), `"promote":{"label":"production"}`): "different language",
	} {
		body := f.expectStatus(409, "PUT /schedules/second", spec).body
		f.assertContains(body, `\"nightly\"`)
		f.assertContains(body, cause)
	}
	f.expectStatus(201, "PUT /schedules/second", buildSweep(`"task":"b","judges":["contains"]`), "X-Tenant", "other")
	f.expectStatus(200, "PUT "+nightlyPath, buildSweep(`"task":"a","judges":["contains"]`))
	f.expectStatus(200, "PUT "+nightlyPath, buildSweep(`"task":"a"`))
	f.expectStatus(201, "PUT /schedules/second", buildSweep(`"task":"b","pins":{"maxTokens":5}`))
	f.expectStatus(201, "PUT /schedules/third", addMembers(run, `"merge":true`))
}
