package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers"
)

func buildClaudeResponse(blocks, stopReason string) string {
	return `{"id":"i","type":"message","content":[` + blocks + `],"stop_reason":"` + stopReason + `",` +
		`"usage":{"input_tokens":1,"cache_creation_input_tokens":2,"cache_read_input_tokens":4,"output_tokens":8}}`
}

func buildGeminiResponse(parts, finishReason string) string {
	return `{"candidates":[{"content":{"parts":[` + parts + `]},"finishReason":"` + finishReason + `"}],` +
		`"usageMetadata":{"promptTokenCount":7,"cachedContentTokenCount":4,"candidatesTokenCount":5,"thoughtsTokenCount":3}}`
}

const (
	textBlock        = `{"type":"text","text":"a"}`
	toolUseBlock     = `{"type":"tool_use","id":"t","name":"f","input":{ "x" : 12345678901234567890 }}`
	functionCallPart = `{"functionCall":{"name":"f"}}`
)

func TestResponse_TranslatesContentFinishReasonAndUsage(t *testing.T) {
	const signedBlocks = thinkingBlock + `,{"type":"redacted_thinking","data":"d"}`
	for _, test := range []struct{ model, response, expected string }{
		{
			newClaude, buildClaudeResponse(textBlock+","+textBlock, "stop_sequence"),
			`"choices.0.finish_reason":"stop","choices.0.message.content":"aa","usage.total_tokens":15,
			"usage.prompt_tokens_details":{"cached_tokens":4,"cache_write_tokens":2}`,
		},
		{newClaude, buildClaudeResponse(textBlock, "max_tokens"), `"choices.0.finish_reason":"length"`},
		{newClaude, buildClaudeResponse(textBlock, "model_context_window_exceeded"), `"choices.0.finish_reason":"length"`},
		{newClaude, buildClaudeResponse(textBlock, "refusal"), `"choices.0.finish_reason":"content_filter"`},
		{
			newClaude, buildClaudeResponse(signedBlocks+","+toolUseBlock, "tool_use"),
			`"choices.0.finish_reason":"tool_calls","choices.0.message.reasoning":"hm",
			"choices.0.message.tool_calls":[{"id":"t","type":"function",
			"function":{"name":"f","arguments":"{\"x\":12345678901234567890}"},
			"extra_content":{"anthropic":{"thinking":[` + signedBlocks + `]}}}]`,
		},
		{
			newGemini, buildGeminiResponse(`{"text":"hm","thought":true},{"text":"a"}`, "MAX_TOKENS"),
			`"choices.0.finish_reason":"length","choices.0.message.content":"a","choices.0.message.reasoning":"hm",
			"usage.prompt_tokens":7,"usage.completion_tokens":8,
			"usage.[prompt_tokens_details.cached_tokens,completion_tokens_details.reasoning_tokens]":[4,3]`,
		},
		{newGemini, buildGeminiResponse(`{"text":"a"}`, "RECITATION"), `"choices.0.finish_reason":"content_filter"`},
		{
			newGemini, buildGeminiResponse(`{"thoughtSignature":"U0lH","functionCall":{"id":"own","name":"f"}}`, "STOP"),
			`"choices.0.message.tool_calls":[{` + geminiSignature + `"id":"own","type":"function","function":{"name":"f","arguments":"{}"}}]`,
		},
	} {
		body, failure := newStub(test.model, test.response).sendChat(t, oneTool+","+helloMessages)
		if failure != nil || !gjson.Valid(body) {
			t.Fatalf("response %s: body = %s, failure = %v, expected valid JSON", test.response, body, failure)
		}
		assertPaths(t, gjson.Parse(body), test.expected)
	}
}

func TestGeminiResponse_ReturnsOneToolCallIfParallelCallsAreDisabled(t *testing.T) {
	stub := newStub(newGemini, buildGeminiResponse(functionCallPart+","+functionCallPart, "STOP"))
	body, _ := stub.sendChat(t, `"parallel_tool_calls":false,`+oneTool+","+helloMessages)
	assertPaths(t, gjson.Parse(body), `"choices.0.message.tool_calls.#":1`)
}

func TestResponse_RestoresOriginalToolName(t *testing.T) {
	members := `"tools":[{"function":{"name":"3d.render"}}],` + helloMessages
	sentName := newStub(newGemini).translateRequest(t, members).Get("tools.0.functionDeclarations.0.name")
	if !strings.HasPrefix(sentName.Str, "_3d_render") {
		t.Errorf("tool name was sent as %s, expected the prefix _3d_render", sentName)
	}

	body, _ := newStub(newGemini, buildGeminiResponse(`{"functionCall":{"name":`+sentName.Raw+"}}", "STOP")).sendChat(t, members)
	assertPaths(t, gjson.Parse(body), `"choices.0.message.tool_calls.0.function.name":"3d.render"`)
}

func TestResponse_UnusableOutputFailsWithUsage(t *testing.T) {
	for _, test := range []struct {
		model, response          string
		expectedKind             providers.Kind
		expectedCompletionTokens int
	}{
		{newClaude, buildClaudeResponse(toolUseBlock, "schema_enforcement_failed"), providers.KindBadOutput, 8},
		{newClaude, buildClaudeResponse(thinkingBlock, "end_turn"), providers.KindBadOutput, 8},
		{newClaude, `{"type":"error","error":{"type":"rate_limit_error"}}`, providers.KindRateLimit, 0},
		{newClaude, `<html>`, providers.KindBadOutput, 0},
		{newGemini, buildGeminiResponse(`{"text":"a"}`, "MALFORMED_FUNCTION_CALL"), providers.KindBadOutput, 8},
		{newGemini, buildGeminiResponse(`{"text":"a"}`, "OTHER"), providers.KindBadOutput, 8},
		{newGemini, buildGeminiResponse(`{"text":"a"},{"inlineData":{}}`, "STOP"), providers.KindBadOutput, 8},
		{newGemini, `{"promptFeedback":{"blockReason":"OTHER"}}`, providers.KindBadRequest, 0},
		{newGemini, `[{"error":{"code":503}}]`, providers.KindUnavailable, 0},
	} {
		for _, members := range []string{helloMessages, `"stream":true,` + helloMessages} {
			body, failure := newStub(test.model, test.response).sendChat(t, members)
			if body != "" || failure == nil || failure.Kind != test.expectedKind ||
				failure.Usage.CompletionTokens != test.expectedCompletionTokens {
				t.Errorf("response %s: failure = %#v, body = %q, expected kind %s, %d completion tokens and no body",
					test.response, failure, body, test.expectedKind, test.expectedCompletionTokens)
			}
		}
	}
}

func TestTranscodeEvents_CompletesOnlyAfterStopReason(t *testing.T) {
	buildEvent := func(data string) string { return "data: " + data + "\n\n" }
	buildStopEvent := func(reason string) string {
		return buildEvent(`{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":8}}`)
	}
	claudeText := buildEvent(`{"type":"content_block_delta","delta":{"type":"text_delta","text":"a"}}`)
	const geminiText = `data: {"candidates":[{"content":{"parts":[{"text":"a"}]}}]}` + "\r\n\r\n"
	geminiEnd := buildEvent(`{"usageMetadata":{"promptTokenCount":1}}`) + buildEvent(`{"candidates":[{"finishReason":"STOP"}]}`) +
		buildEvent(`{"usageMetadata":{"candidatesTokenCount":8}}`)

	for _, test := range []struct {
		model, stream string
		expected      providers.Kind
	}{
		{newClaude, claudeText + buildEvent(`{"type":"a_future_event"}`) + buildStopEvent("end_turn"), ""},
		{newClaude, claudeText + buildEvent(`{"type":"message_stop"}`), providers.KindUnavailable},
		{newClaude, claudeText + buildStopEvent("schema_enforcement_failed"), providers.KindBadOutput},
		{newClaude, claudeText + "event: error\ndata: {}\n\n" + buildStopEvent("end_turn"), providers.KindUnavailable},
		{newClaude, claudeText + buildEvent(`{"SECRET`) + buildStopEvent("end_turn"), providers.KindBadOutput},
		{newGemini, geminiText + geminiEnd, ""},
		{newGemini, geminiText + buildEvent("[DONE]"), providers.KindUnavailable},
		{newGemini, geminiText + `data: {"error":{"code":429}}` + "\r\n\r\n", providers.KindRateLimit},
		{newGemini, geminiText + "{\n  \"error\": {\n    \"code\": 429\n  }\n}\n", providers.KindRateLimit},
		{newGemini, geminiText + "[{\n  \"error\": {\n    \"code\": 429\n  }\n}\n]", providers.KindRateLimit},
		{newGemini, geminiText + buildEvent(buildGeminiResponse("", "MALFORMED_RESPONSE")), providers.KindBadOutput},
	} {
		stub := newStub(test.model, test.stream)
		events, failure := stub.sendChat(t, `"stream":true,"stream_options":{"include_usage":true},`+helloMessages)
		var actual providers.Kind
		if failure != nil {
			actual = failure.Kind
		}
		isComplete := strings.HasSuffix(events, buildEvent("[DONE]")) && strings.Contains(events, `"completion_tokens":8`)
		if actual != test.expected || isComplete != (actual == "") || !strings.Contains(events, `"content":"a"`) {
			t.Errorf("stream %q: failure = %v after %s, expected kind %q after the text", test.stream, failure, events, test.expected)
		}
	}
}
