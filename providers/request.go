package providers

import (
	"github.com/evalloop/evalloop/providers/format/openaichat"
	"github.com/evalloop/evalloop/providers/internal/api"
)

type (
	// Request is an immutable parsed request: the features that routing uses, and its raw bytes.
	Request = api.Request
	// JSONOutput is a request's structured output requirement.
	JSONOutput = api.JSONOutput
	// Prompt is the content of a chat request as plain values.
	Prompt = openaichat.Prompt
	// Message is one turn of a Prompt's history.
	Message = openaichat.Message
)

// NewChatRequest returns prompt as a request in ChatFormat.
func NewChatRequest(prompt Prompt) (*Request, error) {
	body, err := openaichat.EncodePrompt(prompt)
	if err != nil {
		return nil, err
	}
	return ChatFormat.ParseRequest(body)
}
