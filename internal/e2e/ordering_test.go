package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
	"github.com/evalloop/evalloop/scorecard"
)

func pushScorecard(t testing.TB, registryURL, document string) {
	t.Helper()
	if result := postJSON(registryURL+"/scorecards", document); result.StatusCode != http.StatusCreated {
		t.Fatalf("POST /scorecards: status = %d, expected 201: %s", result.StatusCode, result.body)
	}
}

func assertAnsweringModel(t *testing.T, routerURL, profile, expected string) {
	t.Helper()
	if actual := callProfile(t, routerURL, profile); actual != expected {
		t.Errorf("profile %s: answering model = %s, expected %s", profile, actual, expected)
	}
}

func TestOrdering_RealScorecardOrdersEachLanguage(t *testing.T) {
	const (
		mistral    = "mistralai/mistral-small-3.2-24b-instruct"
		unmeasured = "lab/unmeasured"
		gemini     = "google/gemini-3.8-flash"
		sonnet     = "anthropic/claude-sonnet-5.5"
	)
	document := testkit.ReadSharedData(t, "scorecards", "naija-eval.json")
	cfg := newSingleProcessConfig(t, startSimulator(t), fmt.Sprintf(`
fallbacks: [{provider: sim, models: [%s, %s, %s, %s]}]
scorecards: [naija-eval]
profiles:
  yoruba: {quality: {task: translate, metric: chrf++, language: yo, slice: avg}}
  igbo: {quality: {task: translate, metric: chrf++, language: ig, slice: avg}}`, mistral, unmeasured, gemini, sonnet))
	// The clock starts at a fixed date, so that the recorded scores never expire.
	clockOffset := time.Until(time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC))
	services := startServicesWithClock(t, cfg, func() time.Time { return time.Now().Add(clockOffset) })
	assertAnsweringModel(t, services.RouterURL, "yoruba", mistral)

	pushScorecard(t, services.RegistryURL, string(document))
	waitForOrder(t, services.RouterURL, "yoruba", sonnet, unmeasured, gemini, mistral)
	waitForOrder(t, services.RouterURL, "igbo", gemini, unmeasured, sonnet, mistral)
	assertAnsweringModel(t, services.RouterURL, "yoruba", sonnet)
	assertAnsweringModel(t, services.RouterURL, "igbo", gemini)

	registry := client.NewRegistry(services.RegistryURL)
	testkit.WaitUntil(t, "the registry lists only "+unmeasured+" as missing", func() bool {
		missing, err := registry.ListMissingModels(t.Context(), "lodestone", scorecard.Query{Task: "translate"}, nil)
		return err == nil && len(missing.Models) == 1 && missing.Models[0].ID == unmeasured
	})
}

// sendHalfFailingCalls makes the model "first" fail every second attempt, and sends calls until it has 60 attempts and
// the model "second" has 30.
func sendHalfFailingCalls(t testing.TB, sim *simulator.Server, routerURL string) {
	// Once the simulator's catalog is not empty, the router drops any model that is missing from it.
	sim.SetModel("second", simulator.Behaviour{})
	sim.SetModel("first", simulator.Behaviour{FailEvery: 2})
	for range 60 {
		callProfile(t, routerURL, "fast")
	}
}

func TestOrdering_FailingModelIsDemotedAcrossProcesses(t *testing.T) {
	sim := startSimulator(t)
	processes := startProcesses(t, sim, twoScoredModelsYAML)
	routerURL := processes[fleet.Router].URL

	sendHalfFailingCalls(t, sim, routerURL)

	waitForOrder(t, routerURL, "reliable", "second", "first")
	waitForRows(t, processes[fleet.Collector].URL, "select model, outcome, count(*) from attempts group by all order by all",
		"[[first failed 30] [first ok 30] [second ok 30]]")
	if reason := getOrder(t, routerURL, "reliable").Lists[0].Models[0].Reason; !strings.Contains(reason, "lodestone-live@") {
		t.Errorf("reason of the first model = %q, expected it to cite a version of lodestone-live", reason)
	}
}

func TestOrdering_LastOrderSurvivesOutageOfAllOtherServices(t *testing.T) {
	processes := startProcesses(t, startSimulator(t), twoScoredModelsYAML)
	routerURL := processes[fleet.Router].URL
	registryURL := processes[fleet.Registry].URL
	collectorURL := processes[fleet.Collector].URL
	pushScorecard(t, registryURL, buildScorecardJSON("eval", "second", "first"))
	waitForOrder(t, routerURL, "best", "second", "first")
	callProfile(t, routerURL, "best")
	waitForRows(t, collectorURL, "select count(*) from attempts", "[[1]]")

	processes.killServices(fleet.Registry, fleet.Collector, fleet.NATS, fleet.Router)
	processes.startServices(fleet.Router)
	for range 5 {
		assertAnsweringModel(t, routerURL, "best", "second")
	}

	processes.startServices(fleet.NATS, fleet.Collector, fleet.Registry)
	waitForRows(t, collectorURL, "select count(*) from attempts", "[[6]]")
	pushScorecard(t, registryURL, buildScorecardJSON("eval", "first", "second"))
	waitForOrder(t, routerURL, "best", "first", "second")
}

func TestOrdering_LabelFollowerUsesOnlyPromotedVersions(t *testing.T) {
	services := startServices(t, newSingleProcessConfig(t, startSimulator(t), `
fallbacks: [{provider: sim, models: [a, b, c]}]
scorecards: [eval@production, marker]
profiles: {best: {quality: {task: t, metric: m}}, marked: {quality: {task: marker, metric: m}}}`))
	promoteVersion := func(request client.PromoteRequest) error {
		_, err := client.NewRegistry(services.RegistryURL).PromoteVersion(t.Context(), "eval", "production", request)
		return err
	}
	// waitForFeed pushes a marker scorecard. When the router has applied it, it has also received all earlier changes.
	waitForFeed := func(markerModel string) {
		t.Helper()
		pushScorecard(t, services.RegistryURL, strings.ReplaceAll(buildScorecardJSON("marker", markerModel, "a"), `"t"`, `"marker"`))
		testkit.WaitUntil(t, "the router has applied the marker scorecard", func() bool {
			return getOrder(t, services.RouterURL, "marked").ListModelIDs()[0] == markerModel
		})
	}

	pushScorecard(t, services.RegistryURL, buildScorecardJSON("eval", "b", "a"))
	waitForFeed("b")
	assertAnsweringModel(t, services.RouterURL, "best", "a")
	must(0, promoteVersion(client.PromoteRequest{Version: 1}))
	waitForOrder(t, services.RouterURL, "best", "b", "a", "c")

	pushScorecard(t, services.RegistryURL, buildScorecardJSON("eval", "a", "b"))
	if promoteVersion(client.PromoteRequest{Version: 2}) == nil {
		t.Fatal("the gate passed version 2, although the score of model b fell from 2 to 1")
	}
	waitForFeed("c")
	assertAnsweringModel(t, services.RouterURL, "best", "b")

	must(0, promoteVersion(client.PromoteRequest{Version: 2, Override: "the regression of b is accepted"}))
	waitForOrder(t, services.RouterURL, "best", "a", "b", "c")
	must(0, promoteVersion(client.PromoteRequest{Version: 1, Rollback: true}))
	waitForOrder(t, services.RouterURL, "best", "b", "a", "c")
}

// BenchmarkScorecardToNewOrder measures the time from pushing a scorecard until the router's order reflects it.
func BenchmarkScorecardToNewOrder(b *testing.B) {
	processes := startProcesses(b, startSimulator(b), twoScoredModelsYAML)
	better, worse := "first", "second"
	for b.Loop() {
		better, worse = worse, better
		postJSON(processes[fleet.Registry].URL+"/scorecards", buildScorecardJSON("eval", better, worse))
		for getOrder(b, processes[fleet.Router].URL, "best").ListModelIDs()[0] != better {
			time.Sleep(100 * time.Microsecond)
		}
	}
}

// BenchmarkAttemptToNewOrder measures the time from when both models have 30 attempts until the router reorders them.
func BenchmarkAttemptToNewOrder(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		sim := startSimulator(b)
		routerURL := startProcesses(b, sim, twoScoredModelsYAML)[fleet.Router].URL
		sendHalfFailingCalls(b, sim, routerURL)
		b.StartTimer()

		waitForOrder(b, routerURL, "reliable", "second", "first")
	}
}
