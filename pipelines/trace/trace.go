// Package trace defines answers that were recorded outside a run, and the interfaces of the platforms that store them.
package trace

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

// The kinds of Event.
const (
	KindMessage    = "message"
	KindToolCall   = "tool_call"
	KindToolResult = "tool_result"
	KindError      = "error"
)

var eventKinds = []string{KindMessage, KindToolCall, KindToolResult, KindError}

// RoleAssistant is the role whose last message is a trace's answer.
const RoleAssistant = "assistant"

// Trace is one recorded trial of a case.
type Trace struct {
	// ID is the platform's ID for the trace, if it has one.
	ID     string  `json:"id,omitempty"`
	CaseID string  `json:"caseId"`
	Events []Event `json:"events"`
	// Inputs match a pulled trace without a CaseID to the case whose input equals one of them.
	Inputs []string `json:"-"`
	// ScoreDigests has the Digest of each Score that is already attached to a pulled trace.
	ScoreDigests []string `json:"-"`
}

// Event is one step of a trace.
type Event struct {
	Kind string `json:"kind"`
	Role string `json:"role,omitempty"`
	Text string `json:"text"`
}

// FindAnswer returns the text of the last assistant message.
func (t *Trace) FindAnswer() (text string, found bool) {
	for _, event := range slices.Backward(t.Events) {
		if event.Kind == KindMessage && event.Role == RoleAssistant {
			return event.Text, true
		}
	}
	return "", false
}

// FindLastError returns the text of the last error event, or "" if there is none.
func (t *Trace) FindLastError() string {
	for _, event := range slices.Backward(t.Events) {
		if event.Kind == KindError {
			return event.Text
		}
	}
	return ""
}

// Read reads a trace from a request. It ignores unknown keys, which other tools add.
func Read(r *schema.Reader, object schema.Field) Trace {
	t := Trace{Events: []Event{}}
	object.ForEachMember([]string{"caseId", "events"}, func(f schema.Field) {
		switch f.Key {
		case "id":
			t.ID = document.ReadID(f)
		case "caseId":
			t.CaseID = document.ReadID(f)
		case "events":
			f.ForEachElement(func(f schema.Field) { t.Events = append(t.Events, readEvent(r, f)) })
		}
	})
	return t
}

func readEvent(r *schema.Reader, object schema.Field) Event {
	requiredKeys := []string{"kind"}
	if strings.EqualFold(gjson.GetBytes(object.Raw(), "kind").Str, KindMessage) {
		requiredKeys = append(requiredKeys, "role", "text")
	}

	var event Event
	object.ForEachMember(requiredKeys, func(f schema.Field) {
		switch f.Key {
		case "kind":
			event.Kind = strings.ToLower(f.ReadName())
			if event.Kind != "" && !slices.Contains(eventKinds, event.Kind) {
				r.AddProblem("unknown event kind %.60q; valid kinds: %s", event.Kind, strings.Join(eventKinds, ", "))
			}
		case "role":
			event.Role = strings.ToLower(f.ReadName())
		case "text":
			if !f.IsNull() {
				event.Text = document.FormatText(gjson.ParseBytes(f.Raw()))
			}
		}
	})
	return event
}
