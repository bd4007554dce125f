package pipelines_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/chat"
)

func TestBudget_IsEnforcedUnderConcurrencyAndAcrossResumes(t *testing.T) {
	env, sim := startRouter(t)
	const callCostUSD = 0.03
	sim.SetModel("large", simulator.Behaviour{Text: "Paris", CompletionTokens: 30, CostUSD: callCostUSD, Latency: 2 * time.Millisecond})
	const members = `"harness": {"type": "model", "model": "paid/large", "maxTokens": 30}, "trials": 40, "concurrency": 64`
	journal := &memoryJournal{}
	for range 2 {
		_, err := preparePlan(t, env, members).Run(t.Context(), journal, nil)
		assertErrorIs(t, err, chat.ErrBudgetExceeded)
		assertEqual(t, "call count with maxUsd 1", sim.CallCount("large"), 33)
	}

	result := runPlan(t, preparePlan(t, env, members, `"maxUsd": 3`), journal)
	assertEqual(t, "call count with maxUsd 3", sim.CallCount("large"), 80)
	assertEqualUSD(t, "cost", result.Progress.CostUSD, 80*callCostUSD)
}

func TestBudget_StopsRunWhenFreeModelIsBilled(t *testing.T) {
	env, sim := startRouter(t)
	sim.SetModel("acme/small", simulator.Behaviour{Text: "Paris", CostUSD: 0.4})
	_, err := preparePlan(t, env, harnessMember, `"trials": 10, "concurrency": 1`).Run(t.Context(), &memoryJournal{}, nil)
	assertErrorIs(t, err, chat.ErrBudgetExceeded)
	assertEqual(t, "call count", sim.CallCount("acme/small"), 3)
}

func TestBudget_ZeroAllowsOnlyFreeModels(t *testing.T) {
	env, _ := startRouter(t)
	assertEqual(t, "passed trials", runRequest(t, env, harnessMember, `"maxUsd": 0, "trials": 10`).Progress.Passed, 10)

	plan := preparePlan(t, env, `"harness": {"type": "model", "model": "paid/large"}, "maxUsd": 0`)
	_, err := plan.Run(t.Context(), &memoryJournal{}, nil)
	assertErrorIs(t, err, chat.ErrBudgetExceeded)
}

func TestBudget_TruncatedAnswerIsUnmeasuredUnlessMaxTokensIsSet(t *testing.T) {
	env, sim := startRouter(t)
	sim.SetModel("large", simulator.Behaviour{Status: http.StatusOK, Body: `{
		"choices": [{"message": {"role": "assistant", "content": "Pa"}, "finish_reason": "length"}],
		"usage": {"prompt_tokens": 1, "completion_tokens": 10}}`})

	result := runRequest(t, env, `"harness": {"type": "model", "model": "paid/large"}`)
	assertEqual(t, "unmeasured trials without maxTokens", result.Progress.Unmeasured, 2)
	result = runRequest(t, env, `"harness": {"type": "model", "model": "paid/large", "maxTokens": 10}`)
	assertEqual(t, "failed trials with maxTokens", result.Progress.Failed, 2)
}

// Each iteration simulates a crash while a call is at the provider: the journal loses every later write.
func TestBudget_CountsCallsInFlightAtCrash(t *testing.T) {
	env, sim := startRouter(t)
	const maxCallCostUSD = 0.1
	sim.SetModel("large", simulator.Behaviour{Fault: simulator.FaultHang})
	plan := preparePlan(t, env, `"harness": {"type": "model", "model": "paid/large", "maxTokens": 100}, "concurrency": 1`)

	var durableTrials []pipelines.Trial
	for crashCount := 0; ; crashCount++ {
		ctx, cancel := context.WithCancel(t.Context())
		journal := &memoryJournal{trials: slices.Clone(durableTrials)}
		journal.beforeAppend = func(trials []pipelines.Trial) error {
			if ctx.Err() == nil {
				durableTrials = append(durableTrials, trials...)
			}
			return nil
		}
		done := make(chan error, 1)
		go func() {
			_, err := plan.Run(ctx, journal, nil)
			done <- err
		}()
		testkit.WaitUntil(t, "a call reaches the provider or the run ends", func() bool {
			return sim.CallCount("large") > crashCount || len(done) > 0
		})
		cancel()

		if err := <-done; errors.Is(err, chat.ErrBudgetExceeded) {
			if crashCount <= 1 {
				t.Errorf("budget was exhausted after %d crashes, expected at least 2", crashCount)
			}
			assertContains(t, "error", err.Error(), "reserved for interrupted calls")
			return
		}
		if callCount := sim.CallCount("large"); float64(callCount)*maxCallCostUSD > pipelines.DefaultMaxUSD {
			t.Fatalf("%d calls at $%v each exceed maxUsd", callCount, maxCallCostUSD)
		}
	}
}

func TestBudget_InterruptedCallReservesTwiceMaxCost(t *testing.T) {
	env, sim := startRouter(t)
	sim.SetModel("large", simulator.Behaviour{Text: "Paris", CostUSD: 0.01})
	plan := preparePlan(t, env, `"harness": {"type": "model", "model": "paid/large", "maxTokens": 10}, "concurrency": 1`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	journal := &memoryJournal{beforeAppend: func(trials []pipelines.Trial) error {
		if trials[len(trials)-1].Case == "ng" {
			cancel()
		}
		return nil
	}}
	_, err := plan.Run(ctx, journal, nil)
	assertErrorIs(t, err, context.Canceled)

	progress := runPlan(t, plan, journal).Progress
	assertEqualUSD(t, "cost", progress.CostUSD, 0.02)
	assertEqualUSD(t, "unconfirmed cost", progress.UnconfirmedUSD, 0.02)
}

func TestBudget_OversizedResponseReleasesReservation(t *testing.T) {
	router := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if gjson.GetBytes(body, "evalloop.maxUsd").Num == 0 {
			w.WriteHeader(http.StatusPaymentRequired)
			fmt.Fprint(w, `{"error": {"code": "budget", "scope": "call", "message": "maxUsd is too small"}}`)
			return
		}
		w.Header().Set("X-Evalloop-Cost-Usd", "0.01")
		fmt.Fprintf(w, `{"padding": "%s"}`, strings.Repeat("a", 16<<20))
	}))
	defer router.Close()

	env := pipelines.Env{Router: chat.Router{URL: router.URL}}
	progress := runRequest(t, env, `"harness": {"type": "model", "model": "paid/large"}, "concurrency": 1`).Progress
	assertEqual(t, "unmeasured trials", progress.Unmeasured, 2)
	assertEqualUSD(t, "cost", progress.CostUSD, 0.02)
	assertEqualUSD(t, "unconfirmed cost", progress.UnconfirmedUSD, 0)
}
