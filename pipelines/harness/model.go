package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
)

// modelHarness calls one model through the router.
type modelHarness struct {
	chat.Settings
	Prompt *template `json:"prompt,omitempty"`
	System *template `json:"system,omitempty"`
}

func parseModelHarness(object *document.Object) Harness {
	h := &modelHarness{}
	object.Read(append(h.DeclareMembers(),
		document.Optional("prompt", &h.Prompt, readTemplate),
		document.Optional("system", &h.System, readTemplate),
	)...)
	validateInputUsed(object, h.Prompt, h.System)
	return h
}

// Properties returns the harness's name and model. It omits the provider from Name, because routers match scores by the
// model ID alone.
func (h *modelHarness) Properties() Properties {
	_, modelID, _ := strings.Cut(h.Model, "/")
	return Properties{Name: modelID, Model: h.Model}
}

func (h *modelHarness) ValidateHost(Host) error { return nil }

func (h *modelHarness) ValidateCase(c *dataset.Case) error {
	return cmp.Or(h.Prompt.validateCase(c), h.System.validateCase(c))
}

func (h *modelHarness) ComputeFingerprint(Host) (string, error) { return "", nil }

func (h *modelHarness) GenerateAnswer(ctx context.Context, input Input) (Answer, error) {
	messages := h.buildMessages(input.Case)
	completion, err := input.Client.Complete(ctx, h.Settings, messages)
	if err != nil {
		return Answer{}, err
	}
	return Answer{
		Text:     completion.Text,
		Messages: append(messages, chat.Message{Role: chat.RoleAssistant, Content: completion.Text}),
		Usage:    Usage{CostUSD: completion.CostUSD},
	}, nil
}

// buildMessages returns the chat messages for c. An input that is an array of messages is used as the conversation,
// unless the harness has a prompt.
func (h *modelHarness) buildMessages(c *dataset.Case) []chat.Message {
	messages := make([]chat.Message, 0, 3) // system, user and assistant
	if h.System != nil {
		messages = append(messages, chat.Message{Role: chat.RoleSystem, Content: h.System.renderCase(c)})
	}
	if h.Prompt == nil {
		if conversation := parseConversation(c.Input); conversation != nil {
			return append(messages, conversation...)
		}
	}
	return append(messages, chat.Message{Role: chat.RoleUser, Content: h.Prompt.renderCase(c)})
}

// parseConversation returns the messages in input, or nil if input is not an array of messages.
func parseConversation(input json.RawMessage) []chat.Message {
	var messages []chat.Message
	if input[0] != '[' || json.Unmarshal(input, &messages) != nil || len(messages) == 0 || messages[0].Role == "" {
		return nil
	}
	return messages
}
