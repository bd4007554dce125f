package translate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// Turn is a user message, or an assistant message together with the results of its tool calls.
type Turn struct {
	IsAssistant bool
	Parts       []Part
	ToolCalls   []ToolCall
}

// newPlaceholderParts returns the content that replaces an empty or missing user message.
func newPlaceholderParts() []Part { return []Part{{Text: `"(empty)"`}} }

// message is a chat message. It is read completely before it is added, because its role may come last.
type message struct {
	// role and toolCallID are decoded.
	role, toolCallID string
	name             rawjson.String
	parts            []Part
	toolCalls        []ToolCall
}

// turnBuilder groups messages into the turns of a conversation.
type turnBuilder struct {
	*Conversation
	// pendingCalls has the tool calls without a result, by the caller's id. Some models reuse ids.
	pendingCalls map[string][]*ToolCall
	usedCallIDs  map[string]bool
}

func (c *Conversation) parseMessages(messages string) error {
	builder := turnBuilder{Conversation: c}
	scanner := jsonscan.New(messages)
	for i := range scanner.ReadElements() {
		m, err := builder.readMessage(&scanner)
		if err == nil {
			err = builder.addMessage(m)
		}
		if err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}

	if len(c.Turns) == 0 && len(c.System) > 0 { // Anthropic and Gemini both require a user message.
		c.Turns = []Turn{{Parts: c.System}}
		c.System = nil
	}
	switch {
	case len(builder.pendingCalls) > 0:
		return errors.New("messages: an entry of tool_calls has no tool message whose tool_call_id matches its id")
	case len(c.Turns) == 0:
		return errors.New("messages must contain at least one message with non-empty content")
	}
	return nil
}

func (b *turnBuilder) readMessage(scanner *jsonscan.Scanner) (m message, err error) {
	for key := range scanner.ReadMembers() {
		switch key {
		case "role":
			m.role = rawjson.ReadUnquoted(scanner)
		case "name":
			m.name = rawjson.ReadQuoted(scanner)
		case "tool_call_id":
			m.toolCallID = rawjson.ReadUnquoted(scanner)
		case "content", "refusal":
			m.parts, err = appendContent(m.parts, scanner)
		case "tool_calls":
			m.toolCalls, err = b.readToolCalls(scanner)
		case "function_call", "audio":
			if scanner.ReadRaw() != "null" {
				err = UnsupportedError{key}
			}
		}
		if err != nil {
			break
		}
	}
	return m, err
}

func (b *turnBuilder) addMessage(m message) error {
	switch {
	case m.role == "tool":
		return b.addToolResult(m)
	case m.role == "user":
		b.addUserMessage(m)
	case m.role != "assistant" && m.role != "system" && m.role != "developer":
		return errors.New("role must be system, developer, user, assistant or tool")
	case slices.ContainsFunc(m.parts, Part.IsMedia):
		return errors.New("only user and tool messages may contain images or files")
	case m.role == "assistant":
		b.addAssistantMessage(m)
	default:
		b.System = append(b.System, m.parts...)
	}
	return nil
}

func (b *turnBuilder) addUserMessage(m message) {
	if len(m.parts) == 0 {
		// Both APIs reject an empty message. Dropping it would make the model continue the previous one.
		m.parts = newPlaceholderParts()
	}
	if !rawjson.IsBlank(m.name) {
		m.parts = slices.Insert(m.parts, 0, Part{Text: `"` + rawjson.TrimQuotes(m.name) + `:"`})
	}
	b.Turns = append(b.Turns, Turn{Parts: m.parts})
}

func (b *turnBuilder) addAssistantMessage(m message) {
	if len(m.parts) == 0 && len(m.toolCalls) == 0 {
		return
	}
	// Gemini accepts tool calls only directly after a user turn, which a truncated history may lack.
	if len(b.Turns) == 0 {
		b.Turns = append(b.Turns, Turn{Parts: newPlaceholderParts()})
	}
	if previous := &b.Turns[len(b.Turns)-1]; !previous.IsAssistant || len(previous.ToolCalls) > 0 {
		b.Turns = append(b.Turns, Turn{IsAssistant: true})
	}
	turn := &b.Turns[len(b.Turns)-1]
	turn.Parts = append(turn.Parts, m.parts...)
	turn.ToolCalls = m.toolCalls

	if b.pendingCalls == nil && len(m.toolCalls) > 0 {
		b.pendingCalls = map[string][]*ToolCall{}
		b.usedCallIDs = map[string]bool{}
	}
	for i := range m.toolCalls {
		call := &m.toolCalls[i]
		b.pendingCalls[call.ID] = append(b.pendingCalls[call.ID], call)
		call.ID = b.assignCallID(call.ID)
	}
}

func (b *turnBuilder) addToolResult(m message) error {
	calls := b.pendingCalls[m.toolCallID]
	if len(calls) == 0 {
		return errors.New("tool_call_id does not match a pending tool call")
	}
	calls[0].Result = m.parts
	if len(calls) == 1 {
		delete(b.pendingCalls, m.toolCallID)
	} else {
		b.pendingCalls[m.toolCallID] = calls[1:]
	}
	return nil
}

// assignCallID replaces an id that Anthropic would reject as invalid or duplicate. The result does
// not depend on later messages, so the prefix of a growing history stays the same.
func (b *turnBuilder) assignCallID(id string) string {
	for suffix := len(b.usedCallIDs); !isValidIdentifier(id) || b.usedCallIDs[id]; suffix++ {
		id = "call_" + strconv.Itoa(len(b.usedCallIDs)) + "_" + strconv.Itoa(suffix)
	}
	b.usedCallIDs[id] = true
	return id
}
