package simulator

import (
	"cmp"
	"fmt"
	"strings"
)

var anthropicFormat = &format{
	renderTemplate: renderAnthropicTemplate,
	appendUsage:    appendAnthropicUsage,
	renderErrorBody: func(status int) string {
		return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q},"request_id":"req_simulated"}`,
			cmp.Or(anthropicErrorTypes[status], "api_error"), failureMessage)
	},
	renderErrorEvent: func(errorBody string) string { return "event: error\ndata: " + errorBody + "\n\n" },
	keepAlive:        renderAnthropicEvent("ping", ""),
	toolResultMarker: `"tool_use_id"`,
}

var anthropicErrorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error",
	503: "overloaded_error", 504: "timeout_error", 529: "overloaded_error",
}

func appendAnthropicUsage(dst []byte, counts usage) []byte {
	dst = appendCount(dst, `{"input_tokens":`, counts.promptTokens-counts.cachedTokens)
	dst = appendCount(dst, `,"cache_creation_input_tokens":0,"cache_read_input_tokens":`, counts.cachedTokens)
	return append(appendCount(dst, `,"output_tokens":`, counts.completionTokens), '}')
}

func renderAnthropicEvent(eventType, members string) string {
	return "event: " + eventType + "\ndata: {\"type\":\"" + eventType + `"` + members + "}\n\n"
}

func renderAnthropicDeltas(deltaType, key string, fragments []string) []string {
	var deltas []string
	for _, fragment := range fragments {
		deltas = append(deltas, `{"type":"`+deltaType+`","`+key+`":`+quoteJSON(fragment)+"}")
	}
	return deltas
}

// anthropicBuilder builds a template one content block at a time.
type anthropicBuilder struct {
	template
	blocks []string
	// pendingEvents have no content, so they are sent with the next chunk.
	pendingEvents string
}

func (b *anthropicBuilder) addBlock(completeBlock, initialBlock string, deltas ...string) {
	indexMember := fmt.Sprint(`,"index":`, len(b.blocks))
	b.blocks = append(b.blocks, completeBlock)
	b.pendingEvents += renderAnthropicEvent("content_block_start", indexMember+`,"content_block":`+initialBlock)
	for _, delta := range deltas {
		b.chunks = append(b.chunks, b.pendingEvents+renderAnthropicEvent("content_block_delta", indexMember+`,"delta":`+delta))
		b.pendingEvents = ""
	}
	b.pendingEvents = renderAnthropicEvent("content_block_stop", indexMember)
}

func renderAnthropicTemplate(model string, output content) template {
	var b anthropicBuilder
	if output.reasoning != "" {
		thinking := `"thinking":` + quoteJSON(output.reasoning)
		b.addBlock(`{"type":"thinking",`+thinking+`,"signature":`+signature+"}", `{"type":"thinking","thinking":"","signature":""}`,
			`{"type":"thinking_delta",`+thinking+"}", `{"type":"signature_delta","signature":`+signature+"}")
	}
	if output.textChunks != nil {
		b.addBlock(`{"type":"text","text":`+quoteJSON(strings.Join(output.textChunks, ""))+"}", `{"type":"text","text":""}`,
			renderAnthropicDeltas("text_delta", "text", output.textChunks)...)
	}

	stopReason := `"stop_reason":"end_turn"`
	for i, call := range output.toolCalls {
		blockPrefix := fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%s,"input":`, i, quoteJSON(call.Name))
		fragments := []string{""}
		if call.Arguments != "{}" {
			fragments = append(fragments, splitText(call.Arguments, 2)...)
		}
		b.addBlock(blockPrefix+call.Arguments+"}", blockPrefix+"{}}",
			renderAnthropicDeltas("input_json_delta", "partial_json", fragments)...)
		stopReason = `"stop_reason":"tool_use"`
	}
	if output.isFiltered {
		stopReason = `"stop_reason":"refusal"`
	}

	renderMessage := func(blocks, stopReason string) string {
		return `{"id":"msg_simulated","type":"message","role":"assistant","model":` + quoteJSON(model) +
			`,"content":[` + blocks + "]," + stopReason + `,"stop_sequence":null,"usage":` + usagePlaceholder + "}"
	}
	b.body = renderMessage(strings.Join(b.blocks, ","), stopReason)
	b.streamStart = renderAnthropicEvent("message_start", `,"message":`+renderMessage("", `"stop_reason":null`)) +
		renderAnthropicEvent("ping", "")
	b.streamEnd = b.pendingEvents +
		renderAnthropicEvent("message_delta", `,"delta":{`+stopReason+`,"stop_sequence":null},"usage":`+usagePlaceholder) +
		renderAnthropicEvent("message_stop", "")
	return b.template
}
