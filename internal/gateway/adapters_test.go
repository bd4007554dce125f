package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
)

// startRouterWithEveryProviderType starts a router with one provider of each type, named after the type.
func startRouterWithEveryProviderType(t *testing.T) (*fixture, *simulator.Server) {
	t.Helper()
	typesByName := map[string]string{}
	for _, providerType := range providers.ListTypes() {
		typesByName[providerType] = providerType
	}
	return startRouterWithProviders(t, typesByName)
}

// startRouterWithProviders starts a router whose providers are all one simulator.
func startRouterWithProviders(t *testing.T, typesByName map[string]string) (*fixture, *simulator.Server) {
	t.Helper()
	sim := startSimulator(t)
	sim.SetCatalogResponse(http.StatusServiceUnavailable, "")
	var routerYAML strings.Builder
	routerYAML.WriteString("providers:")
	for name, providerType := range typesByName {
		fmt.Fprintf(&routerYAML, "\n  %s: {type: %s, baseUrl: %q, apiKey: key-of-%[1]s, anyModel: true}", name, providerType, sim.URL)
	}
	return startRouter(t, routerYAML.String()), sim
}

// sendOnRoute sends params through OpenAI's SDK on a route of "PROVIDER/MODEL" steps, and returns the first choice.
func (f *fixture) sendOnRoute(
	t *testing.T, stream bool, params openai.ChatCompletionNewParams, steps ...string,
) (openai.ChatCompletionChoice, error) {
	var route []map[string]string
	for _, step := range steps {
		provider, model, _ := strings.Cut(step, "/")
		route = append(route, map[string]string{"provider": provider, "model": model})
	}
	options := []option.RequestOption{option.WithJSONSet("evalloop.route", route), option.WithMaxRetries(0)}
	if !stream {
		completion, err := f.sdk.Chat.Completions.New(t.Context(), params, options...)
		if err != nil {
			return openai.ChatCompletionChoice{}, err
		}
		return completion.Choices[0], nil
	}

	chunks := f.sdk.Chat.Completions.NewStreaming(t.Context(), params, options...)
	defer chunks.Close()
	var accumulator openai.ChatCompletionAccumulator
	for chunks.Next() {
		if !accumulator.AddChunk(chunks.Current()) {
			t.Errorf("the SDK's accumulator rejected the chunk %s", chunks.Current().RawJSON())
		}
	}
	if len(accumulator.Choices) == 0 {
		return openai.ChatCompletionChoice{}, chunks.Err()
	}
	return accumulator.Choices[0], chunks.Err()
}

// runInBothModes runs test for a non-streaming and for a streaming request.
func runInBothModes(t *testing.T, name string, test func(t *testing.T, stream bool)) {
	t.Run(name+"/non-streaming", func(t *testing.T) { test(t, false) })
	t.Run(name+"/streaming", func(t *testing.T) { test(t, true) })
}

// providerError is how one provider type reports a cause. The bodies are synthetic, written from its documentation.
type providerError struct {
	providerType string
	status       int
	// members are those of the error object. A 200 has none, and reports the cause in its finish reason.
	members    string
	retryAfter string
}

var providerErrorsByCause = []struct {
	cause        string
	expectedKind providers.Kind
	errors       []providerError
}{
	{"invalid key", providers.KindAuth, []providerError{
		{"openrouter", 401, `"code":401`, ""},
		{"openai", 401, `"code":"invalid_api_key"`, ""},
		{"anthropic", 401, `"type":"authentication_error"`, ""},
		{"google", 400, `"status":"INVALID_ARGUMENT","details":[{"reason":"API_KEY_INVALID"}]`, ""},
		{"groq", 401, `"code":"invalid_api_key"`, ""},
	}},
	{"no credit", providers.KindCredit, []providerError{
		{"openrouter", 402, `"metadata":{"limit_source":"openrouter_credits"}`, ""},
		{"openrouter", 403, `"metadata":{"limit_source":"openrouter_key_limit"}`, ""},
		{"openai", 429, `"type":"insufficient_quota","code":"credit_balance_exhausted"`, ""},
		{"anthropic", 400, `"type":"invalid_request_error","message":"Your credit balance is too low to access the Anthropic API."`, ""},
		{"anthropic", 402, `"type":"billing_error"`, ""},
		{"anthropic", 429, `"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}`, ""},
		{"google", 402, `"status":"RESOURCE_EXHAUSTED"`, ""},
		{"google", 429, `"status":"RESOURCE_EXHAUSTED","message":"Your project has exceeded its monthly spending cap."`, ""},
	}},
	{"rate limit", providers.KindRateLimit, []providerError{
		{"openrouter", 429, `"message":"Rate limit exceeded: free-models-per-min"`, ""},
		{"openrouter", 402, `"metadata":{"limit_source":"openrouter_in_flight_budget"}`, "2"},
		{"openai", 429, `"code":"rate_limit_exceeded","message":"Please try again in 644ms."`, ""},
		{"anthropic", 429, `"type":"rate_limit_error"`, "2"},
		{"google", 429, `"status":"RESOURCE_EXHAUSTED","message":"Check your plan and billing details.",` +
			`"details":[{"violations":[{"quotaId":"RequestsPerMinute"}]}]`, ""},
		{"groq", 429, `"code":"rate_limit_exceeded"`, "2"},
	}},
	{"upstream rate limit", providers.KindRateLimit, []providerError{
		{"openrouter", 429, `"metadata":{"provider_name":"X","raw":"temporarily rate-limited upstream"}`, ""},
	}},
	{"overloaded", providers.KindUnavailable, []providerError{
		{"openrouter", 502, `"code":502`, ""},
		{"openrouter", 503, `"code":503`, ""},
		{"openai", 503, `"code":"server_is_overloaded"`, ""},
		{"anthropic", 529, `"type":"overloaded_error"`, ""},
		{"google", 503, `"status":"UNAVAILABLE"`, ""},
		{"groq", 498, `"message":"No flex capacity"`, ""},
	}},
	{"model not found", providers.KindModelNotFound, []providerError{
		{"openrouter", 400, `"message":"a/b is not a valid model ID"`, ""},
		{"openrouter", 404, `"message":"No endpoints found for a/b."`, ""},
		{"openai", 404, `"code":"model_not_found"`, ""},
		{"anthropic", 404, `"type":"not_found_error","message":"model: m"`, ""},
		{"google", 404, `"status":"NOT_FOUND","message":"models/m is not found"`, ""},
		{"groq", 404, `"code":"model_not_found"`, ""},
	}},
	{"request too large", providers.KindBadRequest, []providerError{
		{"openrouter", 400, `"message":"This endpoint's maximum context length is 9 tokens."`, ""},
		{"openrouter", 413, `"code":413`, ""},
		{"openai", 400, `"code":"context_length_exceeded"`, ""},
		{"openai", 429, `"code":"rate_limit_exceeded","message":"Request too large for m"`, ""},
		{"anthropic", 400, `"type":"invalid_request_error","message":"prompt is too long: 10 tokens > 9 maximum"`, ""},
		{"anthropic", 413, `"type":"request_too_large"`, ""},
		{"google", 400, `"status":"INVALID_ARGUMENT","message":"The input exceeds the maximum number of tokens allowed"`, ""},
		{"google", 429, `"status":"RESOURCE_EXHAUSTED",` +
			`"details":[{"violations":[{"quotaId":"InputTokensPerModelPerMinute","quotaValue":"9"}]}]`, ""},
		{"groq", 413, `"code":"rate_limit_exceeded"`, "2"},
	}},
	{"content filter", providers.KindBadRequest, []providerError{
		{"openrouter", 400, `"metadata":{"error_type":"content_policy_violation"}`, ""},
		{"openrouter", 403, `"metadata":{"reasons":["x"]}`, ""},
		{"openai", 200, "", ""},
		{"anthropic", 200, "", ""},
		{"google", 200, "", ""},
	}},
}

func (e providerError) buildBehaviour() simulator.Behaviour {
	if e.status == http.StatusOK {
		return simulator.Behaviour{Fault: simulator.FaultContentFilter}
	}
	return simulator.Behaviour{Status: e.status, Body: `{"error":{` + e.members + "}}", Header: http.Header{"Retry-After": {e.retryAfter}}}
}

// Each error is sent twice in each mode: with a fallback, which must answer, and without one,
// when the response must have the actual cause as its code.
func TestFailover_ProviderErrorsFailOverAndReportActualCause(t *testing.T) {
	// Each request has its own provider, because a failure may put the provider's key in cooldown.
	formatProviderName := func(causeIndex, errorIndex int, stream, hasFallback bool) string {
		return fmt.Sprintf("p%d-%d-%t-%t", causeIndex, errorIndex, stream, hasFallback)
	}
	typesByName := map[string]string{"anthropic": "anthropic", "google": "google", "openai": "openai"}
	for i, group := range providerErrorsByCause {
		for j, providerErr := range group.errors {
			for _, stream := range []bool{false, true} {
				typesByName[formatProviderName(i, j, stream, true)] = providerErr.providerType
				typesByName[formatProviderName(i, j, stream, false)] = providerErr.providerType
			}
		}
	}
	f, sim := startRouterWithProviders(t, typesByName)

	const fallbackText = "The next model answers"
	sim.SetModel("good", simulator.Behaviour{Text: fallbackText})
	fallbacks := []string{"anthropic/good", "google/good", "openai/good"}
	params := newChatParams("fast")
	params.Messages = append(params.Messages, openai.UserMessage(strings.Repeat("word ", 20)))

	for i, group := range providerErrorsByCause {
		for j, providerErr := range group.errors {
			name := fmt.Sprint(group.cause, "/", providerErr.providerType, "/", providerErr.status)
			runInBothModes(t, name, func(t *testing.T, stream bool) {
				sim.SetModel("bad", providerErr.buildBehaviour())
				initialCallCount := sim.CallCount("bad")
				choice, err := f.sendOnRoute(t, stream, params, formatProviderName(i, j, stream, true)+"/bad", fallbacks[j%len(fallbacks)])
				if err != nil || choice.Message.Content != fallbackText {
					t.Errorf("with a fallback: content = %q, error = %v; expected %q", choice.Message.Content, err, fallbackText)
				}

				_, err = f.sendOnRoute(t, stream, params, formatProviderName(i, j, stream, false)+"/bad")
				callCount := sim.CallCount("bad") - initialCallCount
				apiErr, _ := errors.AsType[*openai.Error](err)
				if apiErr == nil || apiErr.Code != string(group.expectedKind) || callCount != 2 {
					t.Errorf("without a fallback: error = %v after %d calls; expected code %s after 2", err, callCount, group.expectedKind)
				}
			})
		}
	}
}

func TestFailover_StopsAtFirstStreamContent(t *testing.T) {
	f, sim := startRouterWithEveryProviderType(t)
	sim.SetModel("good", simulator.Behaviour{Text: "whole"})
	for _, providerType := range []string{"anthropic", "google", "openai"} {
		for _, fault := range []simulator.Fault{simulator.FaultDisconnect, simulator.FaultInBandError} {
			for _, chunkCount := range []int{-1, 1} {
				runInBothModes(t, fmt.Sprint(providerType, "/", fault, "/", chunkCount), func(t *testing.T, stream bool) {
					model := t.Name()
					sim.SetModel(model, simulator.Behaviour{Text: "one two", Fault: fault, AfterChunks: chunkCount})
					isCommitted := stream && chunkCount > 0
					expected := "whole"
					if isCommitted {
						expected = "one "
					}

					choice, err := f.sendOnRoute(t, stream, newChatParams("fast"), providerType+"/"+model, "groq/good")
					if choice.Message.Content != expected || (err != nil) != isCommitted || sim.CallCount(model) != 1 {
						t.Errorf("content = %q, error = %v; expected %q and an error: %t",
							choice.Message.Content, err, expected, isCommitted)
					}
				})
			}
		}
	}
}

func TestFailover_UntranslatableRequestSkipsToNextModel(t *testing.T) {
	f, sim := startRouterWithEveryProviderType(t)
	sim.SetDefault(simulator.Behaviour{Text: "whole"})
	params := newChatParams("fast")
	params.Logprobs = openai.Bool(true)
	runInBothModes(t, "logprobs", func(t *testing.T, stream bool) {
		choice, err := f.sendOnRoute(t, stream, params, "anthropic/a", "google/a", "openai/b")
		if err != nil || choice.Message.Content != "whole" || sim.CallCount("a") > 0 {
			t.Errorf("content = %q, error = %v; expected an answer from model b and no call of model a", choice.Message.Content, err)
		}

		_, err = f.sendOnRoute(t, stream, params, "anthropic/a")
		apiErr, isAPIErr := errors.AsType[*openai.Error](err)
		if !isAPIErr || apiErr.StatusCode != http.StatusBadRequest || !strings.Contains(apiErr.Message, "logprobs") {
			t.Errorf("error = %v, expected a 400 that names logprobs", err)
		}
	})
}

// listProviderPairs returns the provider types for the two turns of a conversation: each type with itself,
// and each type before and after each type that needs translation.
func listProviderPairs() [][2]string {
	var pairs [][2]string
	for _, providerType := range providers.ListTypes() {
		pairs = append(pairs, [2]string{providerType, providerType})
		for _, translated := range []string{"anthropic", "google"} {
			if providerType != translated && !slices.Contains(pairs, [2]string{translated, providerType}) {
				pairs = append(pairs, [2]string{translated, providerType}, [2]string{providerType, translated})
			}
		}
	}
	return pairs
}

func TestSDK_CompletesToolConversationAcrossProviders(t *testing.T) {
	f, sim := startRouterWithEveryProviderType(t)
	toolCalls := []simulator.ToolCall{{Name: "weather", Arguments: `{"city":"Ọ̀yọ́"}`}, {Name: "now", Arguments: "{}"}}
	sim.SetDefault(simulator.Behaviour{Reasoning: "I need both.", ToolCalls: toolCalls, Text: "Sunny at noon"})
	modelsByType := map[string]string{"anthropic": "claude-opus-5-5", "google": "gemini-3.5-flash"}
	formatStep := func(providerType string) string {
		return providerType + "/" + cmp.Or(modelsByType[providerType], "m")
	}

	for _, pair := range listProviderPairs() {
		runInBothModes(t, pair[0]+" then "+pair[1], func(t *testing.T, stream bool) {
			params := newChatParams("fast")
			for _, call := range toolCalls {
				definition := openai.FunctionDefinitionParam{Name: call.Name, Parameters: openai.FunctionParameters{"type": "object"}}
				params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(definition))
			}
			first, err := f.sendOnRoute(t, stream, params, formatStep(pair[0]))
			if err != nil || first.FinishReason != "tool_calls" || len(first.Message.ToolCalls) != len(toolCalls) {
				t.Fatalf("first turn = %+v, error = %v; expected %d tool calls", first, err, len(toolCalls))
			}

			params.Messages = append(params.Messages, first.Message.ToParam())
			for i, call := range first.Message.ToolCalls {
				if actual := (simulator.ToolCall{Name: call.Function.Name, Arguments: call.Function.Arguments}); actual != toolCalls[i] {
					t.Errorf("tool call %d = %+v, expected %+v", i, actual, toolCalls[i])
				}
				params.Messages = append(params.Messages, openai.ToolMessage("result of "+call.Function.Name, call.ID))
			}
			second, err := f.sendOnRoute(t, stream, params, formatStep(pair[1]))
			if err != nil || second.Message.Content != "Sunny at noon" || second.FinishReason != "stop" {
				t.Fatalf("second turn = %+v, error = %v; expected the final text and finish reason stop", second, err)
			}

			requests := sim.Requests()
			expectToolResults(t, pair[1], gjson.ParseBytes(requests[len(requests)-1].Body))
		})
	}
}

// expectToolResults checks that, in the upstream request body, each tool result follows its call and has that call's ID.
func expectToolResults(t *testing.T, providerType string, body gjson.Result) {
	t.Helper()
	callIDsPath := "messages.1.tool_calls.#.id"
	resultIDsPath := `messages.#(role=="tool")#.tool_call_id`
	resultsPath := `messages.#(role=="tool")#.content`
	switch providerType {
	case "anthropic":
		callIDsPath = "messages.1.content.#.id"
		resultIDsPath = "messages.2.content.#.tool_use_id"
		resultsPath = "messages.2.content.#.content.0.text"
	case "google":
		callIDsPath = "contents.1.parts.#.functionCall.id"
		resultIDsPath = "contents.2.parts.#.functionResponse.id"
		resultsPath = "contents.2.parts.#.functionResponse.response.output"
		if body.Get("contents.1.parts.0.thoughtSignature").Str == "" {
			t.Errorf("upstream body %s has no thoughtSignature, which Gemini requires on a function call", body.Raw)
		}
	}

	callIDs := body.Get(callIDsPath)
	const expectedResults = `["result of weather","result of now"]`
	if len(callIDs.Array()) != 2 || callIDs.Raw != body.Get(resultIDsPath).Raw || body.Get(resultsPath).Raw != expectedResults {
		t.Errorf("upstream body = %s, expected two calls and the results %s under the same IDs", body.Raw, expectedResults)
	}
}
