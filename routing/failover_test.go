package routing_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
)

func TestFailover_TriesPhasesInOrderWithEachProvidersKey(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f, sim := newSimulatorFixture(t, threePhases)
		sim.SetModel("free-1", unavailableModel)
		sim.SetModel("free-2", simulator.Behaviour{Fault: simulator.FaultEmpty})
		sim.SetModel("paid-1", simulator.Behaviour{Status: http.StatusNotFound})
		if answer := f.expectAnswerFrom("fallback-1", newRequest(t, "fast", stream)); answer.Attempts != 4 || answer.Provider != "b" {
			t.Errorf("Attempts = %d, Provider = %s; expected 4 and b", answer.Attempts, answer.Provider)
		}

		expectedPhases := []string{"free", "free", "paid", "fallback"}
		for i, event := range f.drainEvents() {
			if string(event.Phase) != expectedPhases[i] || event.Position != i+1 || event.Final != (i == 3) || event.Profile != "fast" {
				t.Errorf("event %d = %+v, expected phase %s, position %d, final=%t and profile fast",
					i, event, expectedPhases[i], i+1, i == 3)
			}
		}
		expectedHeaders := []string{"Bearer key-a", "Bearer key-a", "Bearer key-a", "Bearer key-b"}
		for i, sent := range sim.Requests() {
			if actual := sent.Header.Get("Authorization"); actual != expectedHeaders[i] {
				t.Errorf("model %s: Authorization = %q, expected %q", sent.Model, actual, expectedHeaders[i])
			}
		}
	})
}

func TestFailover_PaidModelsRequireAllow(t *testing.T) {
	f, sim := newSimulatorFixture(t, "free: {provider: a, fast: [free-1]}\npaid: {provider: a, models: [paid-1]}")
	sim.SetModel("free-1", unavailableModel)
	f.expectError(providers.KindUnavailable, newRequest(t, "fast", false))
	if _, err := f.sendRequest(newRequest(t, "a/paid-1", false)); err == nil || sim.CallCount("paid-1") > 0 {
		t.Errorf("error = %v after %d calls of paid-1; expected an error and no call", err, sim.CallCount("paid-1"))
	}
}

func TestFailover_PaidFirstPrecedesFreeModels(t *testing.T) {
	f, _ := newSimulatorFixture(t, "free: {provider: a, fast: [free-1]}\npaid: {provider: a, models: [paid-1], allow: true, first: true}")
	f.expectOrder("fast", "paid-1", "free-1")
	f.expectAnswerFrom("paid-1", newRequest(t, "fast", false))
}

func TestTier_SelectsItsListUnlessRequestHasImage(t *testing.T) {
	f, _ := newSimulatorFixture(t, threePhases)
	f.expectAnswerFrom("strong-1", newRequest(t, "strong", false))
	f.expectAnswerFrom("vision-1", newRequest(t, "strong", false, imageMessages))
}

func TestFailover_TriesThreeFreeModelsThenAutoRouter(t *testing.T) {
	f, sim := newSimulatorFixture(t, "free: {fast: [f1:free, f2:free, f3:free, f4:free]}")
	sim.SetDefault(unavailableModel)
	sim.SetModel("openrouter/free", simulator.Behaviour{})
	f.expectAnswerFrom("openrouter/free", newRequest(t, "fast", false))
	f.expectEvents("f1:free failed", "f2:free failed", "f3:free failed", "openrouter/free ok uncounted")
}

func TestFailover_ProviderWithoutKeyIsNeverContacted(t *testing.T) {
	f, sim := newSimulatorFixture(t, "fallbacks: [{provider: keyless, models: [m]}]")
	f.expectError(providers.KindNotConfigured, newRequest(t, "fast", false))
	f.expectError(providers.KindNotConfigured, newRequest(t, "keyless/m", false))
	if len(sim.Requests()) > 0 || len(f.ListCandidates().Models) > 0 {
		t.Errorf("requests = %v, candidates = %v; expected both to be empty", sim.Requests(), f.ListCandidates().Models)
	}
}

func TestError_ReportsMostActionableCause(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f, sim := newSimulatorFixture(t, "fallbacks: [{provider: a, models: [m1]}, {provider: b, models: [m2]}]")
		sim.SetModel("m1", simulator.Behaviour{Status: http.StatusUnauthorized})
		sim.SetModel("m2", unavailableModel)
		err := f.expectError(providers.KindAuth, newRequest(t, "fast", stream))
		if len(err.Attempts) != 2 || !strings.Contains(err.Message, "key for provider a was rejected") ||
			!strings.Contains(err.Message, "m2 at b") {
			t.Errorf("error = %+v, expected two attempts and a message that names the rejected key and m2", err)
		}
		f.expectEvents("m1 failed uncounted", "m2 failed")
	})
}

func TestExplain_ReturnsEndUserMessage(t *testing.T) {
	wording := routing.Wording{Product: "Quill", SettingsHint: "in Settings"}
	for _, test := range []struct {
		err            *routing.Error
		expectedPrefix string
	}{
		{&routing.Error{Kind: providers.KindAuth, OwnKey: true}, "Your key was rejected. Check it in Settings."},
		{
			&routing.Error{Kind: providers.KindBudget, Scope: "caller"},
			"You have used your share for now. Come back later, or add your own key in Settings.",
		},
		{&routing.Error{Kind: providers.KindBudget, Scope: "app"}, "Quill has used its AI allowance"},
		{&routing.Error{Kind: providers.KindAuth}, "Quill cannot reach its AI models"},
	} {
		if actual := routing.Explain(test.err, wording); !strings.HasPrefix(actual, test.expectedPrefix) {
			t.Errorf("message = %q, expected prefix %q", actual, test.expectedPrefix)
		}
	}
}

func TestStream_DoesNotFailOverAfterFirstContent(t *testing.T) {
	for _, fault := range []simulator.Fault{simulator.FaultDisconnect, simulator.FaultInBandError} {
		f, sim := newSimulatorFixture(t, threePhases)
		sim.SetModel("free-1", simulator.Behaviour{Fault: fault})
		answer, err := f.sendRequest(newRequest(t, "fast", true))
		_, isRoutingErr := errors.AsType[*routing.Error](err)
		if !isRoutingErr || answer.Model != "free-1" || strings.Contains(string(answer.Body), "[DONE]") {
			t.Errorf("fault %v: answer = %+v, error = %v; expected an incomplete answer from free-1 and an *Error", fault, answer, err)
		}
		f.expectEvents("free-1 failed")
	}
}

func TestDo_CancellationReachesProviderAndIsUncounted(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f, sim := newSimulatorFixture(t, threePhases)
		sim.SetModel("free-1", simulator.Behaviour{Fault: simulator.FaultKeepAliveOnly})
		ctx, cancel := context.WithCancel(t.Context())
		errs := make(chan error)
		go func() {
			_, err := f.Do(ctx, newRequest(t, "fast", stream))
			errs <- err
		}()
		testkit.WaitUntil(t, "the provider receives the request", func() bool { return sim.CallCount("free-1") == 1 })

		cancel()
		if err := <-errs; !errors.Is(err, context.Canceled) {
			t.Errorf("error = %v, expected context.Canceled", err)
		}
		testkit.WaitUntil(t, "the provider's request is cancelled", func() bool { return sim.CancelCount("free-1") == 1 })
		f.expectEvents("free-1 failed uncounted")
	})
}

func TestStream_EarlyCloseCancelsProviderRequest(t *testing.T) {
	f, sim := newSimulatorFixture(t, threePhases)
	sim.SetModel("free-1", simulator.Behaviour{Fault: simulator.FaultStall})
	answer, err := f.Do(t.Context(), newRequest(t, "fast", true))
	if err != nil {
		t.Fatal(err)
	}

	// The second call checks that Close is idempotent.
	answer.Stream.Close()
	answer.Stream.Close()
	testkit.WaitUntil(t, "the provider's request is cancelled", func() bool { return sim.CancelCount("free-1") == 1 })
	f.expectEvents("free-1 failed uncounted")
}
