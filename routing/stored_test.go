package routing_test

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/state"
)

// These tests pin values that routers store or share. A changed value makes an upgraded router miss every
// cached answer, or stop sharing breaker state with the rest of its fleet.

// everySettingConfig sets each config field that the cache key covers.
const everySettingConfig = `
providers:
  a: {type: openai-compatible, baseUrl: "http://127.0.0.1:1/v1?a=<1>&b", sendTemperature: true, reasoning: {"*": low, m1: high}}
  b: {type: requesty, region: eu}
free: {provider: a, fast: [m1], strong: [m2], vision: [m3], allow: true, fill: false}
paid:
  provider: a
  models: [p1]
  allow: true
  first: true
  discover: {fill: {maxPromptUsdPerMTok: 1, maxCompletionUsdPerMTok: 2.5}, max: 2, replaceRetired: true}
fallbacks: [{provider: b, models: [f1], free: true, privacy: no-training, allowWithCallerKey: true}]
trust: {labs: [google], block: ["*-preview"], noTraining: true, maxRetentionDays: 30}
profiles:
  full:
    tier: strong
    quality: {task: t, metric: m, language: yo, slice: s, minN: 5, maxAgeDays: 9}
    free: {allow: false}
    fallbacks: []
    budget: 5s
    maxTokens: 100
    temperature: 0.5
    probeShare: 0.1
    minSuccessRate: 95
    maxLatencyP95: 2s
    maxCostPerAnswer: 0.01
    hedgeAfter: 800ms
  routed: {route: [{provider: a, model: m1}, {provider: b, model: f1}]}
`

const minimalConfig = "providers: {a: {}, b: {}}\nfallbacks: [{provider: a, models: [m1]}]"

// cacheRecorder is a store that records the last write to the cache bucket.
type cacheRecorder struct {
	state.Store
	hexKey, value string
}

func (s *cacheRecorder) Put(ctx context.Context, bucket state.Bucket, key string, value []byte, ttl time.Duration) error {
	if bucket == state.BucketCache {
		s.hexKey = hex.EncodeToString([]byte(key))
		s.value = string(value)
	}
	return s.Store.Put(ctx, bucket, key, value, ttl)
}

// allFormatsProvider is a fake provider that accepts every format.
type allFormatsProvider struct{ fakeProvider }

func (allFormatsProvider) SupportsFormat(providers.Format) bool { return true }

// recordCacheWrite runs makeCall on a new router and returns the cache write that it causes.
func recordCacheWrite(t *testing.T, config string, makeCall func(*routing.Router) error) *cacheRecorder {
	t.Helper()
	store := &cacheRecorder{Store: state.NewMemory()}
	t.Cleanup(store.Close)
	provider := allFormatsProvider{sendImmediateReply}
	f := newFixture(t, config, routing.Options{Store: store, Adapters: map[string]providers.Provider{"a": provider, "b": provider}})
	if err := makeCall(f.Router); err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
	return store
}

func TestCacheKey_MatchesStoredDigestForRequest(t *testing.T) {
	const messages = `"messages": [{"role": "user", "content": "Hello <é>"}]`
	for name, test := range map[string]struct {
		config, members, tenant string
		expected                string
	}{
		"minimal config": {
			config: minimalConfig, members: `"model": "fast", "evalloop": {"cacheKey": "k"}`,
			expected: "85a2cc5117bf64835f663da2cf317a8fc8f825d33bcf8cc71c2f7ba496f81144",
		},
		"built-in profile": {
			config: everySettingConfig, members: `"model": "quickest", "evalloop": {"cacheKey": "k"}`,
			expected: "2f8266390f78610e5391e30379bf13b95264ac16a2760fc5537d90e872b83945",
		},
		"every profile setting": {
			config: everySettingConfig, members: `"model": "full", "max_tokens": 9, "evalloop": {"cacheKey": "k"}`, tenant: "acme",
			expected: "49272d2f2ac897b530170f68fa444b046893f9d870920ed6f8d35153a9e257f4",
		},
		"profile route": {
			config: everySettingConfig, members: `"model": "routed", "stream": true, "evalloop": {"cacheKey": "k"}`,
			expected: "81048609aef25ebd39362187eae9b02d8f51253179a0b45d09e29e829eec65c1",
		},
		"provider and model": {
			config: everySettingConfig, members: `"model": "a/m1", "evalloop": {"cacheKey": "k"}`,
			expected: "8fe333fa2fe6da31a01c96c13c9882b60635b33c81c8310255eeb4ccb8abda35",
		},
		"request route": {
			config: minimalConfig, members: `"model": "x", "evalloop": {"cacheKey": "é", "route": [{"provider": "a", "model": "m1"}]}`,
			expected: "ae2cffb0b0dc932368e70003e73b60903c45c340e2679186dbb88f9f0e32c31a",
		},
		"request quality": {
			config:   minimalConfig,
			members:  `"model": "fast", "evalloop": {"cacheKey": "k", "quality": {"task": "<t>", "metric": "m", "minN": 0}}`,
			expected: "e7f111e4338192cf61b3d3079aa44ba3dd14cdf42fe5ac6fbc7b7d3c5af3d3cc",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				written := recordCacheWrite(t, test.config, func(router *routing.Router) error {
					request, err := routing.ParseRequest([]byte("{" + test.members + ", " + messages + "}"))
					if err != nil {
						return err
					}
					request.Tenant = test.tenant
					_, err = router.Do(t.Context(), request)
					return err
				})
				if written.hexKey != test.expected {
					t.Errorf("cache key = %s, expected %s", written.hexKey, test.expected)
				}
			})
		})
	}
}

func TestCacheKey_MatchesStoredDigestForEmbeddings(t *testing.T) {
	const expected = "bb06708d71ffae0b974c229c0c43779c16aaf631810aa9a7ec31d44c16ee2f12"
	synctest.Test(t, func(t *testing.T) {
		written := recordCacheWrite(t, minimalConfig, func(router *routing.Router) error {
			request, err := routing.ParseEmbeddingRequest([]byte(`{"model": "a/m1", "input": ["a"], "evalloop": {"cacheKey": "k"}}`))
			if err != nil {
				return err
			}
			_, err = router.Do(t.Context(), request)
			return err
		})
		if written.hexKey != expected {
			t.Errorf("cache key = %s, expected %s", written.hexKey, expected)
		}
	})
}

func TestCacheKey_MatchesStoredDigestForPrompt(t *testing.T) {
	const expected = "22a21a78a84a4bc6588da82372bd76d540962b687677e17e9efda5dcfafa0c60"
	synctest.Test(t, func(t *testing.T) {
		written := recordCacheWrite(t, minimalConfig, func(router *routing.Router) error {
			_, err := router.Complete(t.Context(), routing.Prompt{
				System:      "Be <brief>.",
				History:     []routing.Message{{Role: "user", Content: "Hi"}, {Role: "assistant", Content: "Hello"}},
				Text:        "What is it?",
				Images:      [][]byte{[]byte("GIF89a")},
				Schema:      []byte(`{"type": "object"}`),
				MaxTokens:   50,
				Temperature: new(0.25),
				CallOptions: routing.CallOptions{CacheKey: "k", UncheckedJSON: true},
			})
			return err
		})
		if written.hexKey != expected {
			t.Errorf("cache key = %s, expected %s", written.hexKey, expected)
		}
	})
}

func TestCacheEntry_StoresProviderModelAndBodyOnSeparateLines(t *testing.T) {
	const expectedSuffix = "a\nm1\n" + `{"choices":[{"message":{"content":"Hi"}}]}`
	synctest.Test(t, func(t *testing.T) {
		written := recordCacheWrite(t, minimalConfig, func(router *routing.Router) error {
			_, err := router.Complete(t.Context(), routing.Prompt{Text: "Hello", CallOptions: routing.CallOptions{CacheKey: "k"}})
			return err
		})
		if !strings.HasSuffix(written.value, expectedSuffix) {
			t.Errorf("cache entry = %q, expected suffix %q", written.value, expectedSuffix)
		}
	})
}

func TestBreakerNames_MatchStoredKeysAndCauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider := newFailingProvider(map[string]*providers.Failure{
			"Lab/M1": {Kind: providers.KindRateLimit, Limit: providers.LimitUpstream, RetryAfter: time.Minute},
			"m2":     {Kind: providers.KindAuth, AccountWide: true},
		})
		f := newFakeFixture(t, "fallbacks: [{provider: a, models: [Lab/M1]}, {provider: b, models: [m2]}]", provider)
		f.expectError(providers.KindAuth, newRequest(t, "fast", false))

		var actual []string
		for _, health := range f.ListBreakers() {
			actual = append(actual, health.Name+": "+health.Cause)
		}
		expected := []string{"a/lab/m1: rate_limit upstream", "b key, free models: auth", "b key, paid models: auth"}
		if !slices.Equal(actual, expected) {
			t.Errorf("breakers = %q, expected %q", actual, expected)
		}
	})
}
