package routing_test

import (
	"context"
	"errors"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/spend"
)

const paidFirstLists = "free: {provider: a, fast: [free-1]}\npaid: {provider: a, models: [paid-1], allow: true, first: true}\n"

func TestSpendLimit_ConcurrentRequestsDoNotExceedLimit(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		slowModel := tenCentModel
		slowModel.Latency = 20 * time.Millisecond
		models := map[string]simulator.Behaviour{"paid-1": slowModel}
		f, sim := newCatalogFixture(t, onePaidModel+"spend: {dailyUsd: 5.05}\nbudget: 10m", models)

		var requests sync.WaitGroup
		var answerCount atomic.Int64
		for range 1000 {
			requests.Go(func() {
				_, err := f.sendRequest(newRequest(t, "fast", stream, `"max_tokens": 1000`))
				if err == nil {
					answerCount.Add(1)
				} else if routingErr, _ := errors.AsType[*routing.Error](err); routingErr == nil || routingErr.Scope != spend.ScopeApp {
					t.Errorf("error = %v, expected scope %s", err, spend.ScopeApp)
				}
			})
		}
		requests.Wait()

		if answerCount.Load() != 50 || sim.CallCount("paid-1") != 50 {
			t.Errorf("answers = %d, provider calls = %d; expected 50 of each", answerCount.Load(), sim.CallCount("paid-1"))
		}
		f.expectSpentUSD(5)
	})
}

func TestReservation_IsCommittedForEveryOutcome(t *testing.T) {
	for name, test := range map[string]struct {
		// behaviour is applied on top of tenCentModel's price and, if it sets none, its token count.
		behaviour   simulator.Behaviour
		cancels     bool
		expectedUSD float64
	}{
		"reported cost":   {behaviour: simulator.Behaviour{CostUSD: 0.03}, expectedUSD: 0.03},
		"reported tokens": {behaviour: simulator.Behaviour{NoCost: true, CompletionTokens: 200}, expectedUSD: 0.02},
		"HTTP error":      {behaviour: simulator.Behaviour{Status: http.StatusTooManyRequests}, expectedUSD: 0},
		"empty answer":    {behaviour: simulator.Behaviour{Fault: simulator.FaultEmpty, CostUSD: 0.04}, expectedUSD: 0.04},
		"disconnect":      {behaviour: simulator.Behaviour{Fault: simulator.FaultDisconnect}, expectedUSD: 0.1},
		"timeout":         {behaviour: simulator.Behaviour{Fault: simulator.FaultKeepAliveOnly}, expectedUSD: 0.1},
		"cancellation":    {behaviour: simulator.Behaviour{Fault: simulator.FaultStall}, cancels: true, expectedUSD: 0.1},
	} {
		behaviour := test.behaviour
		behaviour.CompletionPrice = tenCentModel.CompletionPrice
		if behaviour.CompletionTokens == 0 {
			behaviour.CompletionTokens = tenCentModel.CompletionTokens
		}
		timesOut := behaviour.Fault == simulator.FaultKeepAliveOnly

		t.Run(name, func(t *testing.T) {
			if timesOut && testing.Short() {
				t.Skip("waits for a real timeout")
			}
			t.Parallel()
			runInBothModes(t, func(t *testing.T, stream bool) {
				f, sim := newCatalogFixture(t, onePaidModel+"spend: {dailyUsd: 1}", map[string]simulator.Behaviour{"paid-1": behaviour})
				request := newRequest(t, "fast", stream, `"max_tokens": 1000`)
				if timesOut {
					request.Budget = 2 * time.Second
				}
				if test.cancels {
					cancelDuringResponse(t, f, sim, request)
				} else {
					_, _ = f.sendRequest(request)
				}

				f.expectSpentUSD(test.expectedUSD)
				if events := f.drainEvents(); len(events) != 1 || math.Abs(events[0].CostUSD-test.expectedUSD) > 1e-4 {
					t.Errorf("events = %+v, expected one with CostUSD %v", events, test.expectedUSD)
				}
			})
		})
	}
}

func cancelDuringResponse(t *testing.T, f *fixture, sim *simulator.Server, request *routing.Request) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if answer, err := f.Do(ctx, request); err == nil {
			answer.Stream.Close()
		}
	})
	testkit.WaitUntil(t, "the provider receives the request", func() bool { return sim.CallCount("paid-1") == 1 })
	cancel()
	running.Wait()
}

func TestReservation_IsCommittedWhenValidatorPanics(t *testing.T) {
	models := map[string]simulator.Behaviour{"paid-1": {Text: "{}", CompletionPrice: 1e-4, CostUSD: 0.03}}
	f, _ := newCatalogFixture(t, onePaidModel+"spend: {dailyUsd: 10}", models)
	defer func() {
		if recover() == nil {
			t.Error("the validator's panic did not propagate")
		}
		f.expectSpentUSD(0.03)
	}()
	_, _, _ = routing.JSON(t.Context(), f.Router, routing.Prompt{Text: "Hello"}, func(struct{}) error { panic("validator bug") })
}

func TestOutputLimit_IsAddedOnlyUnderSpendLimit(t *testing.T) {
	models := map[string]simulator.Behaviour{"paid-1": tenCentModel, "free-1": {}}
	for config, expected := range map[string]int{
		onePaidModel:                                                0,
		onePaidModel + "spend: {dailyUsd: 100}":                     spend.DefaultMaxTokens,
		onePaidModel + "spend: {dailyUsd: 0.50005}":                 5000,
		"free: {provider: a, fast: [free-1]}\nspend: {dailyUsd: 0}": 0,
	} {
		f, sim := newCatalogFixture(t, config, models)
		answer, err := f.sendRequest(newRequest(t, "fast", false))
		if err != nil || answer.MaxTokens != expected || int(getLastRequestField(sim, "max_tokens").Int()) != expected {
			t.Errorf("config %q: answer = %+v, error = %v; expected max_tokens %d", config, answer, err, expected)
		}
	}
}

func TestOutputLimit_TruncationIsNotCountedAsModelFailure(t *testing.T) {
	f := newFakeFixture(t, onePaidModel, func(_ context.Context, call providers.Call) (providers.Reply, error) {
		usage := providers.Usage{PromptTokens: 1, CompletionTokens: call.MaxTokens}
		return providers.Reply{}, &providers.Failure{Kind: providers.KindBadOutput, Billed: true, Usage: usage}
	})
	f.expectError(providers.KindBadOutput, newRequest(t, "fast", false, `"evalloop": {"maxUsd": 0.03}`))
	f.expectError(providers.KindBadOutput, newRequest(t, "fast", false))
	f.expectEvents("paid-1 failed uncounted", "paid-1 failed")
}

func TestSpendLimit_EachScopeIsEnforced(t *testing.T) {
	const limits = "spend: {dailyUsd: 0.45, perCaller: {dailyUsd: 0.25}}"
	f, _ := newCatalogFixture(t, onePaidModel+limits, map[string]simulator.Behaviour{"paid-1": tenCentModel})
	newUserRequest := func(user, options, callerKey string) *routing.Request {
		request := newRequest(t, "fast", false, `"max_tokens": 1000, "user": "`+user+`", "evalloop": {`+options+`}`)
		request.APIKey = callerKey
		return request
	}
	const (
		higherCap = `"spendCap": {"dailyUsd": 9}`
		lowerCap  = `"spendCap": {"dailyUsd": 0.15}`
	)

	f.expectAnswerFrom("paid-1", newUserRequest("ada", higherCap, ""))
	f.expectBudgetError(spend.ScopeCaller, newUserRequest("ada", lowerCap, ""))
	f.expectAnswerFrom("paid-1", newUserRequest("ada", "", ""))
	f.expectBudgetError(spend.ScopeCaller, newUserRequest("ada", higherCap, ""))

	f.expectAnswerFrom("paid-1", newUserRequest("ada", "", "own"))
	f.expectAnswerFrom("paid-1", newUserRequest("ada", lowerCap, "own"))
	f.expectBudgetError(spend.ScopeOwnKey, newUserRequest("ada", lowerCap, "own"))
	f.expectSpentUSD(0.2)
	report, err := f.CallerSpend(t.Context(), "ada")
	if err != nil || math.Abs(report.Day.SettledUSD-0.2) > 1e-4 || math.Abs(report.OwnKey.Day.SettledUSD-0.1) > 1e-4 {
		t.Errorf("caller report = %+v, error = %v; expected $0.2 from the pool and $0.1 on the caller's key", report, err)
	}

	f.expectBudgetError(routing.ScopeCall, newUserRequest("bo", `"maxUsd": 0.05`, ""))
	f.expectAnswerFrom("paid-1", newUserRequest("bo", `"maxUsd": 0.11`, ""))
	f.expectAnswerFrom("paid-1", newUserRequest("bo", "", ""))
	f.expectBudgetError(spend.ScopeApp, newUserRequest("cy", "", ""))
	f.expectBudgetError(spend.ScopeApp, newRequest(t, "a/paid-1", false, `"max_tokens": 1000`))
}

func TestSpendLimit_ExhaustedLimitFallsBackToFreeModels(t *testing.T) {
	f, _ := newSimulatorFixture(t, paidFirstLists+"spend: {dailyUsd: 0}")
	f.expectAnswerFrom("free-1", newRequest(t, "fast", false))
	f.expectAnswerFrom("free-1", newRequest(t, "a/free-1", false))
}

func TestFreeModel_PaidExtrasRequirePaidAllowAndBudget(t *testing.T) {
	const webSearch = `"plugins": [{"id": "web"}]`
	f, sim := newSimulatorFixture(t, "free: {fast: [f1:free]}")
	f.expectError(providers.KindBadRequest, newRequest(t, "fast", false, webSearch))
	f.expectError(providers.KindBadRequest, newRequest(t, "openrouter/f1:free", false, webSearch))

	f, _ = newSimulatorFixture(t, "free: {fast: [f1:free]}\nspend: {dailyUsd: 0}\n"+onePaidModel)
	f.expectBudgetError(spend.ScopeApp, newRequest(t, "fast", false, webSearch))
	if count := len(sim.Requests()); count > 0 {
		t.Errorf("the provider received %d requests, expected 0", count)
	}
}

func TestFreeModel_IDWithoutFreeSuffixIsTreatedAsPaid(t *testing.T) {
	for config, expectedModel := range map[string]string{
		"":                                    "lab/m:free",
		onePaidModel + "spend: {dailyUsd: 0}": "lab/m:free",
		onePaidModel:                          "lab/m",
	} {
		f, _ := newSimulatorFixture(t, "free: {fast: [lab/m, lab/m:free]}\n"+config)
		f.expectAnswerFrom(expectedModel, newRequest(t, "fast", false))
	}

	f, sim := newSimulatorFixture(t, "free: {fast: [lab/m]}")
	if _, err := f.sendRequest(newRequest(t, "openrouter/lab/m", false)); err == nil || sim.CallCount("lab/m") > 0 {
		t.Errorf("error = %v after %d calls of lab/m; expected an error and no call", err, sim.CallCount("lab/m"))
	}
}

func TestFreeModel_IsDroppedAfterItCharges(t *testing.T) {
	f, sim := newCatalogFixture(t, "free: {provider: a, fast: [trial, free-1]}", map[string]simulator.Behaviour{"trial": {}, "free-1": {}})
	sim.SetModel("trial", tenCentModel)
	f.expectAnswerFrom("trial", newRequest(t, "fast", false))
	testkit.WaitUntil(t, "the model is dropped", func() bool { return len(f.LastModelCheck().Lists[0].Dropped) == 1 })
	f.expectAnswerFrom("free-1", newRequest(t, "fast", false))
}

func TestRateLimit_RejectsOrRestrictsToFreeModels(t *testing.T) {
	newUserRequest := func(user string) *routing.Request {
		return newRequest(t, "fast", false, `"user": "`+user+`"`)
	}

	f, _ := newSimulatorFixture(t, threePhases+"rateLimit: {max: 1, window: 1h}")
	f.expectAnswerFrom("free-1", newUserRequest("ada"))
	if err := f.expectError(providers.KindThrottled, newUserRequest("ada")); err.RetryAfter < 50*time.Minute {
		t.Errorf("RetryAfter = %v, expected at least 50m", err.RetryAfter)
	}
	f.expectAnswerFrom("free-1", newUserRequest("bo"))

	f, sim := newSimulatorFixture(t, paidFirstLists+"rateLimit: {max: 1, window: 1h, whenOver: free-only}")
	f.expectAnswerFrom("paid-1", newUserRequest("ada"))
	f.expectAnswerFrom("free-1", newUserRequest("ada"))
	sim.SetModel("free-1", unavailableModel)
	f.expectError(providers.KindThrottled, newUserRequest("ada"))
}
