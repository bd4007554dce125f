package routing_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/providers"
)

const twoFallbackModels = "fallbacks: [{provider: a, models: [m1, m2]}]"

func TestBreaker_OpenCircuitSkipsModelUntilProbeSucceeds(t *testing.T) {
	runInBothModesOnFakeClock(t, func(t *testing.T, stream bool) {
		failures := map[string]*providers.Failure{"m1": unavailableFailure}
		f := newFakeFixture(t, twoFallbackModels, newFailingProvider(failures))
		for range 3 {
			f.expectAnswerFrom("m2", newRequest(t, "fast", stream))
		}
		f.drainEvents()

		delete(failures, "m1")
		if answer := f.expectAnswerFrom("m2", newRequest(t, "fast", stream)); answer.Attempts != 1 {
			t.Errorf("Attempts = %d, expected 1", answer.Attempts)
		}
		f.expectEvents("m1 skipped uncounted", "m2 ok")
		if f.expectOrder("fast", "m1", "m2").Lists[0].Models[0].Skipped == "" {
			t.Error("Skipped is empty for m1, expected the breaker's reason")
		}

		time.Sleep(5 * time.Second)
		f.expectAnswerFrom("m1", newRequest(t, "fast", stream))
		f.expectAnswerFrom("m1", newRequest(t, "fast", stream))
	})
}

func TestBreaker_OpenCircuitsUseNoFreeAttemptAndAreRetriedLast(t *testing.T) {
	runInBothModesOnFakeClock(t, func(t *testing.T, stream bool) {
		failures := map[string]*providers.Failure{"f1": unavailableFailure, "f2": unavailableFailure, "f3": unavailableFailure}
		f := newFakeFixture(t, "free: {provider: a, fast: [f1, f2, f3, f4]}", newFailingProvider(failures))
		for range 3 {
			f.expectError(providers.KindUnavailable, newRequest(t, "fast", stream))
		}
		f.expectAnswerFrom("f4", newRequest(t, "fast", stream))
		f.drainEvents()

		failures["f4"] = unavailableFailure
		delete(failures, "f2")
		f.expectAnswerFrom("f2", newRequest(t, "fast", stream))
		f.expectEvents("f1 skipped uncounted", "f2 skipped uncounted", "f3 skipped uncounted", "f4 failed", "f1 failed", "f2 ok")
	})
}

func TestCooldown_AccountWideFailureBlocksOnlyModelsInScope(t *testing.T) {
	runInBothModesOnFakeClock(t, func(t *testing.T, stream bool) {
		failures := map[string]*providers.Failure{"free-1": {
			Kind: providers.KindRateLimit, Limit: providers.LimitDaily,
			AccountWide: true, Scope: providers.FreeModels, RetryAfter: time.Hour,
		}}
		f := newFakeFixture(t, threePhases, newFailingProvider(failures))
		f.expectAnswerFrom("paid-1", newRequest(t, "fast", stream))
		f.expectEvents("free-1 failed uncounted", "free-2 skipped uncounted", "paid-1 ok")

		delete(failures, "free-1")
		failures["paid-1"] = unavailableFailure
		failures["fallback-1"] = unavailableFailure
		time.Sleep(59 * time.Minute)
		err := f.expectError(providers.KindRateLimit, newRequest(t, "fast", stream))
		if err.Limit != providers.LimitDaily || err.RetryAfter != time.Minute {
			t.Errorf("Limit = %s, RetryAfter = %v; expected daily and 1m", err.Limit, err.RetryAfter)
		}

		time.Sleep(time.Minute)
		f.expectAnswerFrom("free-1", newRequest(t, "fast", stream))
	})
}

func TestCooldown_RetryAfterSkipsModelUnlessNoOtherRemains(t *testing.T) {
	runInBothModesOnFakeClock(t, func(t *testing.T, stream bool) {
		failures := map[string]*providers.Failure{
			"m1": {Kind: providers.KindRateLimit, Limit: providers.LimitUpstream, RetryAfter: time.Minute},
		}
		f := newFakeFixture(t, twoFallbackModels, newFailingProvider(failures))
		f.expectAnswerFrom("m2", newRequest(t, "fast", stream))

		delete(failures, "m1")
		f.expectAnswerFrom("m2", newRequest(t, "fast", stream))
		f.expectAnswerFrom("m1", newRequest(t, "a/m1", stream))
		f.expectAnswerFrom("m1", newRequest(t, "fast", stream))
	})
}

func TestBreaker_UncountedFailuresDoNotOpenCircuit(t *testing.T) {
	const config = "providers: {a: {apiKey: k, privacy: no-training}}\nfree: {provider: a, fast: [m1, m2]}"
	rateLimitFailure := &providers.Failure{Kind: providers.KindRateLimit, Limit: providers.LimitMinute, RetryAfter: time.Hour}
	for name, test := range map[string]struct {
		failure            *providers.Failure
		options, callerKey string
	}{
		"bad request":             {&providers.Failure{Kind: providers.KindBadRequest}, "{}", ""},
		"private request":         {unavailableFailure, `{"private": true}`, ""},
		"evaluation":              {unavailableFailure, `{"evaluation": true}`, ""},
		"rate-limited caller key": {rateLimitFailure, "{}", "own"},
		"invalid caller key":      {&providers.Failure{Kind: providers.KindAuth, AccountWide: true}, "{}", "own"},
	} {
		t.Run(name, func(t *testing.T) {
			runInBothModes(t, func(t *testing.T, stream bool) {
				failures := map[string]*providers.Failure{"m1": test.failure, "m2": test.failure}
				f := newFixture(t, config, newAdapterOptions(newFailingProvider(failures)))
				request := newRequest(t, "fast", stream, `"evalloop": `+test.options)
				request.APIKey = test.callerKey
				for range 5 {
					f.expectError(test.failure.Kind, request)
				}
				for _, event := range f.drainEvents() {
					if event.IsCounted() {
						t.Errorf("event %+v is counted, expected uncounted", event)
					}
				}

				clear(failures)
				f.expectAnswerFrom("m1", newRequest(t, "fast", stream))
				f.expectEvents("m1 ok")
			})
		})
	}
}

// failM1AfterFirstChunk is a fakeProvider whose model m1 streams one chunk and then fails.
func failM1AfterFirstChunk(ctx context.Context, call providers.Call) (providers.Reply, error) {
	if call.Model != "m1" {
		return sendImmediateReply(ctx, call)
	}
	const chunk = `data: {"choices":[{"delta":{"content":"Hi"}}]}` + "\n\n"
	return providers.Reply{Stream: &scriptedStream{events: []byte(chunk), finalErr: unavailableFailure}}, nil
}

func TestBreaker_InterruptedStreamsOpenCircuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeFixture(t, twoFallbackModels, failM1AfterFirstChunk)
		for range 3 {
			f.expectError(providers.KindUnavailable, newRequest(t, "fast", true))
		}
		f.expectAnswerFrom("m2", newRequest(t, "fast", true))

		// The probe's first chunk must not count as a success.
		time.Sleep(5 * time.Second)
		f.expectError(providers.KindUnavailable, newRequest(t, "fast", true))
		f.expectAnswerFrom("m2", newRequest(t, "fast", true))
	})
}

func TestBreaker_StreamsClosedByCallerDoNotOpenCircuit(t *testing.T) {
	f := newFakeFixture(t, twoFallbackModels, failM1AfterFirstChunk)
	for range 5 {
		answer, err := f.Do(t.Context(), newRequest(t, "fast", true))
		if err != nil || answer.Model != "m1" {
			t.Fatalf("answer = %+v, error = %v; expected an answer from m1", answer, err)
		}
		answer.Stream.Close()
		f.expectEvents("m1 failed uncounted")
	}
}
