package routing_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/state"
)

const cacheKeyOption = `"evalloop": {"cacheKey": "k"}`

func TestCache_HitsOnlyForEquivalentRequest(t *testing.T) {
	f, _ := newSimulatorFixture(t, threePhases)
	f.expectAnswerFrom("free-1", newRequest(t, "fast", true, cacheKeyOption))
	f.drainEvents()
	runInBothModes(t, func(t *testing.T, stream bool) {
		answer := f.expectAnswerFrom("free-1", newRequest(t, "fast", stream, cacheKeyOption, `"user": "another"`))
		if !answer.Cached || strings.HasSuffix(string(answer.Body), "data: [DONE]\n\n") != stream {
			t.Errorf("answer = %+v, expected a cached answer with stream=%t", answer, stream)
		}
	})
	f.expectEvents()

	otherTenant := newRequest(t, "fast", false, cacheKeyOption)
	otherTenant.Tenant = "another"
	for difference, request := range map[string]*routing.Request{
		"tenant":      otherTenant,
		"no cacheKey": newRequest(t, "fast", false),
		"cacheKey":    newRequest(t, "fast", false, `"evalloop": {"cacheKey": "l"}`),
		"profile":     newRequest(t, "strong", false, cacheKeyOption),
		"prompt":      newRequest(t, "fast", false, cacheKeyOption, `"messages": [{"role": "user", "content": "Bye"}]`),
		"temperature": newRequest(t, "fast", false, cacheKeyOption, `"temperature": 1`),
		"route":       newRequest(t, "fast", false, `"evalloop": {"cacheKey": "k", "route": [{"provider": "a", "model": "free-2"}]}`),
		"quality":     newRequest(t, "fast", false, `"evalloop": {"cacheKey": "k", "quality": {"task": "t", "metric": "m"}}`),
		"evaluation":  newRequest(t, "fast", false, `"evalloop": {"cacheKey": "k", "evaluation": true}`),
	} {
		if answer, err := f.sendRequest(request); err != nil || answer.Cached {
			t.Errorf("%s: answer = %+v, error = %v; expected a cache miss", difference, answer, err)
		}
	}
}

func TestCache_SkipsFailuresAndExpiresAfterTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures := map[string]*providers.Failure{"m": unavailableFailure}
		f := newFakeFixture(t, "fallbacks: [{provider: a, models: [m]}]", newFailingProvider(failures))
		request := newRequest(t, "fast", false, `"evalloop": {"cacheKey": "k", "cacheTtl": "90s"}`)
		f.expectError(providers.KindUnavailable, request)

		clear(failures)
		for minute, expected := range []bool{false, true, false} {
			if actual := f.expectAnswerFrom("m", request).Cached; actual != expected {
				t.Errorf("after %d minutes: Cached = %t, expected %t", minute, actual, expected)
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestCache_IsInvalidatedOnlyByConfigChangesThatAffectAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := newAdapterOptions(sendImmediateReply)
		options.Store = state.NewMemory()
		defer options.Store.Close()
		for _, test := range []struct {
			config   string
			isCached bool
		}{
			{"providers: {a: {}}", false},
			{"providers: {a: {apiKey: rotated}}", true},
			{"providers: {a: {baseUrl: 'http://127.0.0.1:1'}}", false},
			{"providers: {a: {reasoning: {m: high}}}", false},
			{"providers: {a: {}}\ntrust: {block: [other]}", false},
			{"providers: {a: {}}\nprofiles: {fast: {temperature: 1}}", false},
		} {
			f := newFixture(t, "fallbacks: [{provider: a, models: [m]}]\n"+test.config, options)
			if actual := f.expectAnswerFrom("m", newRequest(t, "fast", false, cacheKeyOption)).Cached; actual != test.isCached {
				t.Errorf("config %q: Cached = %t, expected %t", test.config, actual, test.isCached)
			}
			synctest.Wait()
		}
	})
}
