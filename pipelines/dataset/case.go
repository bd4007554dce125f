package dataset

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/internal/document"
)

// Case is one input and its expected output. Both may be any JSON value.
type Case struct {
	ID       string          `json:"id"`
	Input    json.RawMessage `json:"input"`
	Expected json.RawMessage `json:"expected,omitempty"`
	Tags     []string        `json:"tags,omitempty"`
}

// FormatInput returns Input as text: the content of a string, or the canonical JSON of any other value.
func (c *Case) FormatInput() string {
	return document.FormatText(gjson.ParseBytes(c.Input))
}

// ListReferences returns the accepted answers as text. If Expected is an array of strings, each is one reference.
func (c *Case) ListReferences() []string {
	if c.Expected == nil {
		return nil
	}
	expected := gjson.ParseBytes(c.Expected)
	items := expected.Array()
	if len(items) == 0 || slices.ContainsFunc(items, func(item gjson.Result) bool { return item.Type != gjson.String }) {
		return []string{document.FormatText(expected)}
	}

	references := make([]string, len(items))
	for i, item := range items {
		references[i] = item.Str
	}
	return references
}

// ComputeDigest hashes the input and the references as text, so that "4" in a CSV file and 4 in JSON are the same case.
func (c *Case) ComputeDigest() string {
	return document.ComputeDigest(append([]string{c.FormatInput()}, c.ListReferences()...))
}
