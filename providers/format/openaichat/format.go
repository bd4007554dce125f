// Package openaichat implements OpenAI's chat completions format. It is a caller-facing format,
// the wire format of most providers, and the intermediate form through which other formats translate.
package openaichat

import (
	"bytes"
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/evalloop/evalloop/providers/format/internal/openaijson"
	"github.com/evalloop/evalloop/providers/internal/api"
)

// DoneData is the data of the event that terminates a stream.
const DoneData = "[DONE]"

const doneEvent = "data: " + DoneData + "\n\n"

// Format implements api.StreamFormat.
type Format struct{}

// Name implements api.Format.
func (Format) Name() string { return api.ChatFormatName }

// Path implements api.Format.
func (Format) Path() string { return "/v1/chat/completions" }

// Operation implements api.Format.
func (Format) Operation() api.Operation { return api.OperationChat }

// ParseRequest implements api.Format. It makes one pass over body, and does not decode the messages.
func (f Format) ParseRequest(body []byte) (*api.Request, error) {
	return openaijson.ParseRequest(f, body, "messages", readMessages)
}

// ExtractText implements api.Format.
func (Format) ExtractText(response []byte) string {
	return joinContentText(gjson.GetBytes(response, "choices.0.message.content"))
}

// IsTruncated implements api.Format.
func (Format) IsTruncated(response []byte) bool {
	return gjson.GetBytes(response, `choices.#(finish_reason=="length")`).Exists()
}

// RewriteText implements api.Format.
func (Format) RewriteText(response []byte, rewrite func(text string) (string, error)) ([]byte, error) {
	for i, choice := range gjson.GetBytes(response, "choices").Array() {
		if choice.Get("message.tool_calls.0").Exists() {
			continue // The final text comes in a later turn.
		}
		content := choice.Get("message.content")
		text, err := rewrite(joinContentText(content))
		if err != nil {
			return nil, err
		}
		if text != content.Str {
			path := fmt.Sprintf("choices.%d.message.content", i)
			response, _ = sjson.SetBytes(response, path, text) // It fails only for an invalid path.
		}
	}
	return response, nil
}

// joinContentText returns the text of a message's content, which Mistral's reasoning models send as parts.
func joinContentText(content gjson.Result) string {
	text := content.Str
	if content.IsArray() {
		for _, part := range content.Get(`#(type=="text")#.text`).Array() {
			text += part.Str
		}
	}
	return text
}

// EncodeError implements api.Format.
func (Format) EncodeError(apiError api.APIError) []byte { return openaijson.EncodeError(apiError) }

// EncodeStreamError implements api.StreamFormat.
func (Format) EncodeStreamError(apiError api.APIError) []byte {
	return openaijson.EncodeStreamError(apiError)
}

// IsStreamEnd implements api.StreamFormat.
func (Format) IsStreamEnd(events []byte) bool { return bytes.HasSuffix(events, []byte(doneEvent)) }
