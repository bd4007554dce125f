package pipelines_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/gateway"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/chat"
)

const (
	capitalsDataset = `{"cases": [{"id": "fr", "input": "France", "expected": "Paris", "tags": ["europe"]},
		{"id": "ng", "input": "Nigeria", "expected": "Abuja"}]}`
	freeHarness = `{"type": "model", "model": "free/acme/small", "prompt": "Capital of {{input}}?"}`
	rubricJudge = `{"type": "rubric", "model": "free/grader", "rubric": "Names a city."}`
)

// startRouter starts a real router on simulated providers. The provider "free" costs nothing, and "paid" costs $1 per
// 1,000 output tokens.
func startRouter(t *testing.T) (pipelines.Env, *simulator.Server) {
	t.Helper()
	sim, err := simulator.Start()
	requireNoError(t, err)
	t.Cleanup(sim.Close)
	sim.SetModel("acme/small", simulator.Behaviour{Text: "Paris"})
	sim.SetModel("large", simulator.Behaviour{Text: "Paris"})
	sim.SetModel("grader", simulator.Behaviour{Text: `{"reason": "Fine.", "score": 0.75}`})

	cfg, err := config.Parse(fmt.Appendf(nil, `
dataDir: %q
registry: {url: %q}
router:
  listen: 127.0.0.1:0
  standalone: true
  providers:
    free: {type: openai-compatible, baseUrl: %[3]q}
    paid: {type: openai-compatible, baseUrl: %[3]q, prices: {large: {promptUsdPerMTok: 0, completionUsdPerMTok: 1000}}}
  fallbacks: [{provider: free, models: [acme/small, grader], free: true}, {provider: paid, models: [large]}]
  profiles: {free/profile: {route: [{provider: free, model: acme/small}]}}
`, t.TempDir(), testkit.StartDroppingServer(t, "http"), sim.URL), func(string) (string, bool) { return "", false })
	requireNoError(t, err)

	router, err := gateway.Start(cfg, testkit.NewLogger(t), time.Now)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, router.Close()) })
	return pipelines.Env{Router: chat.Router{URL: router.URL}}, sim
}

// buildRequest joins JSON members into a request. Its dataset is capitalsDataset unless members[0] is "dataset".
func buildRequest(t *testing.T, members ...string) pipelines.Request {
	t.Helper()
	if !strings.HasPrefix(members[0], `"dataset"`) {
		members = append(members, `"dataset": `+capitalsDataset)
	}
	request, err := pipelines.ParseRequest([]byte("{" + strings.Join(members, ", ") + "}"))
	requireNoError(t, err)
	return request
}

func preparePlan(t *testing.T, env pipelines.Env, members ...string) *pipelines.Plan {
	t.Helper()
	plan, err := pipelines.Prepare(t.Context(), buildRequest(t, members...), env)
	requireNoError(t, err)
	return plan
}

func runPlan(t *testing.T, plan *pipelines.Plan, journal pipelines.Journal) *pipelines.Result {
	t.Helper()
	result, err := plan.Run(t.Context(), journal, nil)
	requireNoError(t, err)
	return result
}

// runRequest prepares the request with members, and runs it on an empty journal.
func runRequest(t *testing.T, env pipelines.Env, members ...string) *pipelines.Result {
	t.Helper()
	return runPlan(t, preparePlan(t, env, members...), &memoryJournal{})
}

// formatScores formats each score as METRIC=VALUE/N, as in "pass_rate=0.5/2".
func formatScores(result *pipelines.Result) string {
	var scores []string
	for _, score := range result.Scorecard.Scores {
		scores = append(scores, fmt.Sprintf("%s=%.4g/%d", score.Metric, score.Value, score.N))
	}
	return strings.Join(scores, " ")
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T comparable](t *testing.T, label string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s = %v, expected %v", label, actual, expected)
	}
}

func assertEqualUSD(t *testing.T, label string, actual, expected float64) {
	t.Helper()
	if !(math.Abs(actual-expected) < 5e-10) {
		t.Errorf("%s = $%v, expected $%v", label, actual, expected)
	}
}

func assertContains(t *testing.T, label, actual, expectedSubstring string) {
	t.Helper()
	if !strings.Contains(actual, expectedSubstring) {
		t.Errorf("%s = %q, expected it to contain %q", label, actual, expectedSubstring)
	}
}

func assertErrorIs(t *testing.T, actual, expected error) {
	t.Helper()
	if !errors.Is(actual, expected) {
		t.Errorf("error = %v, expected it to match %q", actual, expected)
	}
}

// memoryJournal is an in-memory pipelines.Journal.
type memoryJournal struct {
	trials []pipelines.Trial
	// beforeAppend, if set, receives each batch first. Its error fails the Append.
	beforeAppend func([]pipelines.Trial) error
}

func (j *memoryJournal) Load(context.Context) ([]pipelines.Trial, error) {
	return slices.Clone(j.trials), nil
}

func (j *memoryJournal) Append(_ context.Context, trials []pipelines.Trial) error {
	if j.beforeAppend != nil {
		if err := j.beforeAppend(trials); err != nil {
			return err
		}
	}
	j.trials = append(j.trials, trials...)
	return nil
}

// definitionStore maps "KIND ID" to a definition's versions, which are numbered from 1.
type definitionStore map[string][]string

func (s definitionStore) resolveDefinition(_ context.Context, kind pipelines.Kind, id, version string) ([]byte, string, error) {
	versions := s[string(kind)+" "+id]
	for i, body := range versions {
		if number := fmt.Sprint(i + 1); number == version || version == pipelines.Latest && i == len(versions)-1 {
			return []byte(body), number, nil
		}
	}
	return nil, "", pipelines.ErrNotFound
}
