package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
)

// discoveryYAML configures the model lab/old, and discovers the lab's other models.
const discoveryYAML = `
trust: {labs: [lab]}
fallbacks: [{provider: sim, models: [lab/old], free: true, discover: {fill: {}}}]`

func isScheduleIdle(t *testing.T, registry *client.Registry, id string) bool {
	return must(registry.GetSchedule(t.Context(), id)).Last.Outcome == client.FiringIdle
}

// After the schedule is stored, the test changes only the provider. The catalog is unavailable at first, so that the
// router retries it within seconds instead of a day.
func TestSchedule_DiscoveredModelIsMeasuredAndRankedFirst(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	sim.SetModel("lab/old", simulator.Behaviour{Text: "Lyon"})
	sim.SetCatalogResponse(http.StatusServiceUnavailable, "")
	services := startServices(t, newSingleProcessConfig(t, sim, discoveryYAML+`
scorecards: [geography@production]
profiles: {best: {quality: {task: capitals, metric: pass_rate}}}`))
	registry := client.NewRegistry(services.RegistryURL)
	must(registry.PutDefinition(t.Context(), client.Datasets, "capitals", "1", []byte(buildDatasetJSON(30))))
	must(registry.PutSchedule(t.Context(), "measure", client.ScheduleSpec{
		Cron:    "@every 1s",
		Promote: &client.AutoPromotion{Label: "production"},
		Measure: []byte(`{"source": "geography", "dataset": {"id": "capitals"}, "harness": {"type": "model"}}`),
	}))
	testkit.WaitUntil(t, "lab/old has a score", func() bool {
		return getOrder(t, services.RouterURL, "best").Lists[0].Models[0].Evidence != nil
	})

	sim.SetModel("lab/new", simulator.Behaviour{Text: "Paris"})
	sim.SetCatalogResponse(0, "")
	waitForOrder(t, services.RouterURL, "best", "lab/new", "lab/old")

	testkit.WaitUntil(t, "the schedule is idle", func() bool { return isScheduleIdle(t, registry, "measure") })
	for _, model := range []string{"lab/old", "lab/new"} {
		if callCount := sim.CallCount(model); callCount != 30 {
			t.Errorf("%s received %d calls, expected 30: one per case", model, callCount)
		}
	}
	const expectedScores = `[["lab/old",0],["lab/new",1]]`
	published := sendGet(services.RegistryURL + "/scorecards/geography@production").body
	if actual := gjson.Get(published, `scores.#(metric=="pass_rate")#.[model,value]`).Raw; actual != expectedScores {
		t.Errorf("published pass rates = %s, expected %s", actual, expectedScores)
	}
	if model := callProfile(t, services.RouterURL, "best"); model != "lab/new" {
		t.Errorf("answering model = %s, expected lab/new", model)
	}
}

func TestSchedule_FiringRefreshesCatalogAndMeasuresNewModel(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	sim.SetModel("lab/old", simulator.Behaviour{Text: "Lyon"})
	services := startServices(t, newSingleProcessConfig(t, sim, discoveryYAML))
	registry := client.NewRegistry(services.RegistryURL)
	testkit.WaitUntil(t, "the router has fetched the catalog and published its candidates", func() bool {
		return strings.Contains(sendGet(services.RouterURL+"/health").body, `"models":1`) && hasCandidates(t, registry)
	})

	sim.SetModel("lab/new", simulator.Behaviour{Text: "Paris"})
	measure := []byte(`{"source": "s", "harness": {"type": "model"}, "dataset": ` + buildDatasetJSON(1) + `}`)
	must(registry.PutSchedule(t.Context(), "s", client.ScheduleSpec{Cron: "@yearly", Measure: measure}))
	record := waitForRun(t, registry, must(registry.FireSchedule(t.Context(), "s")).ScorecardID)

	if len(record.ModelOutcomes) != 2 || record.Progress.Passed != 1 {
		t.Errorf("run = %+v, expected 2 measured models and 1 passed trial", record)
	}
}

// Measuring both paid models costs $0.20, and each firing can afford $0.06.
func TestSchedule_FiringsRespectMaxUSDAndRepeatNoPaidTrial(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	for _, model := range []string{"a", "b"} {
		sim.SetModel(model, simulator.Behaviour{Text: "Paris", CostUSD: 0.01, CompletionPrice: 0.001})
	}
	sim.SetModel("z-free", simulator.Behaviour{Text: "Paris"})
	cfg := newSingleProcessConfig(t, sim, `fallbacks: [{provider: sim, models: [a, b]}, {provider: sim, models: [z-free], free: true}]`)
	registry := client.NewRegistry(startServices(t, cfg).RegistryURL)
	ctx := t.Context()
	testkit.WaitUntil(t, "the router has published its candidates", func() bool { return hasCandidates(t, registry) })
	measure := fmt.Appendf(nil, `{"source": "s", "maxUsd": 0.065, "dataset": %s, "harness": {"type": "model", "maxTokens": 10}}`,
		buildDatasetJSON(10))
	must(registry.PutSchedule(ctx, "measure", client.ScheduleSpec{Cron: "@yearly", Measure: measure}))

	var outcomes []string
	var record client.Record
	for range 4 {
		record = waitForRun(t, registry, must(registry.FireSchedule(ctx, "measure")).ScorecardID)
		outcomes = append(outcomes, fmt.Sprintf("%s $%.2f %d scores", record.Status, record.Progress.CostUSD, record.Scores))
	}
	const expectedOutcomes = "succeeded $0.06 2 scores; succeeded $0.06 4 scores; failed $0.06 0 scores; succeeded $0.02 6 scores"
	if actual := strings.Join(outcomes, "; "); actual != expectedOutcomes {
		t.Errorf("run outcomes = %q, expected %q", actual, expectedOutcomes)
	}

	rescored := waitForRun(t, registry, must(registry.RescoreRun(ctx, record.ID(), []byte(`{"judges": ["contains"]}`))).ScorecardID)
	if !rescored.Draft || rescored.Progress.Passed != 10 || len(rescored.Revisions) != 2 {
		t.Errorf("rescored run = %+v, expected a draft with 10 passed trials and 2 revisions", rescored)
	}
	if callCount := sim.CallCount("a") + sim.CallCount("b"); callCount != 20 {
		t.Errorf("paid calls = %d, expected 20", callCount)
	}
	if firing := must(registry.FireSchedule(ctx, "measure")); firing.Outcome != client.FiringIdle {
		t.Errorf("firing with all models measured = %+v, expected the outcome %s", firing, client.FiringIdle)
	}
}

func TestSchedule_ModelBilledWithoutResultsEntersCooldown(t *testing.T) {
	t.Parallel()
	const emptyBilledResponse = `{"choices": [{"message": {"role": "assistant", "content": ""}, "finish_reason": "length"}],
		"usage": {"prompt_tokens": 1, "completion_tokens": 10, "cost": 0.01}}`
	sim := startSimulator(t)
	sim.SetModel("reasoner", simulator.Behaviour{Status: http.StatusOK, CompletionPrice: 0.001, Body: emptyBilledResponse})
	services := startServices(t, newSingleProcessConfig(t, sim, `fallbacks: [{provider: sim, models: [reasoner]}]`))
	registry := client.NewRegistry(services.RegistryURL)
	countRuns := func() int { return len(must(registry.ListRuns(t.Context(), client.RunFilter{})).Items) }

	// Changing the harness ends the cooldown.
	for i, maxTokens := range []int{10, 20} {
		previousRunCount := countRuns()
		measure := fmt.Appendf(nil, `{"source": "s", "dataset": %s, "harness": {"type": "model", "maxTokens": %d}}`,
			buildDatasetJSON(3), maxTokens)
		must(registry.PutSchedule(t.Context(), "measure", client.ScheduleSpec{Cron: "@every 1s", Measure: measure}))
		testkit.WaitUntil(t, "the schedule has started a run and is idle again", func() bool {
			return countRuns() > previousRunCount && isScheduleIdle(t, registry, "measure")
		})
		if actual, expected := sim.CallCount("reasoner"), 3*(i+1); actual != expected {
			t.Errorf("maxTokens %d: total paid calls = %d, expected %d", maxTokens, actual, expected)
		}
	}

	if firing := must(registry.FireSchedule(t.Context(), "measure")); firing.Outcome != client.FiringStarted {
		t.Errorf("manual firing = %+v, expected the outcome %s despite the cooldown", firing, client.FiringStarted)
	}
}
