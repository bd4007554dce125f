package rawjson

import "strings"

// Builder assembles JSON from literals and slices of a request, without copying them.
type Builder []string

// Add appends texts unchanged.
func (b *Builder) Add(texts ...string) { *b = append(*b, texts...) }

// AddEntry appends a member or an element, after a comma unless it is the first of its container.
// The builder must not be empty.
func (b *Builder) AddEntry(texts ...string) {
	if last := (*b)[len(*b)-1]; !strings.HasSuffix(last, "{") && !strings.HasSuffix(last, "[") {
		b.Add(",")
	}
	b.Add(texts...)
}

// AddOptional appends a member unless value is "". keyAndColon is written as `"key":`.
func (b *Builder) AddOptional(keyAndColon, value string) {
	if value != "" {
		b.AddEntry(keyAndColon, value)
	}
}
