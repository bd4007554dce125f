package judge

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

// exactJudge passes an answer that equals a reference. It compares JSON objects and arrays by value, ignoring
// whitespace and key order.
type exactJudge struct {
	IgnoreCase bool `json:"ignoreCase,omitempty"`
}

func parseExactJudge(object *document.Object) Judge {
	j := &exactJudge{}
	object.Read(document.Optional("ignoreCase", &j.IgnoreCase, document.ReadBool))
	return j
}

func (j *exactJudge) Properties() Properties { return Properties{} }

// ValidateCase returns an error if c has no reference. It accepts a blank reference, which only a blank answer equals.
func (j *exactJudge) ValidateCase(c *dataset.Case) error {
	if c.Expected == nil {
		return errNoReference
	}
	return nil
}

func (j *exactJudge) GradeAnswer(_ context.Context, input Input) (Grade, error) {
	answer := decodeStructuredText(normalizeText(input.Answer.Text, j.IgnoreCase))
	passed := slices.ContainsFunc(normalizeReferences(input.Case, j.IgnoreCase), func(reference string) bool {
		return areValuesEqual(decodeStructuredText(reference), answer)
	})
	return newBinaryGrade(passed), nil
}

// decodeStructuredText decodes text if it is a JSON object or array, and otherwise returns it unchanged.
func decodeStructuredText(text string) any {
	if strings.IndexAny(text, "{[") != 0 || schema.ValidateJSON(text) != nil {
		return text
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return text
	}
	return value
}

// areValuesEqual compares decoded JSON values. Numbers are compared exactly by value, so 12.50 equals 12.5.
func areValuesEqual(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, isObject := b.(map[string]any)
		return isObject && maps.EqualFunc(a, b, areValuesEqual)
	case []any:
		b, isArray := b.([]any)
		return isArray && slices.EqualFunc(a, b, areValuesEqual)
	case json.Number:
		b, _ := b.(json.Number)
		x, y := parseNumber(a.String()), parseNumber(b.String())
		return a == b || x != nil && y != nil && x.Cmp(y) == 0
	}
	return a == b
}
