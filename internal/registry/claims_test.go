package registry

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// buildVerdicts returns a scorecard whose cases a, b, c… pass (P), fail (F), are unmeasured (U) or were edited and fail (E).
func buildVerdicts(verdictCodes string) string {
	cases := make([]string, len(verdictCodes))
	for i, letter := range verdictCodes {
		verdict := map[rune]string{'P': "pass", 'F': "fail", 'E': "fail", 'U': "unmeasured"}[letter]
		cases[i] = fmt.Sprintf(`{"model":"m","task":"t","id":"%c","trial":1,"verdict":%q,"digest":"sha256:%t"}`,
			'a'+i, verdict, letter == 'E')
	}
	return addMembers(buildScorecard("s"), `"manifest":{"judges":"usual"},"cases":[`+strings.Join(cases, ",")+`]`)
}

func TestClaim_RegressionSendsWebhookWithRetry(t *testing.T) {
	f, webhook := newFixtureWithAgent(t)
	const path = "/claims/fix"
	const claim = `{"scorecard":"s@1","cases":["a","b"],"issue":"https://example.com/7"}`
	f.pushScorecard(buildVerdicts("PPPF"))
	f.assertContains(f.expectStatus(400, "PUT "+path, `{"scorecard":"s","cases":["d"]}`).body, "has a failed trial")
	f.expectStatus(201, "PUT "+path, claim)

	// An unclaimed failure, an unmeasured case, an edited case and different judges are not regressions.
	for _, document := range []string{
		buildVerdicts("PPFF"), buildVerdicts("UEPP"), strings.Replace(buildVerdicts("FFPP"), "usual", "other", 1),
	} {
		f.pushScorecard(document)
	}
	f.expectStatus(201, "POST /scorecards?draft=true", buildVerdicts("FFFF"))
	requireNoError(t, f.components.claimChecker.CheckDueClaims(t.Context()))
	f.assertContains(f.getPath(path).getField("[status,checkedVersion,note]"),
		`["holding",4,"s@4: The grading settings differ`)

	webhook.setStatus(503)
	f.pushScorecard(buildVerdicts("UFPP"))
	f.pushScorecard(buildVerdicts("PPPP"))
	regressed := f.waitForField(path, "regressions.0.deliveries.0.error", "endpoint returned HTTP 503")
	f.assertEqual(regressed.getField("[status,regressions.0.scorecard.version,regressions.0.cases]"),
		`["regressed",5,["b"]]`)
	f.assertEqual(f.expectStatus(200, "PUT "+path, claim).getField("status"), "regressed")

	webhook.setStatus(200)
	requireNoError(t, f.Close())
	f.advanceClock(time.Second)
	f.startService()
	f.waitForField(path, "regressions.0.deliveries.#.[status,attempts]", `[["delivered",2]]`)
	f.advanceClock(time.Hour)
	requireNoError(t, f.components.outbox.DeliverDueMessages(t.Context()))
	webhook.runWithLock(func() {
		id := regressed.getField("regressions.0.deliveries.0.id")
		f.assertEqual(strings.Join(webhook.idempotencyKeys, " "), id+" "+id)
		f.assertEqual(gjson.Get(webhook.bodies[1], "[event,claim.id,claim.issue]").Raw,
			`["claim.regressed","fix","https://example.com/7"]`)
	})
	f.assertEqual(f.expectStatus(200, "PUT "+path, strings.Replace(claim, "s@1",
		"s", 1)).getField("[status,regressions.#]"), `["holding",1]`)
}

func TestClaim_OldBaselineIsCheckedAgainstNewestVersion(t *testing.T) {
	f := newFixture(t)
	f.pushScorecard(buildVerdicts("P"))
	f.pushScorecard(buildVerdicts("F"))
	f.expectStatus(201, "PUT /claims/old", `{"scorecard":"s@1","cases":["a"]}`)
	// A pull request's draft passes a case that fails in the newest version.
	fix := f.expectStatus(201, "POST /scorecards?draft=true", buildVerdicts("P"))
	f.expectStatus(201, "PUT /claims/pending", `{"scorecard":"`+fix.getField("scorecardId")+`","cases":["a"]}`)
	requireNoError(t, f.components.claimChecker.CheckDueClaims(t.Context()))
	f.assertEqual(f.getPath("/claims").getField("items.#.status"), `["regressed","holding"]`)
}

func TestClaim_IgnoresFailuresOfOtherModels(t *testing.T) {
	f := newFixture(t)
	f.pushScorecard(strings.Replace(buildVerdicts("PP"), `"model":"m","task":"t","id":"b"`,
		`"model":"weak","task":"t","id":"b"`, 1))
	f.expectStatus(201, "PUT /claims/c", `{"scorecard":"s","cases":["a"],"model":"m"}`)
	f.pushScorecard(strings.ReplaceAll(buildVerdicts("FF"), `"model":"m"`, `"model":"weak"`))
	f.assertEqual(f.waitForField("/claims/c", "checkedVersion", "2").getField("status"), "holding")
}

func TestClaim_SharedBaselineIsCheckedPerClaim(t *testing.T) {
	f := newFixture(t)
	f.pushScorecard(buildVerdicts("PPPF"))
	f.pushScorecard(buildVerdicts("PPPP"))
	for id, baseline := range map[string]string{"a": "s@1", "b": "s@1", "c": "s@1", "d": "s@2"} {
		f.expectStatus(201, "PUT /claims/"+id, fmt.Sprintf(`{"scorecard":%q,"cases":[%q,%[2]q]}`, baseline, id))
	}
	f.pushScorecard(buildVerdicts("PFPP"))
	f.pushScorecard(buildVerdicts("PPPF"))
	f.waitForField("/claims", "items.#.[status,checkedVersion]",
		`[["holding",4],["regressed",3],["holding",4],["regressed",4]]`)
}
