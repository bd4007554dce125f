package providers_test

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/providers"
)

func readRecording(t testing.TB, path string) string {
	return string(testkit.ReadSharedData(t, "providers", path))
}

// forEachRecording calls assert for every file in directories, and fails for a file that expectedByName lacks.
func forEachRecording[Expected any](
	t *testing.T, directories []string, expectedByName map[string]Expected,
	assert func(t *testing.T, path, providerType string, expected Expected),
) {
	fileCount := 0
	for _, directory := range directories {
		paths, _ := filepath.Glob(testkit.GetSharedDataPath(t, "providers", directory, "*"))
		for _, path := range paths {
			name := filepath.Base(path)
			t.Run(name, func(t *testing.T) {
				expected, ok := expectedByName[strings.TrimSuffix(name, filepath.Ext(name))]
				if !ok {
					t.Fatal("the test has no expected value for this recording")
				}
				assert(t, directory+"/"+name, inferProviderType(name), expected)
			})
		}
		fileCount += len(paths)
	}
	if fileCount != len(expectedByName) {
		t.Errorf("found %d recordings, expected %d", fileCount, len(expectedByName))
	}
}

// responseSummary summarizes a decoded response. Its lengths are in characters.
type responseSummary struct {
	TextLength, ReasoningLength int
	TextSuffix, ToolCalls       string
	FinishReason                string
	Usage                       providers.Usage
	Kind                        providers.Kind
}

func newUsage(promptTokens, completionTokens int) providers.Usage {
	return providers.Usage{PromptTokens: promptTokens, CompletionTokens: completionTokens}
}

func newUsageWithCost(promptTokens, completionTokens int, costUSD float64) providers.Usage {
	return providers.Usage{PromptTokens: promptTokens, CompletionTokens: completionTokens, CostUSD: costUSD, CostKnown: true}
}

func newTextSummary(textLength, reasoningLength int, suffix string, usage providers.Usage) responseSummary {
	return responseSummary{TextLength: textLength, ReasoningLength: reasoningLength, TextSuffix: suffix, FinishReason: "stop", Usage: usage}
}

func newToolCallSummary(reasoningLength int, toolCalls string, usage providers.Usage) responseSummary {
	return responseSummary{ReasoningLength: reasoningLength, ToolCalls: toolCalls, FinishReason: "tool_calls", Usage: usage}
}

func TestRecordings_ResponsesDecodeToExpectedContent(t *testing.T) {
	const (
		weatherCall  = `weather{"latitude":"52.5200","longitude":"13.4050"}`
		languageCall = "best_language_to_learn{}"
	)
	forEachRecording(t, []string{"responses", "streams"}, map[string]responseSummary{
		"anthropic-parallel-tools":       newToolCallSummary(0, weatherCall+languageCall, newUsage(701, 98)),
		"anthropic-text":                 newTextSummary(5, 0, "1\n2\n3", newUsage(15, 9)),
		"anthropic-thinking":             newTextSummary(1253, 1476, "to this paradox?", newUsage(80, 638)),
		"anthropic-tool-call":            newToolCallSummary(0, weatherCall, newUsage(633, 75)),
		"anthropic-tool-call-no-args":    newToolCallSummary(0, languageCall, newUsage(579, 41)),
		"gemini-200-max-tokens-no-parts": {Kind: providers.KindBadOutput, Usage: newUsage(15, 2)},
		"gemini-200-safety-block":        {Kind: providers.KindBadRequest, Usage: newUsage(14, 0)},
		"gemini-parallel-tools":          newToolCallSummary(0, weatherCall+languageCall, newUsage(143, 153)),
		"gemini-text":                    newTextSummary(7, 0, "1, 2, 3", newUsage(8, 27)),
		"gemini-tool-call":               newToolCallSummary(0, weatherCall, newUsage(103, 73)),
		"gemini-tool-call-no-args":       newToolCallSummary(0, languageCall, newUsage(48, 75)),
		"gemini3-thinking":               newTextSummary(2671, 1464, "change their mind.", newUsage(44, 1510)),
		"gemini3-tool-call-signature":    newToolCallSummary(0, "get_country{}", newUsage(29, 212)),
		"gpustack-no-done-marker":        newTextSummary(10, 674, "1, 2, 3.", newUsage(15, 171)),
		"groq-error-mid-stream":          {Kind: providers.KindBadOutput, ReasoningLength: 412},
		"groq-tool-call":                 newToolCallSummary(92, `get_something_by_name{"name":"example"}`, newUsage(304, 49)),
		"ollama-reasoning-tool-call":     newToolCallSummary(831, languageCall, newUsage(139, 192)),
		"openai-text":                    newTextSummary(32, 0, "the UK is London.", newUsage(78, 9)),
		"openai-tool-call":               newToolCallSummary(0, `get_capital{"country":"UK"}`, newUsage(53, 15)),
		"openrouter-parallel-tools":      newToolCallSummary(0, weatherCall+languageCall, newUsageWithCost(701, 98, 0.001191)),
		"openrouter-text":                newTextSummary(5, 0, "1\n2\n3", newUsageWithCost(15, 9, 6e-05)),
		"openrouter-tool-call":           newToolCallSummary(0, weatherCall, newUsageWithCost(633, 75, 0.001008)),
		"openrouter-tool-call-no-args":   newToolCallSummary(0, languageCall, newUsageWithCost(579, 41, 0.000784)),
		"openrouter-error-after-finish": {
			Kind: providers.KindBadOutput, ReasoningLength: 42, FinishReason: "length", Usage: newUsageWithCost(43, 10, 0),
		},
		"openrouter-reasoning-details-tool-call": newToolCallSummary(
			211, `reasoning_weather{"city":"Berlin"}`, newUsageWithCost(626, 106, 0.001156)),
	}, assertRecordedResponse)
}

// assertRecordedResponse replays a recording in one read and byte by byte. A non-streamed recording
// is also replayed for a streamed request.
func assertRecordedResponse(t *testing.T, path, providerType string, expected responseSummary) {
	body := readRecording(t, path)
	requests := []string{usageRequest}
	if strings.HasSuffix(path, ".json") {
		requests = append(requests, plainRequest)
	}
	for _, request := range requests {
		for _, reader := range []io.Reader{strings.NewReader(body), iotest.OneByteReader(strings.NewReader(body))} {
			provider := newReplayProvider(t, providerType, func() io.Reader { return reader })
			result := runAttempt(t.Context(), t, provider, newCall(t, request))

			actual := responseSummary{Usage: result.Usage, Kind: result.getKind()}
			if result.joinBatches() != "" {
				decoded, _ := decodeResponse(t, result)
				actual.TextLength = len([]rune(decoded.Text))
				actual.ReasoningLength = len([]rune(decoded.Reasoning))
				actual.TextSuffix = decoded.Text[max(0, len(decoded.Text)-len(expected.TextSuffix)):]
				actual.ToolCalls = strings.Join(decoded.ToolCalls, "")
				actual.FinishReason = decoded.FinishReason
			}
			if diff := cmp.Diff(expected, actual); diff != "" {
				t.Errorf("response with failure %v differs (-expected +actual):\n%s", result.Failure, diff)
			}
			expectsTerminator := expected.Kind == "" && request == usageRequest
			if hasTerminator := strings.HasSuffix(result.joinBatches(), doneEvent); hasTerminator != expectsTerminator {
				t.Errorf("has terminator = %t, expected %t", hasTerminator, expectsTerminator)
			}
		}
	}
}

func TestRecordings_StreamTruncatedBeforeFinishReasonFails(t *testing.T) {
	for name, finishMarker := range map[string]string{
		"anthropic-tool-call.sse":         `"output_tokens":75}`,
		"gemini3-tool-call-signature.sse": `"STOP"`,
		"openai-tool-call.sse":            `"finish_reason":"tool_calls"`,
	} {
		body := readRecording(t, "streams/"+name)
		var length int
		provider := newReplayProvider(t, inferProviderType(name), func() io.Reader { return strings.NewReader(body[:length]) })
		call := newCall(t, usageRequest)
		for length = range strings.Index(body, finishMarker) + len(finishMarker) {
			result := runAttempt(t.Context(), t, provider, call)
			if result.getKind() != providers.KindUnavailable || strings.Contains(result.joinBatches(), doneEvent) {
				t.Fatalf("%s truncated to %d bytes: failure = %v after %s, expected kind unavailable and no terminator",
					name, length, result.Failure, result.joinBatches())
			}
		}
	}
}

func TestRecordings_OpenAIFormatResponseIsPassedThrough(t *testing.T) {
	body := readRecording(t, "responses/openrouter-parallel-tools.json")
	result := replayResponse(t, plainRequest, body)
	if result.joinBatches() != strings.TrimSpace(body) || result.Usage.CostUSD != 0.001191 {
		t.Errorf("result = %+v, expected the recorded body and cost 0.001191", result)
	}
}

func TestRecordings_ErrorsAreClassified(t *testing.T) {
	manifest := gjson.Parse(readRecording(t, "manifest.json"))
	forEachRecording(t, []string{"errors"}, map[string]providers.Failure{
		"anthropic-400-context-length":  newBadRequest("exceeds the model's context length"),
		"anthropic-401-bad-key":         invalidKeyFailure,
		"anthropic-404-model":           notFoundFailure,
		"gemini-400-bad-key":            invalidKeyFailure,
		"gemini-404-model":              notFoundFailure,
		"gemini-429-tokens-per-minute":  newRateLimit(providers.LimitMinute, 48*time.Second),
		"groq-400-tool-use-failed":      {Kind: providers.KindBadOutput, Billed: true},
		"groq-404-model":                notFoundFailure,
		"openai-400-context-length":     newBadRequest("exceeds the model's context length"),
		"openai-400-unsupported-value":  newBadRequest("(code unsupported_value, parameter messages[0].role)"),
		"openai-401-bad-key":            invalidKeyFailure,
		"openai-404-model":              notFoundFailure,
		"openrouter-400-context-length": newBadRequest("context length of 200000 tokens"),
		"openrouter-401-bad-key":        invalidKeyFailure,
		"openrouter-429-upstream":       newRateLimit(providers.LimitUpstream, 0),
	}, func(t *testing.T, path, providerType string, expected providers.Failure) {
		entry := manifest.Get(`#(file=="` + path + `")`)
		response := simulator.Behaviour{Status: int(entry.Get("status").Int()), Body: readRecording(t, path), Header: http.Header{}}
		for name, value := range entry.Get("headers").Map() {
			response.Header.Set(name, value.Str)
		}
		assertClassification(t, providerType, response, expected)
	})
}

// The recorded 429 was caused by one prompt of over a million tokens, which no retry delay can fix.
func TestRecordings_PromptOverGeminiTokenQuotaIsBadRequest(t *testing.T) {
	response := simulator.Behaviour{Status: http.StatusTooManyRequests, Body: readRecording(t, "errors/gemini-429-tokens-per-minute.json")}
	_, provider := startSimulatedProvider(t, "google", response)
	call := newCall(t, strings.Replace(plainRequest, `"hi"`, `"`+strings.Repeat("word ", 1_000_000)+`"`, 1))

	result := runAttempt(t.Context(), t, provider, call)
	if result.getKind() != providers.KindBadRequest || result.Failure.RetryAfter != 0 {
		t.Errorf("failure = %#v, expected kind bad_request without RetryAfter", result.Failure)
	}
}

// A client that sends a streamed tool call back unchanged returns its signature to the provider.
func TestRecordings_SignaturesArePreservedInRoundTrip(t *testing.T) {
	// No recording has both thinking and a tool call, so two are concatenated.
	thinkingEvents := readRecording(t, "streams/anthropic-thinking.sse")
	thinkingEvents = thinkingEvents[:strings.LastIndex(thinkingEvents, "event: content_block_start")]
	_, toolCallEvents, _ := strings.Cut(readRecording(t, "streams/anthropic-tool-call-no-args.sse"), "\n\n")

	for providerType, test := range map[string]struct{ stream, signaturePath string }{
		"anthropic": {thinkingEvents + toolCallEvents, "messages.1.content.0.signature"},
		"google":    {readRecording(t, "streams/gemini3-tool-call-signature.sse"), "contents.1.parts.0.thoughtSignature"},
	} {
		provider := newReplayProvider(t, providerType, func() io.Reader { return strings.NewReader(test.stream) })
		result := runAttempt(t.Context(), t, provider, newCall(t, `{"model":"m","stream":true,`+twoTools+helloMessages+"}"))
		_, toolCalls, _ := strings.Cut(result.joinBatches(), `"tool_calls":`)
		toolCall := gjson.Get(toolCalls, "0")

		server, provider := startSimulatedProvider(t, providerType, simulator.Behaviour{})
		server.StartRecording()
		history := `"messages":[{"role":"user","content":"hi"},{"role":"assistant","tool_calls":[` + toolCall.Raw + `]},` +
			`{"role":"tool","content":"1","tool_call_id":` + toolCall.Get("id").Raw + "}]"
		runAttempt(t.Context(), t, provider, newCall(t, `{"model":"m",`+twoTools+history+"}"))

		request := gjson.ParseBytes(server.Requests()[0].Body)
		if signature := request.Get(test.signaturePath); len(signature.Str) < 1000 || !strings.Contains(test.stream, signature.Raw) {
			t.Errorf("%s: request %s lacks the recorded signature at %s", providerType, request.Raw, test.signaturePath)
		}
		if thinking := []rune(request.Get("messages.1.content.0.thinking").Str); providerType == "anthropic" && len(thinking) != 1476 {
			t.Errorf("thinking has %d characters, expected 1476", len(thinking))
		}
	}
}
