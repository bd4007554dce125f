package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/simulator"
)

// startReadOnlyMLflow starts a fake MLflow that has one trace, and rejects assessments with status 403.
func startReadOnlyMLflow(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/assessments") {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, `{"traces": [{"trace_id": "tr-1", "state": "OK", "tags": {"caseId": "add-retry"},
			"trace_metadata": {"mlflow.traceInputs": "{}", "mlflow.traceOutputs": "\"Done.\""}}]}`)
	}))
	t.Cleanup(server.Close)
	return server
}

func TestRuns_AcceptEverdictAPIRequests(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	sim.SetModel("first", simulator.Behaviour{Text: "No."})
	sim.SetModel("second", simulator.Behaviour{Text: `{"reason": "Polite.", "score": 1}`})
	cfg := newSingleProcessConfig(t, sim, twoFreeModelsYAML)
	var source config.TraceSource
	source.Type = "mlflow"
	source.URL = startReadOnlyMLflow(t).URL
	source.Experiment = "1"
	cfg.Registry.Sources = map[string]config.TraceSource{"mlflow-prod": source}
	registryURL := startServices(t, cfg).RegistryURL

	registry := client.NewRegistry(registryURL)
	must(registry.PutDefinition(t.Context(), client.Datasets, "retrieval-smoke", "1.0.0",
		[]byte(`{"cases": [{"id": "add-retry", "input": "Add a retry.", "expected": "Done."}]}`)))
	must(registry.PutDefinition(t.Context(), client.Harnesses, "my-agent", "1.4.0", []byte(`{"type": "model", "model": "sim/first"}`)))
	must(registry.PutDefinition(t.Context(), client.Judges, "tone-rubric", "1.0.0",
		[]byte(`{"type": "rubric", "model": "sim/second", "rubric": "It is polite."}`)))
	sendEverdictRequest := func(method, path, body string) string {
		headers := []string{"x-everdict-tenant", "default", "content-type", "application/json"}
		return sendRequest(http.DefaultClient, "", method, registryURL+path, body, headers...).body
	}

	const (
		dataset = `"dataset": { "id": "retrieval-smoke", "version": "latest" }`
		harness = `"harness": { "id": "my-agent", "version": "1.4.0" }`
		judges  = `"judges": [{ "id": "tone-rubric", "version": "latest" }]`
		traces  = `"traces": [{ "caseId": "add-retry", "events": [{"kind": "message", "role": "assistant", "text": "Done."}] }]`
	)
	var records []client.Record
	for _, test := range []struct {
		path, members                  string
		expectedPassed, expectedFailed int
	}{
		{"/scorecards", dataset + "," + harness + "," + judges + `, "trials": 3, "concurrency": 8`, 3, 0},
		{"/scorecards", dataset + "," + harness + `, "trials": 5`, 0, 5},
		{"/scorecards/ingest", dataset + "," + judges + "," + traces, 1, 0},
		{"/scorecards/ingest/pull", `"source": "mlflow-prod",` + dataset + "," + judges, 1, 0},
	} {
		record := waitForRun(t, registry, gjson.Get(sendEverdictRequest("POST", test.path, "{"+test.members+"}"), "scorecardId").Str)
		if record.Status != client.StatusSucceeded ||
			record.Progress.Passed != test.expectedPassed || record.Progress.Failed != test.expectedFailed {
			t.Fatalf("POST %s {%s}: run = %+v, expected success with %d passed and %d failed trials",
				test.path, test.members, record, test.expectedPassed, test.expectedFailed)
		}
		records = append(records, record)
	}

	if pull := records[3].Pull; pull.Attached != 0 || !strings.Contains(pull.SinkError, "403") {
		t.Errorf("pull = %+v, expected no attached score and a sink error with status 403", pull)
	}
	comparison := sendEverdictRequest("GET", "/scorecards/diff?baseline="+records[2].ID()+"&candidate="+records[0].ID(), "")
	if gjson.Get(comparison, "verdict").Str != "pass" {
		t.Errorf("comparison = %s, expected the verdict pass", comparison)
	}
	verification := sendEverdictRequest("POST", "/scorecards/"+records[0].ID()+"/verify-manifest", "")
	if gjson.Get(verification, `checks.#(status=="match")#|#`).Int() != 5 {
		t.Errorf("verification = %s, expected 5 checks with the status match", verification)
	}
}

func TestRescore_CallsEachRubricJudgeOncePerTrial(t *testing.T) {
	t.Parallel()
	const (
		factsJudge = `{"name": "facts", "type": "rubric", "model": "sim/second", "rubric": "True."}`
		toneJudge  = `{"name": "tone", "type": "rubric", "model": "sim/second", "rubric": "Kind."}`
	)
	sim := startSimulator(t)
	sim.SetModel("first", simulator.Behaviour{Text: "Paris"})
	sim.SetModel("second", simulator.Behaviour{Text: `{"score": 1}`})
	registry := client.NewRegistry(startServices(t, newSingleProcessConfig(t, sim, twoFreeModelsYAML)).RegistryURL)
	request := buildRunJSON("sim/first", 3, `"judges": [`+factsJudge+`],`)
	runID := must(registry.SubmitRun(t.Context(), []byte(request), client.PushOptions{})).ScorecardID
	waitForRun(t, registry, runID)

	for _, judges := range []string{factsJudge + "," + toneJudge, `"exact"`, toneJudge + `, "contains"`} {
		record := waitForRun(t, registry, must(registry.RescoreRun(t.Context(), runID, []byte(`{"judges": [`+judges+`]}`))).ScorecardID)
		trials := must(registry.ListTrials(t.Context(), record.ID(), client.TrialFilter{})).Items
		if record.Progress.Passed != 3 || len(trials) != 3 || sim.CallCount("second") != 6 {
			t.Errorf("judges %s: %d total judge calls, %d trials, run = %+v; expected 6 calls and 3 passed trials",
				judges, sim.CallCount("second"), len(trials), record)
		}
	}
}

// BenchmarkRegistryRun measures a run from submission until its scorecard is stored, through a real router.
func BenchmarkRegistryRun(b *testing.B) {
	const caseCount = 2000
	for _, workload := range []struct {
		model         string
		trialsPerCase int
	}{{"free", 1}, {"free", 10}, {"free", 100}, {"paid", 10}} {
		trialCount := caseCount * workload.trialsPerCase
		b.Run(fmt.Sprint(workload.model, "-", trialCount), func(b *testing.B) {
			sim := startSimulator(b)
			sim.SetModel("free", simulator.Behaviour{Text: "Paris"})
			sim.SetModel("paid", simulator.Behaviour{Text: "Paris", CostUSD: 1e-6, PromptPrice: 1e-7, CompletionPrice: 1e-7})
			cfg := newSingleProcessConfig(b, sim,
				"fallbacks: [{provider: sim, models: [free], free: true}, {provider: sim, models: [paid]}]")
			cfg.Registry.Database = os.Getenv("EVALLOOP_POSTGRES")
			registry := client.NewRegistry(startServices(b, cfg).RegistryURL)
			request := []byte(buildRunJSON("sim/"+workload.model, caseCount, fmt.Sprintf(`"trials": %d,`, workload.trialsPerCase)))

			for b.Loop() {
				runID := must(registry.SubmitRun(b.Context(), request, client.PushOptions{})).ScorecardID
				var record client.Record
				// waitForRun is not used, because the largest workload can exceed its timeout.
				for record.Status = client.StatusQueued; !record.IsFinished(); record = must(registry.GetRecord(b.Context(), runID)) {
					time.Sleep(20 * time.Millisecond)
				}
				if record.Progress.Passed != trialCount {
					b.Fatalf("run = %+v, expected %d passed trials", record, trialCount)
				}
			}
			b.ReportMetric(float64(b.N*trialCount)/b.Elapsed().Seconds(), "trials/s")
		})
	}
}
