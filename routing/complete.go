package routing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/evalloop/evalloop/providers"
)

// errValidatorRejected names no value, because an error must not quote model output.
var errValidatorRejected = errors.New("response JSON was rejected by the target type or the validate function")

// Prompt is a non-streaming request built from Go values. For tools or streaming, use ParseRequest and Router.Do.
type Prompt struct {
	// Model is a profile, a tier or PROVIDER/MODEL. It defaults to the tier "fast".
	Model  string
	System string
	// History holds the turns before Text.
	History []Message
	Text    string
	// Images are the contents of PNG, JPEG, GIF or WebP files that are sent with Text.
	Images [][]byte
	// Schema is a JSON Schema that the answer must match.
	Schema      json.RawMessage
	MaxTokens   int
	Temperature *float64
	CallOptions
}

// Message is one turn of a conversation: a Role, which is "user" or "assistant", and its Content.
type Message = providers.Message

// Complete sends prompt through the router and returns the model's answer. It returns the same errors as Do.
func (r *Router) Complete(ctx context.Context, prompt Prompt) (*Answer, error) {
	request, err := prompt.buildRequest()
	if err != nil {
		return nil, err
	}
	return r.Do(ctx, request)
}

// JSON sends prompt through router and decodes the answer as T. If decoding fails, or validate returns an error,
// the request fails over to the next model. validate may be nil.
func JSON[T any](ctx context.Context, router *Router, prompt Prompt, validate func(T) error) (T, *Answer, error) {
	var accepted T
	prompt.System = strings.TrimSpace(prompt.System + "\n\nAnswer with JSON and nothing else.")
	request, err := prompt.buildRequest()
	if err != nil {
		return accepted, nil, err
	}

	request.validator = func(jsonText string) error {
		// encoding/json v1 matches names case-insensitively, so T needs no tags.
		var value T
		if jsonText == "null" || json.Unmarshal([]byte(jsonText), &value) != nil {
			return errValidatorRejected
		}
		if validate != nil && validate(value) != nil {
			return errValidatorRejected
		}
		accepted = value
		return nil
	}
	answer, err := router.Do(ctx, request)
	return accepted, answer, err
}

func (p *Prompt) buildRequest() (*Request, error) {
	body, err := providers.NewChatRequest(providers.Prompt{
		Model:       cmp.Or(p.Model, string(Fast)),
		System:      p.System,
		History:     p.History,
		Text:        p.Text,
		Images:      p.Images,
		Schema:      p.Schema,
		MaxTokens:   p.MaxTokens,
		Temperature: p.Temperature,
	})
	if err != nil {
		return nil, err
	}
	return &Request{CallOptions: p.CallOptions, body: body}, nil
}
