package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/evalctl"
	"github.com/evalloop/evalloop/internal/loop"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing"
)

const (
	ephemeralAddress = "127.0.0.1:0"
	chatPath         = "/v1/chat/completions"
)

// Router settings that several tests share.
const (
	twoFreeModelsYAML = "fallbacks: [{provider: sim, models: [first, second], free: true}]"
	// twoScoredModelsYAML defines the profile "best", which buildScorecardJSON can reorder.
	twoScoredModelsYAML = `
fallbacks: [{provider: sim, models: [first, second]}]
scorecards: [eval]
profiles: {best: {quality: {task: t, metric: m}}}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func skipIfShort(t testing.TB) {
	if testing.Short() {
		t.Skip("skipped with -short: the test starts services")
	}
}

func readFile(path string) string { return string(must(os.ReadFile(path))) }

func writeFile(path, content string) { must(0, os.WriteFile(path, []byte(content), 0o600)) }

// startSimulator starts a provider that serves any model. It skips the test under -short.
func startSimulator(t testing.TB) *simulator.Server {
	skipIfShort(t)
	sim := must(simulator.Start())
	t.Cleanup(sim.Close)
	sim.SetDefault(simulator.Behaviour{})
	return sim
}

// startPricedSimulator serves the model "free", and the model "paid" at $0.10 per call.
func startPricedSimulator(t testing.TB) *simulator.Server {
	sim := startSimulator(t)
	sim.SetModel("paid", simulator.Behaviour{CompletionPrice: 1e-4, CompletionTokens: 1000})
	sim.SetModel("free", simulator.Behaviour{})
	return sim
}

// buildRouterSection returns the config's router section, with sim as the provider "sim", followed by routerYAML.
func buildRouterSection(listen string, sim *simulator.Server, routerYAML string) string {
	return fmt.Sprintf("router:\n  listen: %s\n  providers: {sim: {type: openai-compatible, baseUrl: %q, apiKey: key-MARKER}}\n  %s\n",
		listen, sim.URL, strings.ReplaceAll(strings.TrimSpace(routerYAML), "\n", "\n  "))
}

// parseConfig parses text with an empty environment.
func parseConfig(text string) config.Config {
	return must(config.Parse([]byte(text), func(string) (string, bool) { return "", false }))
}

// newSingleProcessConfig returns a config for startServices, with every service on an ephemeral port.
func newSingleProcessConfig(t testing.TB, sim *simulator.Server, routerYAML string) config.Config {
	text := fmt.Sprintf("dataDir: %q\nnats: {listen: %[2]q}\nregistry: {listen: %[2]q}\ncollector: {listen: %[2]q, publishEvery: 50ms}\n",
		t.TempDir(), ephemeralAddress)
	return parseConfig(text + buildRouterSection(ephemeralAddress, sim, routerYAML))
}

// startServices starts all services in this process, as `evalloop up` does.
func startServices(t testing.TB, cfg config.Config) *loop.Loop {
	return startServicesWithClock(t, cfg, time.Now)
}

func startServicesWithClock(t testing.TB, cfg config.Config, now func() time.Time) *loop.Loop {
	services := must(loop.Start(cfg, testkit.NewLogger(t), now))
	t.Cleanup(func() {
		if err := services.Close(); err != nil {
			t.Error(err)
		}
	})
	return services
}

// httpResult is a response whose body has been read and closed.
type httpResult struct {
	*http.Response
	body string
}

func readResponse(response *http.Response, err error) httpResult {
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	return httpResult{Response: response, body: string(must(io.ReadAll(response.Body)))}
}

func sendGet(url string) httpResult { return readResponse(http.Get(url)) }

func postJSON(url, body string) httpResult {
	return readResponse(http.Post(url, "application/json", strings.NewReader(body)))
}

// sendRequest sends secret as a bearer token, unless it is "". headers alternates names and values.
func sendRequest(httpClient *http.Client, secret, method, url, body string, headers ...string) httpResult {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	if secret != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return readResponse(httpClient.Do(request))
}

// executeCommand runs command in this process, and returns its trimmed stdout.
func executeCommand(t *testing.T, command *cobra.Command, args ...string) (string, error) {
	var stdout bytes.Buffer
	command.SilenceUsage = true
	command.SetArgs(args)
	command.SetOut(&stdout)
	command.SetErr(t.Output())

	err := command.ExecuteContext(t.Context())
	return strings.TrimSpace(stdout.String()), err
}

func runEvalctl(t *testing.T, args ...string) (string, error) {
	return executeCommand(t, evalctl.NewCommand(time.Now), args...)
}

// buildChatJSON returns a request that costs $0.10 on the model "paid" of startPricedSimulator.
// extraMembers holds additional JSON members, each followed by a comma.
func buildChatJSON(model, extraMembers string) string {
	return fmt.Sprintf(`{%s "model": %q, "max_tokens": 1000, "messages": [{"role": "user", "content": "Hello"}]}`, extraMembers, model)
}

// callProfile sends a chat request that must succeed, and returns the model that answered.
func callProfile(t testing.TB, routerURL, profile string) string {
	t.Helper()
	result := postJSON(routerURL+chatPath, fmt.Sprintf(`{"model": %q, "messages": [{"role": "user", "content": "Hello"}]}`, profile))
	if result.StatusCode != http.StatusOK {
		t.Fatalf("profile %s: status = %s, expected 200: %s", profile, result.Status, result.body)
	}
	return result.Header.Get("X-Evalloop-Model")
}

func getOrder(t testing.TB, routerURL, profile string) routing.Order {
	return must(client.NewRouter(routerURL).GetOrder[routing.Order](t.Context(), profile))
}

func waitForOrder(t testing.TB, routerURL, profile string, expectedModels ...string) {
	t.Helper()
	testkit.WaitUntil(t, fmt.Sprintf("the order of profile %s is %q", profile, expectedModels), func() bool {
		return slices.Equal(getOrder(t, routerURL, profile).ListModelIDs(), expectedModels)
	})
}

// waitForRows waits until the rows that sql returns, formatted with fmt.Sprint, equal expectedRows.
func waitForRows(t testing.TB, collectorURL, sql, expectedRows string) {
	t.Helper()
	testkit.WaitUntil(t, sql+" returns "+expectedRows, func() bool {
		return fmt.Sprint(must(client.NewCollector(collectorURL).RunQuery(t.Context(), sql)).Rows) == expectedRows
	})
}

func waitForRun(t testing.TB, registry *client.Registry, runID string) client.Record {
	t.Helper()
	var record client.Record
	testkit.WaitUntil(t, "run "+runID+" is finished", func() bool {
		record = must(registry.GetRecord(t.Context(), runID))
		return record.IsFinished()
	})
	return record
}

func hasCandidates(t testing.TB, registry *client.Registry) bool {
	return len(must(registry.ListCandidates(t.Context(), client.ListOptions{})).Items) > 0
}

// buildScorecardJSON returns a scorecard of task "t" and metric "m" in which betterModel scores 2 and worseModel 1.
func buildScorecardJSON(source, betterModel, worseModel string) string {
	return fmt.Sprintf(`{"schema": "model-scorecard/1", "source": %[1]q, "generatedAt": %[2]q, "scores": [
		{"model": %[3]q, "task": "t", "metric": "m", "value": 2, "higherIsBetter": true, "n": 50, "measuredAt": %[2]q},
		{"model": %[4]q, "task": "t", "metric": "m", "value": 1, "higherIsBetter": true, "n": 50, "measuredAt": %[2]q}]}`,
		source, time.Now().UTC().Format(time.DateOnly), betterModel, worseModel)
}

// buildDatasetJSON returns a dataset with the cases c0, c1 and so on, each of which expects "Paris".
func buildDatasetJSON(caseCount int) string {
	cases := make([]string, caseCount)
	for i := range cases {
		cases[i] = fmt.Sprintf(`{"id": "c%d", "input": "Question %[1]d", "expected": "Paris"}`, i)
	}
	return `{"cases": [` + strings.Join(cases, ",") + `]}`
}

// buildRunJSON returns a run of model on buildDatasetJSON. extraMembers holds additional JSON members, each followed by
// a comma.
func buildRunJSON(model string, caseCount int, extraMembers string) string {
	return fmt.Sprintf(`{%s "dataset": %s, "harness": {"type": "model", "model": %q}}`, extraMembers, buildDatasetJSON(caseCount), model)
}
