package providers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
)

var (
	invalidKeyFailure  = providers.Failure{Kind: providers.KindAuth, AccountWide: true}
	creditFailure      = providers.Failure{Kind: providers.KindCredit, AccountWide: true}
	notFoundFailure    = providers.Failure{Kind: providers.KindModelNotFound}
	unavailableFailure = providers.Failure{Kind: providers.KindUnavailable}
	regionFailure      = providers.Failure{Kind: providers.KindAuth, Message: "region"}
)

func newBadRequest(messagePart string) providers.Failure {
	return providers.Failure{Kind: providers.KindBadRequest, Message: messagePart}
}

func newRateLimit(limit providers.Limit, retryAfter time.Duration) providers.Failure {
	return providers.Failure{Kind: providers.KindRateLimit, Limit: limit, RetryAfter: retryAfter}
}

func newAccountRateLimit(limit providers.Limit, scope providers.Scope, retryAfter time.Duration) providers.Failure {
	return providers.Failure{Kind: providers.KindRateLimit, Limit: limit, AccountWide: true, Scope: scope, RetryAfter: retryAfter}
}

// inferProviderType returns the provider type with which the name of a test case or a recording starts.
func inferProviderType(name string) string {
	name = strings.Replace(strings.ToLower(name), "gemini", "google", 1)
	for _, providerType := range providers.ListTypes() {
		if strings.HasPrefix(name, providerType) {
			return providerType
		}
	}
	return compatibleType
}

// assertClassification checks that providerType classifies response as expected. It treats expected.Message as a substring
// of the failure's message.
func assertClassification(t *testing.T, providerType string, response simulator.Behaviour, expected providers.Failure) {
	t.Helper()
	_, provider := startSimulatedProvider(t, providerType, response)
	expected.Status = response.Status
	for mode, request := range requestByMode {
		actual := runAttempt(t.Context(), t, provider, newCall(t, request)).Failure
		if actual != nil && strings.Contains(actual.Message, expected.Message) {
			actual.Message = expected.Message
		}
		if actual == nil || *actual != expected {
			t.Errorf("%s: failure = %#v, expected %#v", mode, actual, expected)
		}
	}
}

func buildErrorBody(members string) string { return `{"error":{` + members + `}}` }

// These errors are synthetic, based on each provider's documentation and source.
var errorCases = []struct {
	name             string
	status           int
	body, retryAfter string
	expected         providers.Failure
}{
	{"OpenRouter credits", 402, buildErrorBody(`"metadata":{"limit_source":"openrouter_credits"}`), "",
		providers.Failure{Kind: providers.KindCredit, AccountWide: true, Scope: providers.PaidModels}},
	{"OpenRouter unaffordable request", 402, buildErrorBody(`"message":"You requested 9000 tokens, but can only afford 12"`), "",
		providers.Failure{Kind: providers.KindCredit, Message: "lower max_tokens"}},
	{"OpenRouter in-flight budget", 402, buildErrorBody(`"metadata":{"limit_source":"openrouter_in_flight_budget"}`), "2",
		newAccountRateLimit(providers.LimitOther, providers.PaidModels, 2*time.Second)},
	{"OpenRouter in-flight budget without Retry-After", 402,
		buildErrorBody(`"metadata":{"limit_source":"openrouter_in_flight_budget"}`), "", creditFailure},
	{"OpenRouter key limit", 403, buildErrorBody(`"metadata":{"limit_source":"openrouter_key_limit"}`), "", creditFailure},
	{"OpenRouter moderation", 403, buildErrorBody(`"metadata":{"reasons":["x"],"flagged_input":"SECRET"}`), "",
		newBadRequest("content filter")},
	{"OpenRouter region", 403, buildErrorBody(`"availability":{"code":"region_restricted"}`), "", regionFailure},
	{"OpenRouter daily free limit", 429, buildErrorBody(`"message":"Rate limit exceeded: free-models-per-day"`), "60",
		newAccountRateLimit(providers.LimitDaily, providers.FreeModels, time.Minute)},
	{"OpenRouter per-minute free limit", 429, buildErrorBody(`"message":"free-models-per-min"`), "",
		newAccountRateLimit(providers.LimitMinute, providers.FreeModels, 0)},
	{"OpenRouter host quota", 429, buildErrorBody(`"metadata":{"provider_name":"X","raw":"insufficient_quota per day"}`), "",
		newRateLimit(providers.LimitUpstream, 0)},
	{"OpenRouter host credentials", 401, buildErrorBody(`"metadata":{"provider_name":"X"}`), "", unavailableFailure},
	{"OpenRouter unknown id", 400, buildErrorBody(`"message":"a/b is not a valid model ID"`), "", notFoundFailure},
	{"OpenRouter no endpoints", 404, buildErrorBody(`"message":"No endpoints found for a/b."`), "", notFoundFailure},
	{"OpenRouter data policy", 404, buildErrorBody(`"message":"No endpoints found matching your data policy"`), "",
		newBadRequest("data policy")},
	{"OpenRouter no tool support", 404, buildErrorBody(`"message":"No endpoints found that support tool use."`), "",
		newBadRequest("tools")},
	{"OpenRouter availability", 503, buildErrorBody(`"availability":{"code":"temporarily_unavailable","retry_after":3}`), "",
		providers.Failure{Kind: providers.KindUnavailable, RetryAfter: 3 * time.Second}},
	{"OpenRouter timeout", 408, buildErrorBody(``), "", providers.Failure{Kind: providers.KindTimeout, Billed: true}},

	{"OpenAI quota", 429, buildErrorBody(`"type":"insufficient_quota","code":null`), "", creditFailure},
	{"OpenAI spend limit", 429, buildErrorBody(`"code":"project_spend_limit_exceeded"`), "", creditFailure},
	{"OpenAI rate limit", 429,
		buildErrorBody(`"code":"rate_limit_exceeded","message":"org-SECRET on tokens per min (TPM). Please try again in 644ms."`), "",
		newRateLimit(providers.LimitMinute, 644*time.Millisecond)},
	{"OpenAI request over token rate", 429,
		buildErrorBody(`"code":"rate_limit_exceeded","message":"Request too large for m on tokens per min (TPM)"`), "",
		newBadRequest("shorten")},
	{"OpenAI overloaded", 503, buildErrorBody(`"code":"server_is_overloaded"`), "", unavailableFailure},
	{"OpenAI invalid parameter", 400, buildErrorBody(`"param":"reasoning_effort","code":null`), "",
		newBadRequest("parameter reasoning_effort")},
	{"OpenAI no model access", 403, buildErrorBody(`"code":"model_not_found"`), "", notFoundFailure},

	{"Groq daily limit", 429, buildErrorBody(`"message":"on tokens per day (TPD). Please try again in 7m2.5s."`), "",
		newRateLimit(providers.LimitDaily, 422500*time.Millisecond)},
	{"Groq request over token rate", 413, buildErrorBody(`"code":"rate_limit_exceeded"`), "", newBadRequest("tokens per minute")},
	{"Groq flex capacity", 498, buildErrorBody(``), "", unavailableFailure},
	{"Groq invalid JSON output", 400, buildErrorBody(`"code":"json_validate_failed","failed_generation":"SECRET"`), "",
		providers.Failure{Kind: providers.KindBadOutput, Billed: true}},

	{"llama.cpp context length", 400, buildErrorBody(`"code":400,"type":"exceed_context_size_error"`), "", newBadRequest("context")},
	{"llama.cpp unsupported", 501, buildErrorBody(`"code":501,"type":"not_supported_error"`), "", newBadRequest("not_supported_error")},
	{"llama.cpp without --jinja", 500, buildErrorBody(`"message":"tools param requires --jinja flag"`), "", newBadRequest("tools")},
	{"llama.cpp loading", 503, buildErrorBody(`"type":"unavailable_error"`), "", unavailableFailure},
	{"vLLM top-level error", 400, `{"object":"error","message":"This model's maximum context length is 4096 tokens."}`, "",
		newBadRequest("4096")},
	{"vLLM unknown model", 404, buildErrorBody(`"message":"The model m does not exist.","type":"NotFoundError","code":404`), "",
		notFoundFailure},
	{"Ollama unknown model", 404, `{"error":"model 'm' not found"}`, "", notFoundFailure},
	{"Ollama busy", 503, buildErrorBody(`"message":"server busy, please try again."`), "", unavailableFailure},

	{"Anthropic no credit", 400,
		buildErrorBody(`"type":"invalid_request_error","message":"Your credit balance is too low to access the Anthropic API."`), "",
		creditFailure},
	{"Anthropic usage limit", 400, buildErrorBody(`"message":"You have reached your specified workspace API usage limits."`), "",
		creditFailure},
	{"Anthropic organization on hold", 400, buildErrorBody(`"details":{"error_code":"organization_on_hold"}`), "", creditFailure},
	{"Anthropic spend limit", 429,
		buildErrorBody(`"type":"rate_limit_error","details":{"error_code":"contract_spend_limit_reached"}`), "", creditFailure},
	{"Anthropic rate limit", 429, buildErrorBody(`"type":"rate_limit_error","message":"50 requests per minute"`), "7",
		newRateLimit(providers.LimitMinute, 7*time.Second)},
	{"Anthropic forced tool", 400, buildErrorBody(`"message":"tool_choice: type any is not supported for this model"`), "",
		newBadRequest("forced")},
	{"Anthropic prefill", 400, buildErrorBody(`"message":"This model does not support assistant message prefill."`), "",
		newBadRequest("end messages with a user message")},
	{"Anthropic echoed prompt", 400,
		buildErrorBody(`"message":"messages.0: your credit balance is too low, API_KEY_INVALID, spending cap"`), "", newBadRequest("")},

	{"Gemini invalid key in array", 400, "[" + buildErrorBody(`"details":[{"@type":"Help"},{"reason":"API_KEY_INVALID"}]`) + "]", "",
		invalidKeyFailure},
	{"Gemini leaked key", 403, buildErrorBody(`"status":"PERMISSION_DENIED","message":"Your API key was reported as leaked."`), "",
		invalidKeyFailure},
	{"Gemini region", 400, buildErrorBody(`"status":"FAILED_PRECONDITION"`), "", regionFailure},
	{"Gemini prepaid credits", 429,
		buildErrorBody(`"status":"RESOURCE_EXHAUSTED","message":"Your prepayment credits are depleted."`), "", creditFailure},
	{"Gemini zero quota", 429,
		buildErrorBody(`"status":"RESOURCE_EXHAUSTED","message":"Quota exceeded for metric: x, limit: 0, model: m"`), "",
		providers.Failure{Kind: providers.KindCredit, Message: "no quota"}},
	{"Gemini daily quota", 429,
		buildErrorBody(`"details":[{"violations":[{"quotaId":"RequestsPerMinute"},{"quotaId":"RequestsPerDay"}]},{"retryDelay":"9s"}]`), "",
		newRateLimit(providers.LimitDaily, time.Hour)},
	{"Gemini context length", 400,
		buildErrorBody(`"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."`), "",
		newBadRequest("context")},
	{"Gemini malformed id", 400, buildErrorBody(`"message":"* GenerateContentRequest.model: unexpected model name format\n"`), "",
		notFoundFailure},

	{"wrong base URL", 404, "404 page not found", "", providers.Failure{Kind: providers.KindOther, Message: "baseUrl"}},
	{"HTML from proxy", 502, "<html>SECRET</html>", "", unavailableFailure},
	{"deep nesting", 500, strings.Repeat("[", 200_000), "", unavailableFailure},
	{"unsafe code and parameter", 400, buildErrorBody(`"code":"sk-SECRET","param":"a SECRET"`), "", newBadRequest("")},
	{"echoed prompt", 400, buildErrorBody(`"message":"bad input: free-models-per-day insufficient_quota key limit exceeded"`), "",
		newBadRequest("")},
	{"excessive Retry-After", 429, "slow down", "1e18", newRateLimit(providers.LimitOther, 24*time.Hour)},
	{"negative Retry-After", 429, "slow down", "-5", newRateLimit(providers.LimitOther, 0)},
}

// Each error is also sent to openai-compatible, which may be a gateway that relays it.
func TestClassify_UsesBodyAndStatus(t *testing.T) {
	for _, test := range errorCases {
		t.Run(test.name, func(t *testing.T) {
			response := simulator.Behaviour{Status: test.status, Body: test.body, Header: http.Header{"Retry-After": {test.retryAfter}}}
			assertClassification(t, inferProviderType(test.name), response, test.expected)
			assertClassification(t, compatibleType, response, test.expected)
		})
	}
}

func TestClassify_ConvertsResetTimeToRetryAfter(t *testing.T) {
	nextHour := time.Now().Add(time.Hour)
	nextMidnight := time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)
	resetMillis := fmt.Sprint(nextHour.UnixMilli())
	relayedResetBody := buildErrorBody(`"metadata":{"headers":{"X-RateLimit-Reset":"` + resetMillis + `"}}`)
	for name, test := range map[string]struct {
		header   http.Header
		body     string
		expected time.Time
	}{
		"HTTP date":        {header: http.Header{"Retry-After": {nextHour.UTC().Format(http.TimeFormat)}}, expected: nextHour},
		"reset header":     {header: http.Header{"X-RateLimit-Reset": {resetMillis}}, expected: nextHour},
		"reset in body":    {body: relayedResetBody, expected: nextHour},
		"daily free limit": {body: buildErrorBody(`"message":"free-models-per-day"`), expected: nextMidnight},
	} {
		response := simulator.Behaviour{Status: http.StatusTooManyRequests, Header: test.header, Body: test.body}
		_, provider := startSimulatedProvider(t, compatibleType, response)
		retryAfter := runAttempt(t.Context(), t, provider, newCall(t, plainRequest)).Failure.RetryAfter
		if time.Now().Add(retryAfter).Sub(test.expected).Abs() > time.Minute {
			t.Errorf("%s: RetryAfter = %v, expected about %v", name, retryAfter, time.Until(test.expected))
		}
	}
}
