package routing_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/providers"
)

const hedgedPaidModels = `
paid: {provider: a, models: [paid-1, paid-2], allow: true}
profiles: {hedged: {hedgeAfter: 20ms, maxTokens: 1000, budget: 10m}}
`

func TestHedge_SlowerAttemptIsCancelledAndBilledButNotCountedAsFailure(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		keepAliveModel := tenCentModel
		keepAliveModel.Fault = simulator.FaultKeepAliveOnly
		models := map[string]simulator.Behaviour{"paid-1": keepAliveModel, "paid-2": tenCentModel}
		f, sim := newCatalogFixture(t, hedgedPaidModels+"spend: {dailyUsd: 5}", models)
		f.expectAnswerFrom("paid-2", newRequest(t, "hedged", stream))

		events := f.drainEvents()
		loser := events[0]
		if len(events) != 2 || loser.Outcome != "skipped" || loser.Kind != "outrun" ||
			loser.IsCounted() || loser.Final || !events[1].Final {
			t.Errorf("events = %+v, expected an uncounted skip of kind outrun and then a final event", events)
		}
		testkit.WaitUntil(t, "the loser's request is cancelled", func() bool {
			return sim.CancelCount("paid-1") == sim.CallCount("paid-1")
		})

		// The loser costs nothing if the hedge won before the first request was sent.
		f.expectSpentUSD(0.1 + loser.CostUSD)
		if sim.CallCount("paid-1") == 1 && loser.CostUSD < 0.099 {
			t.Errorf("loser's CostUSD = %v, expected 0.1", loser.CostUSD)
		}
	})
}

func TestHedge_WaitsUntilFirstAttemptReleasesReservation(t *testing.T) {
	failingModel := tenCentModel
	failingModel.Latency = 200 * time.Millisecond
	failingModel.Fault = simulator.FaultHTTPError
	models := map[string]simulator.Behaviour{"paid-1": failingModel, "paid-2": tenCentModel}
	f, _ := newCatalogFixture(t, hedgedPaidModels+"spend: {dailyUsd: 0.15}", models)

	f.expectAnswerFrom("paid-2", newRequest(t, "hedged", false))
	f.expectEvents("paid-1 failed", "paid-2 ok")
	f.expectSpentUSD(0.1)
}

func TestHedge_SelectedModelAndDurationDependOnModelLatencies(t *testing.T) {
	const ms = time.Millisecond
	succeedAfter := func(latency time.Duration) fakeModel { return fakeModel{latency: latency} }
	failAfter := func(latency time.Duration) fakeModel { return fakeModel{latency: latency, failure: unavailableFailure} }
	for name, test := range map[string]struct {
		m1, m2   fakeModel
		winner   string
		duration time.Duration
		events   []string
	}{
		"response before hedge delay": {
			succeedAfter(500 * ms), succeedAfter(0), "m1", 500 * ms, []string{"m1 ok"},
		},
		"hedge wins": {
			succeedAfter(3000 * ms), succeedAfter(1000 * ms), "m2", 2000 * ms, []string{"m1 skipped uncounted", "m2 ok"},
		},
		"first attempt wins": {
			succeedAfter(3000 * ms), succeedAfter(5000 * ms), "m1", 3000 * ms, []string{"m2 skipped uncounted", "m1 ok"},
		},
		"failure before hedge delay": {
			failAfter(500 * ms), succeedAfter(250 * ms), "m2", 750 * ms, []string{"m1 failed", "m2 ok"},
		},
		"hedge fails": {
			hangingModel, failAfter(500 * ms), "m3", 1800 * ms, []string{"m2 failed", "m1 skipped uncounted", "m3 ok"},
		},
		"hedge is hedged": {
			failAfter(1500 * ms), hangingModel, "m3", 2300 * ms, []string{"m1 failed", "m2 skipped uncounted", "m3 ok"},
		},
		"at most two attempts in flight": {
			hangingModel, hangingModel, "m3", 11300 * ms, []string{"m1 timeout", "m2 skipped uncounted", "m3 ok"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			runTestWithLiveScores(t, threeFreeModels+"profiles: {hedged: {hedgeAfter: 1s}}", func(t *testing.T, f *liveFixture) {
				f.setModel("m1", test.m1)
				f.setModel("m2", test.m2)
				startedAt := time.Now()
				answer := f.expectAnswerFrom(test.winner, newRequest(t, "hedged", false))
				if duration := time.Since(startedAt); duration != test.duration || answer.Attempts != len(test.events) {
					t.Errorf("duration = %v, Attempts = %d; expected %v and %d", duration, answer.Attempts, test.duration, len(test.events))
				}
				f.expectEvents(test.events...)
			})
		})
	}
}

func TestHedge_InvalidResponseIsNotSelected(t *testing.T) {
	f, sim := newSimulatorFixture(t, twoFallbackModels+"\nprofiles: {hedged: {hedgeAfter: 1ms}}")
	sim.SetModel("m1", simulator.Behaviour{Latency: 200 * time.Millisecond, Text: "{}"})
	f.expectAnswerFrom("m1", newRequest(t, "hedged", false, `"response_format": {"type": "json_object"}`))
}

func TestHedge_CancellationEndsBothAttempts(t *testing.T) {
	runTestWithLiveScores(t, threeFreeModels+"profiles: {hedged: {hedgeAfter: 10ms}}", func(t *testing.T, f *liveFixture) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(50*time.Millisecond, cancel)
		if _, err := f.Do(ctx, newRequest(t, "hedged", false)); !errors.Is(err, context.Canceled) {
			t.Fatalf("error = %v, expected context.Canceled", err)
		}
		if events := f.drainEvents(); len(events) != 2 || events[0].IsCounted() || events[1].Kind != string(providers.KindAborted) {
			t.Errorf("events = %+v, expected two aborted, uncounted attempts", events)
		}
	})
}

func TestHedge_LeaderThatLosesEveryHedgeIsDemotedAndRestored(t *testing.T) {
	const profile = "profiles: {hedged: {hedgeAfter: p95, quality: {task: latency, metric: time_per_answer_ms}}}"
	runTestWithLiveScores(t, threeFreeModels+profile, func(t *testing.T, f *liveFixture) {
		expectHedgePrefix := func(prefix string) {
			t.Helper()
			if hedge := f.expectOrder("hedged", "m1", "m2", "m3").Lists[0].Models[0].Hedge; !strings.HasPrefix(hedge, prefix) {
				t.Errorf("Hedge = %q, expected prefix %q", hedge, prefix)
			}
		}
		expectHedgePrefix("disabled until")
		f.setModel("m1", fakeModel{latency: 99500 * time.Microsecond})
		f.sendRequests(1500, "hedged")
		expectHedgePrefix("after 10")

		f.setModel("m1", hangingModel)
		f.sendRequests(50, "hedged")
		if firstAttempts := f.sendRequests(500, "hedged"); firstAttempts["m1"] > 5 {
			t.Errorf("first attempts = %v, expected at most 5 for m1", firstAttempts)
		}
		f.expectOrder("reliable", "m1", "m2", "m3")

		f.setModel("m1", fakeModel{latency: 90 * time.Millisecond})
		f.sendRequests(1500, "hedged")
		f.expectOrder("hedged", "m1", "m2", "m3")
	})
}
