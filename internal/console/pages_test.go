package console_test

import (
	"encoding/csv"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

const (
	emptyStateMarker  = `class="empty-state"`
	autoRefreshMarker = `id="auto-refresh"`
)

func TestPages_EmptyStateShowsCommand(t *testing.T) {
	f := startAllServices(t)
	for path, expectedCommand := range map[string]string{
		"/": f.services.RouterURL + "/v1/chat/completions",
		buildPath("scorecards", "show", "drafts"): "--draft",
		buildPath("labels"):                       "evalctl promote",
		buildPath("diff", "tenant", "new"):        "evalctl push",
		buildPath("scorecards", "tenant", "new"):  "evalctl push",
		buildPath("unmeasured", "tenant", "new"):  "evalloop up",
		buildPath("runs"):                         f.url + "/scorecards",
		buildPath("schedules"):                    "/schedules/",
		buildPath("claims"):                       "/claims/",
		buildPath("releases"):                     "/releases/",
		buildPath("views"):                        "/views/",
	} {
		policy := f.getPage(path).assertOK(emptyStateMarker, expectedCommand).header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("GET %s: Content-Security-Policy = %q, expected default-src 'none' and no unsafe source", path, policy)
		}
	}
}

func TestPages_EscapeUserSuppliedNames(t *testing.T) {
	const name = injectionPayload
	f := startAllServices(t, func(cfg *config.Config) { cfg.Router.Fallbacks[0].Models = []string{name, name + "2"} })
	ctx := t.Context()
	registry := f.newRegistryClient()

	f.postAttempt(name)
	for _, verdict := range []scorecard.Verdict{scorecard.Pass, scorecard.Fail} {
		scores := scorecard.CaseScores{{Metric: name, Value: 1}}
		f.pushCases(name, scorecard.Case{Model: name, Task: name, ID: name, Trial: 1, Verdict: verdict, Scores: scores})
	}
	promotion := must(registry.PromoteVersion(ctx, name, "live", client.PromoteRequest{Version: 1, Reason: name}))
	runRequest := fmt.Appendf(nil, `{"dataset": {"cases": [{"id": %[1]q, "input": %[1]q, "expected": %[1]q}]}, "model": %[1]q,
		"traces": [{"caseId": %[1]q, "events": [{"kind": "message", "role": "assistant", "text": %[1]q}]}]}`, name)
	runID := must(registry.SubmitRun(ctx, runRequest, client.PushOptions{})).ScorecardID
	testkit.WaitUntil(t, "the run is finished", func() bool { return must(registry.GetRecord(ctx, runID)).IsFinished() })
	must(registry.PutClaim(ctx, "c", client.ClaimSpec{Title: name, Scorecard: name + "@1", Cases: []string{name}}))
	gates := []client.GateRequest{{Baseline: name + "@1", Candidate: name}}
	must(registry.PutRelease(ctx, "r", client.ReleaseSpec{Title: name, Gates: gates}))
	must(registry.PutView(ctx, "v", client.ViewSpec{Filter: client.ViewFilter{Model: name}, GroupBy: []string{"task"}}))
	testkit.WaitUntil(t, "the registry has the live scorecard and the candidates", func() bool {
		return f.getPage(buildPath("leaderboard", "ref", name)).containsText("at $2.00") &&
			!f.getPage(buildPath("unmeasured")).containsText(emptyStateMarker)
	})

	const query = `select model, -1 as "=n" from attempts`
	for _, path := range []string{
		"/",
		"/?model=" + url.QueryEscape(name),
		buildPath("routers"),
		buildPath("sql", "q", query),
		buildPath("scorecards"),
		buildPath("unmeasured", "task", name),
		buildPath("leaderboard", "ref", name),
		buildPath("history", "ref", name),
		buildPath("cases", "ref", name, "q", name),
		buildPath("decisions", "ref", name+"@1"),
		buildPath("leaderboard", "ref", scorecard.LiveSource),
		buildPath("diff"),
		buildPath("diff", "baseline", name+"@1", "candidate", name),
		buildPath("decision", "id", promotion.Move.DecisionID),
		buildPath("labels"),
		buildPath("labels", "source", name, "label", "live"),
		buildPath("run", "id", runID),
		buildPath("case", "ref", runID, "id", name, "baseline", name),
		buildPath("claims"),
		buildPath("releases"),
		buildPath("views"),
		buildPath("view", "id", "v"),
	} {
		response := f.getPage(path).assertOK().assertOmits("<img/", "ZgotmplZ")
		if !strings.Contains(html.UnescapeString(response.body), name) {
			t.Errorf("GET %s: body does not contain the escaped name", path)
		}
	}
	f.getPage(buildPath("leaderboard", "ref", "no"+name)).assertResponse(http.StatusNotFound).assertOmits("<img/")

	csvText := f.getPage(buildPath("sql.csv", "q", query)).assertOK().body
	actualRows := fmt.Sprint(must(csv.NewReader(strings.NewReader(csvText)).ReadAll()))
	if expectedRows := fmt.Sprint([][]string{{"model", "'=n"}, {"'" + name, "-1"}}); actualRows != expectedRows {
		t.Errorf("CSV rows = %s, expected %s", actualRows, expectedRows)
	}
	f.getPage(buildPath("sql", "q", "drop table attempts")).
		assertResponse(http.StatusBadRequest, "SELECT", "drop table attempts</textarea>")
}

func TestPages_UnavailableServiceIsNamed(t *testing.T) {
	skipIfShort(t, "the test waits for the 5 s router timeout")
	t.Parallel()
	hangingServer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		<-request.Context().Done()
	}))
	defer hangingServer.Close()
	droppingURL := testkit.StartDroppingServer(t, "http")
	f := startRegistry(t, func(cfg *config.Config) { cfg.Registry.Routers = []string{droppingURL, hangingServer.URL} })

	f.getPage("/").assertResponse(http.StatusBadGateway, "The collector is unavailable", "collector.url")
	f.getPage(buildPath("sql", "q", "select 1")).assertResponse(http.StatusBadGateway, "The collector is unavailable")
	f.getPage(buildPath("routers")).
		assertResponse(http.StatusBadGateway, "The router is unavailable", strings.TrimPrefix(droppingURL, "http://"))
	f.getPage(buildPath("routers", "router", hangingServer.Listener.Addr().String())).
		assertResponse(http.StatusBadGateway, "timed out after 5s")

	f.pushCases("suite", newTrial("m", "a", scorecard.Pass))
	f.getPage(buildPath("leaderboard", "ref", "suite")).assertOK("No cost is known")
}

func TestPages_InvalidURLReturnsExplanation(t *testing.T) {
	f := startRegistry(t)
	f.pushCases("suite", newTrial("m", "a", scorecard.Pass))

	f.getPage("/console/nowhere").assertResponse(http.StatusNotFound, "No console page exists")
	f.getPage("/?range=1y").assertResponse(http.StatusBadRequest, "Query parameter range must be one of")
	f.getPage("/?to=soon").assertResponse(http.StatusBadRequest, "parameter to")
	f.getPage(buildPath("cases")).assertResponse(http.StatusBadRequest, "no scorecard ref")
	f.getPage(buildPath("history", "ref", "suite", "measure", "x")).assertResponse(http.StatusNotFound, "has no measure")
	f.getPage(buildPath("diff", "baseline", "suite@9", "candidate", "suite")).assertResponse(http.StatusNotFound, `value="suite@9"`)
	f.getPage(buildPath("cases", "ref", "suite"), "Sec-Fetch-Site", "cross-site").
		assertResponse(http.StatusForbidden, `href="/console/cases?ref=suite">Continue`).
		assertOmits("<table")
}

func TestRoutersPage_MarksSkippedModelInEveryProfile(t *testing.T) {
	f := startAllServices(t)
	testkit.WaitUntil(t, "the circuit breaker of the only model is open", func() bool {
		f.sendChat("fast", "")
		response := f.getPage(buildPath("routers")).assertOK()
		return response.containsText(">lab/only</s>") && response.containsText("seconds from now")
	})
}

func TestLeaderboardPage_ShowsRanksAndConfidenceIntervals(t *testing.T) {
	f := startRegistry(t)
	today := schema.NewDay(time.Now())
	f.pushScorecard(&scorecard.Scorecard{Source: "suite", GeneratedAt: today, Scores: []scorecard.Score{
		{Model: "m", Task: "code", Metric: "pass_rate", Value: 13.0 / 16, N: 16, HigherIsBetter: true, MeasuredAt: today},
		{Model: "worse", Task: "asr", Metric: "wer", Value: 30, N: 100, MeasuredAt: today},
		{Model: "better", Task: "asr", Metric: "wer", Value: 20, N: 100, Stderr: new(1.0), MeasuredAt: today},
		{Model: "equal", Task: "asr", Metric: "wer", Value: 20, N: 100, MeasuredAt: today},
	}})
	f.getPage(buildPath("leaderboard", "ref", "suite")).assertOK("0.57 to 0.934", ">low n<")
	f.getPage(buildPath("leaderboard", "ref", "suite", "measure", "asr wer")).
		assertOK("Lower is better", "18 to 22", ">1</span><b>better", ">1</span><b>equal", ">3</span><b>worse")

	var cases []scorecard.Case
	for i, value := range []float64{1, 2, 3} {
		scores := scorecard.CaseScores{{Metric: "grade", Value: value}}
		cases = append(cases, scorecard.Case{Model: "m", Task: "t", ID: fmt.Sprint(i), Trial: 1, Scores: scores})
	}
	// The interval is 2 ± 4.303/√3, from Student's t with two degrees of freedom.
	f.getPage(buildPath("leaderboard", "ref", f.pushCases("graded", cases...).Ref())).
		assertOK("-0.484 to 4.48", "does not specify whether higher is better")
}

func TestLeaderboardPage_UsesScaleAndLatencyOfSelectedMeasure(t *testing.T) {
	f := startRegistry(t)
	today := schema.NewDay(time.Now())
	f.pushScorecard(&scorecard.Scorecard{Source: "suite", GeneratedAt: today, Scores: []scorecard.Score{
		{Model: "good", Task: "code", Metric: "pass_rate", Value: 80, N: 100, HigherIsBetter: true, MeasuredAt: today},
		{Model: "poor", Task: "code", Metric: "pass_rate", Value: 1, N: 100, HigherIsBetter: true, MeasuredAt: today},
		{Model: "good", Task: "code", Metric: "latency_p50_ms", Value: 437, N: 100, MeasuredAt: today},
		{Model: "good", Task: "essay", Metric: "latency_p50_ms", Value: 913, N: 100, MeasuredAt: today},
	}})

	// The value 80 implies percentages, so the value 1 is 1%, not 100%.
	f.getPage(buildPath("leaderboard", "ref", "suite")).assertOK("0.177 to 5.45", "437 ms").assertOmits("913 ms")
}

func TestRunPage_ShowsProgressAndRefreshesUntilFinished(t *testing.T) {
	sim := startSimulator(t)
	sim.SetModel("lab/only", simulator.Behaviour{Fault: simulator.FaultHang})
	f := startAllServices(t, func(cfg *config.Config) {
		cfg.Router.Providers["sim"] = routing.ProviderConfig{Type: "openai-compatible", BaseURL: sim.URL}
	})
	request := []byte(`{"dataset": {"cases": [{"id": "a", "input": "x", "expected": "y"}]}, "trials": 2,
		"harness": {"type": "model", "model": "sim/lab/only"}, "pins": {"temperature": 0.5}, "source": "slow"}`)
	runID := must(f.newRegistryClient().SubmitRun(t.Context(), request, client.PushOptions{})).ScorecardID

	testkit.WaitUntil(t, "the run is listed as running", func() bool {
		return f.getPage(buildPath("runs", "status", "running")).containsText("0 of 2")
	})
	f.getPage(buildPath("run", "id", runID)).assertOK(autoRefreshMarker, "Pinned temperature")
	f.getPage(buildPath("leaderboard", "ref", runID)).assertResponse(http.StatusConflict, "has no scores")

	must(f.newRegistryClient().CancelRun(t.Context(), runID))
	testkit.WaitUntil(t, "the run page disables auto-refresh", func() bool {
		return !f.getPage(buildPath("run", "id", runID)).assertOK().containsText(autoRefreshMarker)
	})
}

func TestDiffPage_ListsUnpairedScoresAndCases(t *testing.T) {
	f := startRegistry(t)
	f.pushCases("suite", newTrial("kept", "a", scorecard.Pass), newTrial("dropped", "a", scorecard.Pass))
	f.pushCases("suite", newTrial("kept", "a", scorecard.Pass), newTrial("new", "a", scorecard.Pass))

	f.getPage(buildPath("diff", "baseline", "suite@1", "candidate", "suite")).
		assertOK("not comparable", "Unpaired scores", "<b>dropped</b>", "<b>new</b>", "<td>dropped</td>")
}

func TestDiffPage_HistoryChangeInvalidatesCache(t *testing.T) {
	f := startRegistry(t)
	for _, tenthVerdict := range []scorecard.Verdict{scorecard.Pass, scorecard.Fail, scorecard.Pass} {
		f.pushSuite(200, 3, tenthVerdict)
	}
	f.pushSuite(200, 4, scorecard.Pass)
	path := buildPath("diff", "baseline", "suite@3", "candidate", "suite@4")
	f.getPage(path).assertOK("2 earlier runs")

	must(f.newRegistryClient().RunGate(t.Context(), client.GateRequest{Baseline: "suite@1", Candidate: "suite@2"}))
	f.getPage(path).assertOK("1 earlier run")
}

func TestPages_LongListsArePaginated(t *testing.T) {
	f := startRegistry(t)
	f.pushSuite(1200, 1, scorecard.Pass)
	f.pushSuite(1200, 1, scorecard.Fail)
	f.getPage(buildPath("cases", "ref", "suite", "page", "2")).
		assertOK("51–100 of 1,200", "case-000050", "case-000099").
		assertOmits("case-000049", "case-000100")
	f.getPage(buildPath("cases", "ref", "suite", "outcome", "failed", "page", "999")).
		assertOK("101–120 of 120").
		assertOmits(`rel="next"`)
	f.getPage(buildPath("diff", "baseline", "suite@1", "candidate", "suite", "page", "2")).
		assertOK("51–100 of 120", "case-000500").
		assertOmits("case-001000")

	for i := range 20 {
		f.pushCases("suite", newTrial("m", fmt.Sprint(i), scorecard.Pass))
	}
	firstPage := f.getPage(buildPath("history", "ref", "suite")).assertOK(">v3</a>").assertOmits(">v2</a>")
	f.getPage(firstPage.findNextPagePath()).assertOK(">v2</a>", ">v1</a>").assertOmits(">v3</a>")
}

func TestSQLPage_PagesComeFromOneExecution(t *testing.T) {
	f := startAllServices(t)
	const query = "select 'row-' || range as name from range(100) order by random()"
	firstPage := f.getPage(buildPath("sql", "q", query)).assertOK()
	secondPage := f.getPage(firstPage.findNextPagePath()).assertOK()

	for row := range 100 {
		if cell := fmt.Sprintf(">row-%d<", row); !firstPage.containsText(cell) && !secondPage.containsText(cell) {
			t.Fatalf("row %d is missing from both pages", row)
		}
	}
}

// BenchmarkLargeScorecard measures pages of a scorecard with 100,000 cases of 5 trials. The metric first-ms is the
// latency of the first request, which populates the page cache.
func BenchmarkLargeScorecard(b *testing.B) {
	f := startRegistry(b)
	f.pushSuite(100_000, 5, scorecard.Pass)
	f.pushSuite(100_000, 5, scorecard.Fail)

	for _, page := range []struct {
		name   string
		params []string
	}{
		{"leaderboard", nil},
		{"history", nil},
		{"cases", []string{"page", "900"}},
		{"cases", []string{"q", "4242"}},
		{"diff", []string{"baseline", "suite@1", "candidate", "suite"}},
	} {
		b.Run(page.name, func(b *testing.B) {
			path := buildPath(page.name, append(page.params, "ref", "suite")...)
			start := time.Now()
			f.getPage(path).assertOK()
			firstLatency := time.Since(start)

			for b.Loop() {
				f.getPage(path)
			}
			b.ReportMetric(float64(firstLatency.Milliseconds()), "first-ms")
		})
	}
}
