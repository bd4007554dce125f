package routing_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/schema"
)

// expectSentKeys compares each request that sim received with "MODEL KEY".
func expectSentKeys(t *testing.T, sim *simulator.Server, expected ...string) {
	t.Helper()
	var actual []string
	for _, sent := range sim.Requests() {
		actual = append(actual, sent.Model+" "+strings.TrimPrefix(sent.Header.Get("Authorization"), "Bearer "))
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("models and keys sent = %q, expected %q", actual, expected)
	}
}

func TestCallerKey_IsSentToOneProviderAndEnablesPaidModels(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f, sim := newSimulatorFixture(t, `
free: {provider: a, fast: [free-1]}
paid: {provider: a, models: [paid-1], first: true}
fallbacks: [{provider: b, models: [router-only]}, {provider: a, models: [shared], allowWithCallerKey: true}]`)
		sim.SetDefault(unavailableModel)
		request := newRequest(t, "fast", stream)
		request.APIKey = " own\n"
		if err := f.expectError(providers.KindUnavailable, request); len(err.Skipped) != 1 || err.Skipped[0].Model != "router-only" {
			t.Errorf("Skipped = %+v, expected only the model router-only", err.Skipped)
		}
		expectSentKeys(t, sim, "free-1 own", "paid-1 own", "shared key-a")
	})
}

func TestCallerKey_ReachesProviderWithoutRouterKey(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f, sim := newSimulatorFixture(t, "paid: {provider: keyless, models: [m]}")
		request := newRequest(t, "fast", stream)
		request.APIKey = "own"
		f.expectAnswerFrom("m", request)
		expectSentKeys(t, sim, "m own")
	})
}

func TestCallerKey_RouteStepsUseTheirOwnKeys(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f, sim := newSimulatorFixture(t, threePhases)
		sim.SetDefault(unavailableModel)
		f.expectError(providers.KindUnavailable, newRequest(t, "fast", stream, `"evalloop": {"route": [
			{"provider": "a", "model": "any", "apiKey": "own-1"}, {"provider": "keyless", "model": "no-key"},
			{"provider": "keyless", "model": "other", "apiKey": "own-2"}, {"provider": "a", "model": "paid-1"}]}`))

		const route = `"evalloop": {"route": [{"provider": "a", "model": "any"}, {"provider": "b", "model": "fallback-1"}]}`
		request := newRequest(t, "fast", stream, route)
		request.APIKey = "own-3"
		f.expectError(providers.KindUnavailable, request)
		expectSentKeys(t, sim, "any own-1", "other own-2", "paid-1 key-a", "any own-3")
	})
}

func TestCallerKey_DoesNotBypassLimitsAtUnauthenticatedProvider(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f := newFakeFixture(t, "paid: {provider: a, models: [m], allow: true}\nspend: {dailyUsd: 0}", sendImmediateReply)
		const route = `"evalloop": {"route": [{"provider": "a", "model": "m", "apiKey": "x"}]}`
		f.expectError(providers.KindBudget, newRequest(t, "fast", stream, route))

		request := newRequest(t, "a/m", stream)
		request.APIKey = "x"
		f.expectError(providers.KindNotConfigured, request)
	})
}

func TestCallerKey_BlankKeyDoesNotAllowUnlistedModel(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f, sim := newSimulatorFixture(t, "free: {fast: [f1:free]}")
		const expected = "is not in any list"
		for _, blankKey := range []string{" ", "\u00a0"} {
			request := newRequest(t, "openrouter/expensive", stream)
			request.APIKey = blankKey
			if _, err := f.sendRequest(request); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("key %q: error = %v, expected it to contain %q", blankKey, err, expected)
			}
		}
		expectSentKeys(t, sim)
	})
}

func TestPrivateRequest_UsesOnlyNoTrainingProvidersAndNoCache(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f, sim := newSimulatorFixture(t, `
free: {provider: a, fast: [unknown]}
paid: {models: [enforced], allow: true}
fallbacks: [{provider: b, models: [unknown]}, {provider: b, models: [declared], privacy: no-training}]
profiles: {cv: {private: true}}`)
		sim.SetModel("enforced", unavailableModel)
		f.expectAnswerFrom("declared", newRequest(t, "cv", stream, `"evalloop": {"cacheKey": "k"}`))
		f.expectAnswerFrom("declared", newRequest(t, "b/declared", stream, `"evalloop": {"cacheKey": "k", "private": true}`))
		f.expectAnswerFrom("declared", newRequest(t, "b/declared", stream, `"evalloop": {"cacheKey": "k", "private": true}`))
		f.expectError(providers.KindNotConfigured, newRequest(t, "a/unknown", stream, `"evalloop": {"private": true}`))

		expectSentKeys(t, sim, "enforced key-openrouter", "declared key-b", "declared key-b", "declared key-b")
		if body := string(sim.Requests()[0].Body); !strings.Contains(body, `"data_collection":"deny"`) {
			t.Errorf("request to OpenRouter = %s, expected data_collection to be deny", body)
		}
	})
}

func TestCapabilities_IncompatibleModelIsSkipped(t *testing.T) {
	f, sim := newCatalogFixture(t, "fallbacks: [{provider: a, models: [small, large]}]", map[string]simulator.Behaviour{
		"small": {ContextLength: 100},
		"large": {ContextLength: 1000, Images: true},
	})
	formatLongMessages := func(byteCount int) string {
		return `"messages": [{"role": "user", "content": "` + strings.Repeat("a", byteCount) + `"}]`
	}
	f.expectAnswerFrom("large", newRequest(t, "fast", false, imageMessages))
	f.expectAnswerFrom("large", newRequest(t, "fast", false, formatLongMessages(1000)))

	const expected = "exceeds the model's context length"
	err := f.expectError(providers.KindBadRequest, newRequest(t, "fast", false, formatLongMessages(10_000)))
	if !strings.Contains(err.Message, expected) || sim.CallCount("small") > 0 {
		t.Errorf("error = %+v after %d calls of small; expected %q and no call", err, sim.CallCount("small"), expected)
	}
}

func TestTrustPolicy_AppliesToListsAndRoutes(t *testing.T) {
	f, _ := newSimulatorFixture(t, "trust: {block: [blocked]}\nfree: {}\nfallbacks: [{provider: a, models: [blocked/m, allowed/m]}]")
	f.expectOrder("fast", "allowed/m")
	f.expectError(providers.KindNotConfigured, newRequest(t, "b/blocked/m", false))
}

func TestEmbeddings_FailOverOnlyToSameModel(t *testing.T) {
	const profile = "profiles: {search: {route: [{provider: a, model: e1}, {provider: a, model: e2}, {provider: b, model: lab/E1}]}}"
	f, sim := newSimulatorFixture(t, threePhases+profile)
	sim.SetModel("e1", unavailableModel)
	requestEmbeddings := func(model string) (*routing.Answer, error) {
		request, err := routing.ParseEmbeddingRequest([]byte(`{"model": "` + model + `", "input": ["a", "b"]}`))
		if err != nil {
			t.Fatal(err)
		}
		return f.sendRequest(request)
	}

	answer, err := requestEmbeddings("search")
	if err != nil || answer.Model != "lab/E1" || gjson.GetBytes(answer.Body, "data.#").Int() != 2 || sim.CallCount("e2") > 0 {
		t.Errorf("answer = %+v, error = %v; expected two vectors from lab/E1 and no call of e2", answer, err)
	}
	if _, err := requestEmbeddings("fast"); !errors.As(err, new(schema.Problems)) {
		t.Errorf("error for a profile without a route = %v, expected schema.Problems", err)
	}
}
