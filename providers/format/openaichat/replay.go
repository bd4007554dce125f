package openaichat

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/evalloop/evalloop/providers/internal/api"
)

// The sjson calls in this file fail only for an invalid path, so their errors are ignored.

// ReplayAsStream implements api.StreamFormat. The events are one chunk, a usage chunk if request
// asks for it, and the terminator.
func (Format) ReplayAsStream(response []byte, request *api.Request) []byte {
	chunk := convertToChunk(response)
	chunkWithoutUsage, _ := sjson.DeleteBytes(chunk, "usage")
	events := appendEvent(nil, chunkWithoutUsage)
	if request.Raw.IncludeUsage && gjson.GetBytes(chunk, "usage").IsObject() {
		events = appendEvent(events, extractUsageChunk(chunk))
	}
	return append(events, doneEvent...)
}

func appendEvent(events, data []byte) []byte {
	events = append(events, "data: "...)
	events = append(events, data...)
	return append(events, "\n\n"...)
}

// extractUsageChunk returns a chunk that has the usage of chunk and no choices.
func extractUsageChunk(chunk []byte) []byte {
	return []byte(gjson.GetBytes(chunk, `{id,object,created,model,"choices":[],usage}`).Raw)
}

// convertToChunk converts a valid chat.completion to one single-line chunk.
func convertToChunk(completion []byte) []byte {
	var choices [][]byte
	for _, choice := range gjson.GetBytes(completion, "choices").Array() {
		choices = append(choices, convertToDeltaChoice(choice))
	}
	chunk, _ := sjson.SetRawBytes(completion, "choices", joinArray(choices))
	chunk, _ = sjson.SetBytes(chunk, "object", "chat.completion.chunk")
	return []byte(gjson.GetBytes(chunk, "@ugly").Raw)
}

func convertToDeltaChoice(choice gjson.Result) []byte {
	converted, _ := sjson.DeleteBytes([]byte(choice.Raw), "message")
	if message := choice.Get("message"); message.IsObject() {
		converted, _ = sjson.SetRawBytes(converted, "delta", []byte(message.Raw))
	}

	var toolCalls [][]byte
	for i, toolCall := range choice.Get("message.tool_calls").Array() {
		indexed, _ := sjson.SetBytes([]byte(toolCall.Raw), "index", i)
		toolCalls = append(toolCalls, indexed)
	}
	if len(toolCalls) > 0 {
		converted, _ = sjson.SetRawBytes(converted, "delta.tool_calls", joinArray(toolCalls))
	}
	return converted
}

func joinArray(elements [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(elements, []byte(",")), []byte("]"))
}
