package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

// template is text with the placeholders {{input}}, {{input.FIELD}} and {{id}}. A nil template is equivalent to
// "{{input}}".
type template struct {
	source   string
	segments []segment
}

// segment is literal text followed by an optional placeholder.
type segment struct {
	literal string
	// placeholder is the placeholder's name split at its dots, or nil.
	placeholder []string
}

func readTemplate(r *schema.Reader, f schema.Field) *template {
	t := &template{source: f.ReadString()}
	remaining := t.source
	for {
		literal, afterOpen, isOpened := strings.Cut(remaining, "{{")
		if !isOpened {
			t.segments = append(t.segments, segment{literal: literal})
			return t
		}
		if unescaped, isEscaped := strings.CutSuffix(literal, `\`); isEscaped {
			t.segments = append(t.segments, segment{literal: unescaped + "{{"})
			remaining = afterOpen
			continue
		}

		name, afterClose, isClosed := strings.Cut(afterOpen, "}}")
		path := strings.Split(strings.TrimSpace(name), ".")
		if !isClosed {
			r.AddProblem(`placeholder %.30q has no closing }}; write \{{ for literal braces`, "{{"+name)
		} else if path[0] != "input" && !slices.Equal(path, []string{"id"}) {
			r.AddProblem(`unknown placeholder {{%.60s}}; use {{input}}, {{input.FIELD}} or {{id}}, or \{{ for literal braces`, name)
		}
		t.segments = append(t.segments, segment{literal: literal, placeholder: path})
		remaining = afterClose
	}
}

// MarshalText returns the source text, which is what a harness's digest covers.
func (t *template) MarshalText() ([]byte, error) { return []byte(t.source), nil }

// validateInputUsed adds a problem to object if neither prompt nor system, which may be nil, has an {{input}}
// placeholder.
func validateInputUsed(object *document.Object, prompt, system *template) {
	if !object.HasProblems() && prompt != nil && !prompt.usesInput() && !system.usesInput() {
		object.AddProblem("prompt", "has no {{input}} placeholder, so every case would send the same prompt")
	}
}

func (t *template) usesInput() bool {
	return t != nil && slices.ContainsFunc(t.segments, func(s segment) bool {
		return s.placeholder != nil && s.placeholder[0] == "input"
	})
}

// validateCase returns an error if the input of c lacks a field that a placeholder names.
func (t *template) validateCase(c *dataset.Case) error {
	if t == nil {
		return nil
	}
	for _, s := range t.segments {
		if len(s.placeholder) > 1 && !s.lookUpValue(c).Exists() {
			return fmt.Errorf("input has no value for the placeholder {{%s}}", strings.Join(s.placeholder, "."))
		}
	}
	return nil
}

// renderCase substitutes the placeholders in one pass, so that braces in a case's input are not expanded.
func (t *template) renderCase(c *dataset.Case) string {
	if t == nil {
		return c.FormatInput()
	}
	var text strings.Builder
	for _, s := range t.segments {
		text.WriteString(s.literal)
		if s.placeholder != nil {
			text.WriteString(document.FormatText(s.lookUpValue(c)))
		}
	}
	return text.String()
}

func (s segment) lookUpValue(c *dataset.Case) gjson.Result {
	if s.placeholder[0] == "id" {
		return gjson.Result{Type: gjson.String, Str: c.ID}
	}
	value := gjson.ParseBytes(c.Input)
	for _, key := range s.placeholder[1:] {
		if !value.IsObject() && !value.IsArray() {
			return gjson.Result{}
		}
		value = value.Get(gjson.Escape(key))
	}
	return value
}
