package registry

import (
	"strings"
	"testing"
)

// requestsByRoute has a valid request for each route. The placeholders are $REF (a scorecard), $CANDIDATES,
// $DECISION, $RUN and $SPARE (succeeded runs), and $STOPPED (a cancelled run).
var requestsByRoute = map[string]struct{ path, body string }{
	"POST /scorecards":                   {"/scorecards?merge=true&draft=true", newScorecard("s", 7)},
	"GET /scorecards":                    {path: "/scorecards?newest=true"},
	"GET /scorecards/diff":               {path: "/scorecards/diff?baseline=$REF&candidate=$REF"},
	"POST /scorecards/gate":              {"/scorecards/gate", buildGateRequest("$REF", "$REF")},
	"GET /scorecards/:ref":               {path: "/scorecards/$REF?cases=true"},
	"GET /scorecards/:ref/record":        {path: "/scorecards/$REF/record"},
	"GET /scorecards/:ref/history":       {path: "/scorecards/$REF/history"},
	"GET /decisions/:id":                 {path: "/decisions/$DECISION"},
	"GET /labels":                        {path: "/labels"},
	"GET /labels/:source":                {path: "/labels/s"},
	"PUT /labels/:source/:label":         {"/labels/s/another", `{"ref":"$REF"}`},
	"GET /labels/:source/:label":         {path: "/labels/s/production"},
	"GET /labels/:source/:label/history": {path: "/labels/s/production/history"},
	"POST /candidates":                   {"/candidates", buildCandidates("other")},
	"GET /candidates":                    {path: "/candidates"},
	"GET /candidates/diff":               {path: "/candidates/diff?baseline=$CANDIDATES&candidate=router"},
	"GET /candidates/:ref":               {path: "/candidates/$CANDIDATES"},
	"GET /candidates/:ref/record":        {path: "/candidates/$CANDIDATES/record"},
	"GET /candidates/:ref/missing":       {path: "/candidates/router/missing?scorecards=$REF"},
	"GET /feed":                          {path: "/feed?refs=$REF"},
	"POST /order": {"/order",
		`{"lists":{"l":["a"]},"query":{"task":"t","metric":"m"},"scorecards":["$REF"]}`},

	"POST /scorecards/ingest":               {"/scorecards/ingest", buildIngestRequest("x")},
	"POST /scorecards/ingest/pull":          {"/scorecards/ingest/pull", `{"source":"traces","dataset":{"id":"d"}}`},
	"GET /runs":                             {path: "/runs"},
	"GET /scorecards/:ref/trials":           {path: "/scorecards/$RUN/trials"},
	"DELETE /scorecards/:ref/trials":        {path: "/scorecards/$SPARE/trials"},
	"POST /scorecards/:ref/cancel":          {path: "/scorecards/$STOPPED/cancel"},
	"POST /scorecards/:ref/resume":          {path: "/scorecards/$STOPPED/resume"},
	"POST /scorecards/:ref/rescore":         {path: "/scorecards/$RUN/rescore"},
	"POST /scorecards/:ref/verify-manifest": {path: "/scorecards/$RUN/verify-manifest"},
	"GET /datasets":                         {path: "/datasets"},
	"PUT /datasets/:id/:version":            {"/datasets/other/1", capitalsDataset},
	"GET /datasets/:id/:version":            {path: "/datasets/d/latest"},
	"GET /harnesses":                        {path: "/harnesses"},
	"PUT /harnesses/:id/:version":           {"/harnesses/other/1", agentHarness},
	"GET /harnesses/:id/:version":           {path: "/harnesses/h/1"},
	"GET /judges":                           {path: "/judges"},
	"PUT /judges/:id/:version":              {"/judges/other/1", `{"type":"exact"}`},
	"GET /judges/:id/:version":              {path: "/judges/j/1"},
	"GET /schedules":                        {path: "/schedules"},
	"PUT /schedules/:id": {"/schedules/other",
		`{"cron":"@daily","run":` + buildIngestRequest("x") + `}`},
	"GET /schedules/:id":       {path: "/schedules/one"},
	"POST /schedules/:id/fire": {path: "/schedules/one/fire"},
	"DELETE /schedules/:id":    {path: "/schedules/one"},
	"GET /claims":              {path: "/claims"},
	"PUT /claims/:id":          {"/claims/other", `{"scorecard":"$RUN","cases":["fr"],"source":"s"}`},
	"GET /claims/:id":          {path: "/claims/one"},
	"DELETE /claims/:id":       {path: "/claims/one"},
	"GET /releases":            {path: "/releases"},
	"PUT /releases/:id": {"/releases/other",
		`{"gates":[` + buildGateRequest("$REF", "$REF") + `]}`},
	"GET /releases/:id":           {path: "/releases/one"},
	"POST /releases/:id/override": {"/releases/one/override", `{"reason":"late"}`},
	"GET /views":                  {path: "/views"},
	"PUT /views/:id":              {"/views/other", `{}`},
	"GET /views/:id":              {path: "/views/one"},
	"DELETE /views/:id":           {path: "/views/one"},
}

// populateRuns creates, in tenant, one of each resource that depends on runs, with marker in its content. Called again
// with the runID and stoppedRunID that it returned, it restores the resources that a request changed.
func (f *fixture) populateRuns(tenant, marker, runID, stoppedRunID string) (string, string) {
	f.t.Helper()
	sendAsTenant := func(request, body string) response {
		f.t.Helper()
		actual := f.sendRequest(request, body, "X-Tenant", tenant)
		if actual.status/100 != 2 {
			f.t.Fatalf("%s: status %d, expected 2xx; body: %s", request, actual.status, actual.body)
		}
		return actual
	}
	if runID == "" {
		sendAsTenant("PUT /datasets/d/1", `{"cases":[{"id":"fr","input":"`+marker+`","expected":"`+marker+`"}]}`)
		sendAsTenant("PUT /harnesses/h/1", `{"type":"http","target":"agent","answerPath":"`+marker+`"}`)
		sendAsTenant("PUT /judges/j/1", `{"type":"contains","value":"`+marker+`"}`)
		runID = f.waitForRun(sendAsTenant("POST /scorecards/ingest",
			buildIngestRequest(marker)), "X-Tenant", tenant).getField("scorecardId")
		stoppedRunID = sendAsTenant("POST /scorecards", `{"dataset":{"id":"d"},"harness":{"id":"h"}}`).getField("scorecardId")
		sendAsTenant("PUT /releases/one", `{"title":"`+marker+`","gates":[`+buildGateRequest("s", runID)+`]}`)
	}
	sendAsTenant("POST /scorecards/"+stoppedRunID+"/cancel", "")
	sendAsTenant("PUT /schedules/one", `{"cron":"@daily","measure":{"source":"swept","task":"`+marker+`",
		"dataset":{"id":"d"},"harness":{"type":"model"}},"candidates":{"roles":["route"]}}`)
	sendAsTenant("PUT /claims/one", `{"title":"`+marker+`","scorecard":"`+runID+`","cases":["fr"],"source":"s"}`)
	sendAsTenant("PUT /views/one", `{"title":"`+marker+`"}`)
	return runID, stoppedRunID
}

// A tenant with the same names and an empty tenant repeat each request just after the owner has warmed the caches.
func TestTenants_NoRouteLeaksAnotherTenantsData(t *testing.T) {
	skipInShortMode(t)
	f, agent := newFixtureWithAgent(t)
	agent.blockCallsFrom(1)
	populateDocuments := func(tenant, marker string) (responses []response) {
		for _, write := range [][2]string{
			{"POST /scorecards",
				addMembers(buildScorecard("s", buildScore("a", "t", 1), buildScore(marker, "t", 2)), oneCase)},
			{"POST /scorecards",
				addMembers(buildScorecard("s", buildScore("a", "t", 2), buildScore(marker, "t", 2)), oneCase)},
			{"POST /candidates", buildCandidates(marker)},
			{putProduction, `{"version":2,"reason":"` + marker + `"}`},
		} {
			responses = append(responses, f.sendRequest(write[0], write[1], "X-Tenant", tenant))
		}
		return responses
	}
	owned := populateDocuments("owner", "SECRET")
	f.assertEqual(populateDocuments("other", "harmless")[3].getField("move.[version,how]"), `[2,"first"]`)
	id := owned[1].getField("scorecardId")
	candidatesID := owned[2].getField("candidatesId")
	decisionID := owned[3].getField("move.decisionId")
	secrets := []string{
		"SECRET", id, candidatesID, decisionID,
		owned[0].getField("digest"), owned[1].getField("digest"), owned[2].getField("digest"),
	}
	run, stopped := f.populateRuns("owner", "SECRET", "", "")
	f.populateRuns("other", "harmless", "", "")
	submitted := f.sendRequest("POST /scorecards/ingest", buildIngestRequest("SECRET"), "X-Tenant", "owner")
	spare := f.waitForRun(submitted, "X-Tenant", "owner").getField("scorecardId")
	secrets = append(secrets, run, stopped, spare)

	for _, pattern := range f.listAPIRoutes() {
		method, path, _ := strings.Cut(pattern, " ")
		if path == "/backup" {
			continue // It returns every tenant's data by design, and only to the deployment's admin.
		}
		request, listed := requestsByRoute[pattern]
		if !listed {
			t.Errorf("%s is not in requestsByRoute", pattern)
			continue
		}
		for _, ref := range []string{id, "s", "s@2", "s@production"} {
			expandPlaceholders := strings.NewReplacer("$REF", ref, "$CANDIDATES", candidatesID, "$DECISION", decisionID,
				"$RUN", run, "$STOPPED", stopped, "$SPARE", spare).Replace
			line := method + " " + expandPlaceholders(request.path)
			body := expandPlaceholders(request.body)
			if actual := f.sendRequest(line, body, "X-Tenant", "owner"); actual.status/100 != 2 {
				t.Errorf("%s as owner: status %d, expected 2xx; body: %s", line, actual.status, actual.body)
			}
			if method == "DELETE" || strings.Contains(request.path, "$STOPPED") {
				f.populateRuns("owner", "SECRET", run, stopped)
			}
			for _, tenant := range []string{"other", "default"} {
				actual := f.sendRequest(line, body, "X-Tenant", tenant)
				// Only a 404, or a feed's list of missing refs, may echo an id from the request.
				mayEcho := actual.status == 404 || actual.getField("scorecards.#") == "0"
				for _, secret := range secrets {
					if strings.Contains(actual.body, secret) && (!mayEcho || !strings.Contains(line+body, secret)) {
						t.Errorf("%s as tenant %s leaks the owner's data: status %d, body: %s",
							line, tenant, actual.status, actual.body)
					}
				}
				if actual.status == 201 && path == "/scorecards" {
					merged := f.sendRequest("GET /scorecards/"+actual.getField("scorecardId"), "", "X-Tenant", tenant)
					f.assertEqual(merged.getField(`scores.#(model=="SECRET")`), "")
				}
			}
			if method == "DELETE" {
				f.expectStatus(200, "GET "+expandPlaceholders(request.path), "", "X-Tenant", "owner")
			}
		}
	}
}
