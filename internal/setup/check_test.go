package setup

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/stats"
)

const apiKey = "key-MARKER"

// setUpWorkingDir changes to a temporary directory with a config whose router section includes routerYAML.
// The providers sim, rated and keyless all point to the returned simulator.
func setUpWorkingDir(t *testing.T, routerYAML string) *simulator.Server {
	t.Chdir(t.TempDir())
	sim := must(simulator.Start())
	t.Cleanup(sim.Close)
	sim.SetDefault(simulator.Behaviour{NoCost: true})
	sim.SetCatalogResponse(http.StatusOK,
		`{"data": [{"id": "priced", "pricing": {"prompt": "0.000001", "completion": "0.000002"}}, {"id": "unpriced"}, {"id": "free"}]}`)

	writeFile(config.DefaultFile, fmt.Sprintf(`
registry: {url: %q}
router: {
  providers: {
    sim: {type: openai-compatible, baseUrl: %[2]q, apiKey: %[3]s},
    rated: {type: openai-compatible, baseUrl: %[2]q, prices: {"*": {promptUsdPerMTok: 1, completionUsdPerMTok: 1}}},
    keyless: {type: groq, baseUrl: %[2]q}},
  %[4]s}`, testkit.StartDroppingServer(t, "http"), sim.URL, apiKey, routerYAML))
	return sim
}

// buildScorecardJSON returns a scorecard of the source "eval" that ranks the model priced above the model unpriced.
func buildScorecardJSON() string {
	return fmt.Sprintf(`{"schema": "model-scorecard/1", "source": "eval", "generatedAt": %[1]q, "scores": [
		{"model": "priced", "task": "t", "metric": "m", "value": 2, "higherIsBetter": true, "n": 50, "measuredAt": %[1]q},
		{"model": "unpriced", "task": "t", "metric": "m", "value": 1, "higherIsBetter": true, "n": 50, "measuredAt": %[1]q}]}`,
		time.Now().UTC().Format(time.DateOnly))
}

func TestCheck_ReportsFindingsWithoutSideEffects(t *testing.T) {
	const validYAML = "spend: {dailyUsd: 1}, fallbacks: [{provider: sim, models: [unpriced, priced]}]"
	notFoundServer := httptest.NewServer(http.NotFoundHandler())
	defer notFoundServer.Close()

	for name, test := range map[string]struct {
		routerYAML, flag string
		rejectKey        bool
		expectedCode     int
		expectedTexts    []string
	}{
		"valid config": {
			routerYAML: validYAML,
			expectedTexts: []string{
				"sim: apiKey is set; models in the catalog: 3", "warning  keyless: apiKey is not set",
				"fallbacks[0] at sim: unpriced, priced", "sim/unpriced has no known price", "Problems: 0.",
			},
		},
		"strict fails on warning": {routerYAML: validYAML, flag: "--strict", expectedCode: 1},
		"offline": {
			routerYAML:    validYAML,
			flag:          "--offline",
			rejectKey:     true,
			expectedTexts: []string{"evalloop.yaml is valid"},
		},
		"invalid config": {
			routerYAML:    "spend: {dailyUsd: " + apiKey + "}",
			expectedCode:  2,
			expectedTexts: []string{"line 8: router.spend.dailyUsd: must be a number"},
		},
		"rejected key": {
			routerYAML:    validYAML,
			rejectKey:     true,
			expectedCode:  1,
			expectedTexts: []string{"problem  sim: apiKey is set; cannot fetch the catalog"},
		},
		"no models": {expectedCode: 1, expectedTexts: []string{"no model to call"}},
		"all models of a list dropped": {
			routerYAML:    "fallbacks: [{provider: sim, models: [removed]}, {provider: sim, models: [priced]}]",
			expectedCode:  1,
			expectedTexts: []string{"fallbacks[0] at sim is empty: every model was dropped", "removed was dropped"},
		},
		"route to unknown model": {
			routerYAML:    "profiles: {app: {route: [{provider: sim, model: typo}]}}",
			expectedTexts: []string{"sim/typo is not in the provider's catalog", "no spend limit is configured"},
		},
		"profile without callable model": {
			routerYAML:    validYAML + ", profiles: {app: {route: [{provider: keyless, model: unpriced}]}}",
			expectedCode:  1,
			expectedTexts: []string{"app has no model to call"},
		},
		"missing scorecard file": {
			routerYAML:    validYAML + ", scorecards: [absent.json]",
			expectedCode:  1,
			expectedTexts: []string{"would fail to start: loading scorecard absent.json"},
		},
		"scorecard sources": {
			routerYAML: validYAML + `, scorecards: [card.json, unreachable, "` + notFoundServer.URL + "/card?token=" + apiKey + `"], ` +
				`profiles: {app: {quality: {task: t, metric: m}}, unscored: {quality: {task: u, metric: m}}}`,
			expectedTexts: []string{
				"ok       card.json: eval", "warning  unreachable:", "/card: unexpected HTTP status 404",
				"app: priced, unpriced", "unscored: no score matches",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim := setUpWorkingDir(t, test.routerYAML)
			sim.StartRecording()
			writeFile("card.json", buildScorecardJSON())
			if test.rejectKey {
				sim.SetCatalogResponse(http.StatusUnauthorized, `{"error": {"message": "Incorrect key: `+apiKey+`"}}`)
			}

			output, code := runEvalloop(t, strings.Fields("check "+test.flag)...)
			t.Log(output)

			if code != test.expectedCode {
				t.Errorf("exit code = %d, expected %d", code, test.expectedCode)
			}
			for _, expected := range test.expectedTexts {
				if !strings.Contains(output, expected) {
					t.Errorf("output does not contain %q", expected)
				}
			}
			if strings.Contains(output, apiKey) {
				t.Error("output contains the API key")
			}
			if requestCount := len(sim.Requests()); requestCount > 0 {
				t.Errorf("the provider received %d model requests, expected 0", requestCount)
			}
			if entries := must(os.ReadDir(".")); len(entries) != 2 {
				t.Errorf("the working directory contains %v, expected only the config and card.json", entries)
			}
			if test.flag == "--offline" && sim.CatalogRequestCount() > 0 {
				t.Error("check --offline fetched a provider's catalog")
			}
		})
	}
}

func TestCheck_MissingTokenFileIsProblem(t *testing.T) {
	setUpWorkingDir(t, "fallbacks: [{provider: sim, models: [priced]}]")
	writeFile(config.DefaultFile, readFile(config.DefaultFile)+"\ntokens: absent.json")

	if output, code := runEvalloop(t, "check"); code != 1 || !strings.Contains(output, "absent.json") {
		t.Errorf("exit code = %d, expected 1 and a finding for absent.json: %s", code, output)
	}
}

func TestCheck_WarnsForExactlyTheModelsBilledAtDefaultPrice(t *testing.T) {
	setUpWorkingDir(t, `fallbacks: [{provider: sim, models: [unpriced, priced]}, {provider: sim, models: [free], free: true},
      {provider: rated, models: [unpriced]}],
    profiles: {app: {route: [{provider: sim, model: free}, {provider: sim, model: unlisted}]}}`)
	output, _ := runEvalloop(t, "check")

	var lastAttempt stats.Attempt
	options := routing.Options{OnAttempt: func(attempt stats.Attempt) { lastAttempt = attempt }}
	router := must(routing.New(must(config.Load("")).Router.Config, options))
	defer router.Close()
	router.CheckModels(t.Context())

	for _, model := range []string{"sim/unpriced", "sim/priced", "sim/free", "sim/unlisted", "rated/unpriced"} {
		body := fmt.Appendf(nil, `{"model": %q, "messages": [{"role": "user", "content": "Hello"}]}`, model)
		must(router.Do(t.Context(), must(routing.ParseRequest(body))))

		defaultCostUSD := (15*float64(lastAttempt.PromptTokens) + 75*float64(lastAttempt.CompletionTokens)) / 1e6
		usesDefaultPrice := math.Abs(lastAttempt.CostUSD-defaultCostUSD) < 1e-9
		if hasWarning := strings.Contains(output, model+" has no known price"); hasWarning != usesDefaultPrice {
			t.Errorf("%s: price warning = %v, expected %v for the attempt %+v\n%s",
				model, hasWarning, usesDefaultPrice, lastAttempt, output)
		}
	}
}
