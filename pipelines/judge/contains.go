package judge

import (
	"context"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
)

// containsJudge passes an answer that contains Value or, if Value is empty, a reference.
type containsJudge struct {
	IgnoreCase bool   `json:"ignoreCase,omitempty"`
	Value      string `json:"value,omitempty"`
}

func parseContainsJudge(object *document.Object) Judge {
	j := &containsJudge{}
	object.Read(
		document.Optional("value", &j.Value, document.ReadText),
		document.Optional("ignoreCase", &j.IgnoreCase, document.ReadBool),
	)
	return j
}

func (j *containsJudge) Properties() Properties { return Properties{} }

func (j *containsJudge) ValidateCase(c *dataset.Case) error {
	if j.Value != "" {
		return nil
	}
	return validateReferences(c)
}

func (j *containsJudge) GradeAnswer(_ context.Context, input Input) (Grade, error) {
	answer := normalizeText(input.Answer.Text, j.IgnoreCase)
	if j.Value != "" {
		return newBinaryGrade(strings.Contains(answer, normalizeText(j.Value, j.IgnoreCase))), nil
	}
	passed := slices.ContainsFunc(normalizeReferences(input.Case, j.IgnoreCase), func(reference string) bool {
		return strings.Contains(answer, reference)
	})
	return newBinaryGrade(passed), nil
}
