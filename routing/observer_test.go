package routing_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/stats"
)

type spanKey struct{}

// getSpan returns the name that a recordingObserver stored in ctx.
func getSpan(ctx context.Context) string {
	span, _ := ctx.Value(spanKey{}).(string)
	return span
}

// recordingObserver stores a span name in each context, as a tracer would, and records each call with its span.
type recordingObserver struct{ calls []string }

func (o *recordingObserver) recordCall(ctx context.Context, format string, args ...any) {
	o.calls = append(o.calls, "["+getSpan(ctx)+"] "+fmt.Sprintf(format, args...))
}

func (o *recordingObserver) StartRequest(ctx context.Context, info routing.RequestInfo) context.Context {
	o.recordCall(ctx, "StartRequest profile=%s", info.Profile)
	return context.WithValue(ctx, spanKey{}, "request")
}

func (o *recordingObserver) StartAttempt(ctx context.Context, info routing.AttemptInfo) context.Context {
	o.recordCall(ctx, "StartAttempt %s", info.Model)
	return context.WithValue(ctx, spanKey{}, fmt.Sprint("attempt ", info.Position))
}

func (o *recordingObserver) EndAttempt(ctx context.Context, event stats.Attempt) {
	o.recordCall(ctx, "EndAttempt %s %s final=%t", event.Model, event.Outcome, event.Final)
}

func (o *recordingObserver) SkipModel(ctx context.Context, event stats.Attempt) {
	o.recordCall(ctx, "SkipModel %s", event.Model)
}

func (o *recordingObserver) EndRequest(ctx context.Context, result routing.RequestResult) {
	o.recordCall(ctx, "EndRequest answered=%t cached=%t error=%s attempts=%d",
		result.Answered, result.Cached, result.ErrorKind, result.AttemptCount)
}

// expectCalls compares the calls since its last use with expected.
func (o *recordingObserver) expectCalls(t *testing.T, expected ...string) {
	t.Helper()
	if !slices.Equal(o.calls, expected) {
		t.Errorf("observer calls = %q, expected %q", o.calls, expected)
	}
	o.calls = nil
}

func newObservedFixture(t *testing.T, configYAML string, provider fakeProvider) (*fixture, *recordingObserver) {
	observer := &recordingObserver{}
	options := newAdapterOptions(provider)
	options.Observers = []routing.Observer{observer}
	return newFixture(t, "providers: {a: {anyModel: true}}\n"+configYAML, options), observer
}

func TestObserver_FailoverPairsEachStartWithEndInSameContext(t *testing.T) {
	const config = `
free: {provider: a, fast: [free-1]}
paid: {provider: a, models: [paid-1], allow: true}
fallbacks: [{provider: a, models: [fallback-1], free: true}]
spend: {dailyUsd: 0}`
	runInBothModes(t, func(t *testing.T, stream bool) {
		var providerSpans []string
		provider := newFailingProvider(map[string]*providers.Failure{"free-1": unavailableFailure})
		f, observer := newObservedFixture(t, config, func(ctx context.Context, call providers.Call) (providers.Reply, error) {
			providerSpans = append(providerSpans, getSpan(ctx))
			return provider(ctx, call)
		})

		f.expectAnswerFrom("fallback-1", newRequest(t, "fast", stream))
		observer.expectCalls(t,
			"[] StartRequest profile=fast",
			"[request] StartAttempt free-1",
			"[attempt 1] EndAttempt free-1 failed final=false",
			"[request] SkipModel paid-1",
			"[request] StartAttempt fallback-1",
			"[attempt 2] EndAttempt fallback-1 ok final=true",
			"[request] EndRequest answered=true cached=false error= attempts=2")
		if expected := []string{"attempt 1", "attempt 2"}; !slices.Equal(providerSpans, expected) {
			t.Errorf("spans seen by the provider = %q, expected %q", providerSpans, expected)
		}
	})
}

func TestObserver_StreamEndsRequestOnceWhenItFails(t *testing.T) {
	f, observer := newObservedFixture(t, twoFallbackModels, failM1AfterFirstChunk)
	answer, err := f.Do(t.Context(), newRequest(t, "fast", true))
	if err != nil {
		t.Fatal(err)
	}
	observer.expectCalls(t, "[] StartRequest profile=fast", "[request] StartAttempt m1")

	for err == nil {
		_, err = answer.Stream.Next()
	}
	answer.Stream.Close()
	observer.expectCalls(t,
		"[attempt 1] EndAttempt m1 failed final=true",
		"[request] EndRequest answered=true cached=false error=unavailable attempts=1")
}

func TestObserver_RequestWithoutAttemptsStartsAndEnds(t *testing.T) {
	f, observer := newObservedFixture(t, twoFallbackModels, sendImmediateReply)
	if _, err := f.sendRequest(newRequest(t, "my secret", false)); err == nil {
		t.Fatal("error = nil for an unknown model")
	}
	observer.expectCalls(t, "[] StartRequest profile=", "[request] EndRequest answered=false cached=false error=bad_request attempts=0")

	f.expectAnswerFrom("m1", newRequest(t, "fast", false, cacheKeyOption))
	observer.calls = nil
	f.expectAnswerFrom("m1", newRequest(t, "fast", true, cacheKeyOption))
	observer.expectCalls(t, "[] StartRequest profile=fast", "[request] EndRequest answered=true cached=true error= attempts=0")
}

func TestObserver_UnlistedModelIDIsRedacted(t *testing.T) {
	f, observer := newObservedFixture(t, "", newFailingProvider(map[string]*providers.Failure{"my secret": unavailableFailure}))
	f.expectError(providers.KindUnavailable, newRequest(t, "a/my secret", false))
	observer.expectCalls(t,
		"[] StartRequest profile=",
		"[request] StartAttempt (unlisted)",
		"[attempt 1] EndAttempt (unlisted) failed final=true",
		"[request] EndRequest answered=false cached=false error=unavailable attempts=1")
}

func TestObserver_ValidatorPanicEndsAttemptAndRequest(t *testing.T) {
	f, observer := newObservedFixture(t, twoFallbackModels, func(context.Context, providers.Call) (providers.Reply, error) {
		return providers.Reply{Body: []byte(`{"choices":[{"message":{"content":"{}"}}]}`)}, nil
	})
	defer func() {
		_ = recover()
		observer.expectCalls(t,
			"[] StartRequest profile=fast",
			"[request] StartAttempt m1",
			"[attempt 1] EndAttempt m1 ok final=true",
			"[request] EndRequest answered=false cached=false error=other attempts=1")
	}()
	_, _, _ = routing.JSON(t.Context(), f.Router, routing.Prompt{Text: "Hello"}, func(struct{}) error { panic("validator bug") })
}
