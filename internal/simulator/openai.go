package simulator

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

var openAIFormat = &format{
	renderTemplate: renderOpenAITemplate,
	appendUsage:    appendOpenAIUsage,
	renderErrorBody: func(status int) string {
		if status == http.StatusNotFound {
			return renderOpenAIError("model not found in the simulator", "model_not_found")
		}
		return renderOpenAIError(failureMessage, "simulated_failure")
	},
	renderErrorEvent: func(errorBody string) string { return "data: " + errorBody + "\n\n" },
	keepAlive:        ": SIMULATED KEEP-ALIVE\n\n",
	toolResultMarker: `"tool_call_id"`,
}

func renderOpenAITemplate(model string, output content) (t template) {
	const (
		usageMember = `,"usage":` + usagePlaceholder
		eventEnd    = "}\n\n"
		doneEvent   = "data: [DONE]\n\n"
	)
	renderPrefix := func(objectType string) string {
		return fmt.Sprintf(`{"id":"chatcmpl-simulated","object":%q,"created":%d,"model":%s,"system_fingerprint":"simulated","choices":`,
			objectType, time.Now().Unix(), quoteJSON(model))
	}
	chunkPrefix := "data: " + renderPrefix("chat.completion.chunk")
	renderOpenChunk := func(delta, finishReason string) string {
		return chunkPrefix + `[{"index":0,"delta":{` + delta + `},"finish_reason":` + finishReason + `}]`
	}
	addChunk := func(delta string) { t.chunks = append(t.chunks, renderOpenChunk(delta, "null")+eventEnd) }

	message := `"role":"assistant","content":` + quoteJSON(strings.Join(output.textChunks, "")) + `,"refusal":null`
	if output.reasoning != "" {
		message += `,"reasoning":` + quoteJSON(output.reasoning)
		addChunk(`"reasoning":` + quoteJSON(output.reasoning))
	}
	for _, text := range output.textChunks {
		addChunk(`"content":` + quoteJSON(text))
	}

	var toolCalls []string
	for i, call := range output.toolCalls {
		callPrefix := fmt.Sprintf(`"id":"call_%d","type":"function","function":{"name":%s,"arguments":`, i, quoteJSON(call.Name))
		toolCalls = append(toolCalls, "{"+callPrefix+quoteJSON(call.Arguments)+"}}")
		addChunk(fmt.Sprintf(`"tool_calls":[{"index":%d,%s""}}]`, i, callPrefix))
		for _, fragment := range splitText(call.Arguments, 2) {
			addChunk(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, quoteJSON(fragment)))
		}
	}

	finishReason := `"stop"`
	if toolCalls != nil {
		message += `,"tool_calls":[` + strings.Join(toolCalls, ",") + "]"
		finishReason = `"tool_calls"`
	}
	if output.isFiltered {
		finishReason = `"content_filter"`
	}

	t.body = renderPrefix("chat.completion") +
		`[{"index":0,"message":{` + message + `},"logprobs":null,"finish_reason":` + finishReason + "}]" + usageMember + "}"
	t.streamStart = renderOpenChunk(`"role":"assistant","content":""`, "null") + eventEnd
	// OpenRouter and Groq send the usage in the final chunk, and OpenAI in a separate chunk.
	t.streamEnd = renderOpenChunk("", finishReason) + usageMember + eventEnd + doneEvent
	t.streamEndWithUsageChunk = renderOpenChunk("", finishReason) + eventEnd + chunkPrefix + "[]" + usageMember + eventEnd + doneEvent
	return t
}

func appendOpenAIUsage(dst []byte, counts usage) []byte {
	dst = appendCount(dst, `{"prompt_tokens":`, counts.promptTokens)
	dst = appendCount(dst, `,"completion_tokens":`, counts.completionTokens)
	dst = appendCount(dst, `,"total_tokens":`, counts.promptTokens+counts.completionTokens)
	if counts.cachedTokens > 0 {
		dst = append(appendCount(dst, `,"prompt_tokens_details":{"cached_tokens":`, counts.cachedTokens), '}')
	}
	if counts.hasCost {
		dst = strconv.AppendFloat(append(dst, `,"cost":`...), counts.costUSD, 'f', -1, 64)
	}
	return append(dst, '}')
}

func renderOpenAIError(message, code string) string {
	return fmt.Sprintf(`{"error":{"message":%s,"type":"simulated","param":null,"code":%q}}`, quoteJSON(message), code)
}
