package routing_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/schema"
)

func TestProfile_OverridesOnlyListsThatItSets(t *testing.T) {
	f, _ := newSimulatorFixture(t, threePhases+`
profiles:
  own: {free: {provider: b, fast: [mine]}, fallbacks: []}
  paying: {free: {allow: false}}
  gpt-5: {route: [{provider: b, model: r2}, {provider: a, model: r1}]}`)
	f.expectOrder("own", "mine", "paid-1")
	f.expectOrder("paying", "paid-1", "fallback-1")
	f.expectOrder("gpt-5", "r2", "r1")
	f.expectAnswerFrom("r2", newRequest(t, "gpt-5", false))
}

func TestConfig_FreeListIsImpliedOnlyWithoutOtherLists(t *testing.T) {
	f, _ := newSimulatorFixture(t, "")
	f.expectOrder("fast", "openrouter/free")

	f, _ = newSimulatorFixture(t, "fallbacks: [{provider: a, models: [m]}]")
	f.expectOrder("fast", "m")
}

func TestProfile_RequestSettingsTakePrecedence(t *testing.T) {
	f, sim := newSimulatorFixture(t, threePhases+"profiles: {p: {maxTokens: 100, temperature: 0.4}}")
	f.expectAnswerFrom("free-1", newRequest(t, "p", false))
	f.expectAnswerFrom("free-1", newRequest(t, "p", false, `"max_tokens": 500, "temperature": 0`))
	f.expectAnswerFrom("free-1", newRequest(t, "fast", false))
	for i, expected := range []string{"[100,0.4]", "[500,0]", "[]"} {
		if actual := gjson.GetBytes(sim.Requests()[i].Body, "[max_tokens,temperature]").Raw; actual != expected {
			t.Errorf("request %d: [max_tokens,temperature] = %s, expected %s", i, actual, expected)
		}
	}
}

func TestReasoning_ModelSettingOverridesWildcard(t *testing.T) {
	sim := startSimulator(t)
	sim.SetDefault(simulator.Behaviour{})
	config := `providers: {a: {type: openai-compatible, baseUrl: "` + sim.URL + `", anyModel: true, reasoning: {"*": low, deep: high}}}`
	f := newFixture(t, config, routing.Options{})
	for model, expected := range map[string]string{"deep": "high", "other": "low"} {
		f.expectAnswerFrom(model, newRequest(t, "a/"+model, false))
		if actual := getLastRequestField(sim, "reasoning_effort").Str; actual != expected {
			t.Errorf("model %s: reasoning_effort = %q, expected %q", model, actual, expected)
		}
	}
}

func TestRoute_UnlistedModelRequiresAnyModel(t *testing.T) {
	f, sim := newSimulatorFixture(t, threePhases)
	sim.SetModel("paid-1", unavailableModel)
	f.expectAnswerFrom("free-2", newRequest(t, "a/free-2", false))
	const route = `"evalloop": {"route": [{"provider": "a", "model": "paid-1"}, {"provider": "b", "model": "my secret"}]}`
	f.expectAnswerFrom("my secret", newRequest(t, "anything", false, route))
	f.expectEvents("free-2 ok", "paid-1 failed", "(unlisted) ok uncounted")

	for _, model := range []string{"a/expensive", "nowhere/m", "gpt-5", "a/", "b/bad\nname"} {
		_, err := f.sendRequest(newRequest(t, model, false))
		_, isUnknown := errors.AsType[*routing.UnknownModelError](err)
		if !isUnknown || !strings.Contains(err.Error(), "fast, quickest, reliable") {
			t.Errorf("model %q: error = %v, expected an *UnknownModelError that lists the profiles", model, err)
		}
	}
}

func TestRoute_EmptyRouteIsRejected(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		const expected = "evalloop.route: is empty"
		f := newFakeFixture(t, onePaidModel, sendImmediateReply)
		_, err := f.sendRequest(newRequest(t, "fast", stream, `"evalloop": {"route": []}`))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected it to contain %q", err, expected)
		}
	})
}

func TestCallOptions_InvalidValueIsReportedWithPath(t *testing.T) {
	f, _ := newSimulatorFixture(t, threePhases)
	for _, test := range []struct{ options, expected string }{
		{`{"bugdet": "1s"}`, `unknown field "bugdet"`},
		{`{"budget": 10}`, "evalloop.budget: has an invalid type or value: found a JSON number"},
		{`{"budget": "0s"}`, "evalloop.budget: must be a positive duration"},
		{`{"budget": "2h"}`, "evalloop.budget: must be positive and at most 1h"},
		{`{"quality": {"task": "t"}}`, "evalloop.quality.metric: is missing"},
		{`{"quality": {"task": 1}}`, "evalloop.quality.task: has an invalid type or value: found a JSON number"},
		{`{"route": [{"provider": "b", "model": "m", "baseUrl": "http://127.0.0.1:1"}]}`, `unknown field "baseUrl"`},
		{`{"route": [{"provider": "z", "model": "m"}]}`, `evalloop.route[0].provider: "z" is not a configured provider`},
		{`{"route": [{"provider": "b", "model": "m"}], "quality": {"task": "t", "metric": "m"}}`, "cannot be combined with a route"},
	} {
		body := `{"model": "fast", "messages": [{"role": "user", "content": "Hi"}], "evalloop": ` + test.options + `}`
		request, err := routing.ParseRequest([]byte(body))
		if err == nil {
			_, err = f.sendRequest(request)
		}
		if _, isProblems := errors.AsType[schema.Problems](err); !isProblems || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("options %s: error = %v, expected schema.Problems containing %q", test.options, err, test.expected)
		}
	}
}

func TestConfigValidate_InvalidAdaptiveSettingIsReportedWithPath(t *testing.T) {
	for expected, profile := range map[string]routing.Profile{
		"p.probeShare: must be a fraction from 0 to 0.5":    {ProbeShare: new(3.0)},
		"p.hedgeAfter: must be p95, or a positive duration": {HedgeAfter: "800"},
		"p.minSuccessRate: must be a percentage":            {Guards: routing.Guards{MinSuccessRate: 0.95}},
		"p.maxCostPerAnswer: must be from 0":                {Guards: routing.Guards{MaxCostPerAnswer: -1}},
		"combined with minSuccessRate":                      {Guards: routing.Guards{MinSuccessRate: 95}, Route: []routing.Step{{}}},
	} {
		config := routing.Config{Profiles: map[string]routing.Profile{"p": profile}}
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected it to contain %q", err, expected)
		}
	}
}
