package judge

import (
	"context"
	"strings"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
)

// prefixJudge passes an answer that starts with Prefix. Its JSON is hashed into the judge's digest.
type prefixJudge struct {
	Prefix string `json:"prefix"`
}

func parsePrefixJudge(object *document.Object) Judge {
	j := &prefixJudge{}
	object.Read(document.Required("prefix", &j.Prefix, document.ReadText))
	return j
}

func (j *prefixJudge) Properties() Properties { return Properties{} }

func (j *prefixJudge) ValidateCase(*dataset.Case) error { return nil }

func (j *prefixJudge) GradeAnswer(_ context.Context, input Input) (Grade, error) {
	return newBinaryGrade(strings.HasPrefix(input.Answer.Text, j.Prefix)), nil
}
