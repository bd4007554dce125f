package judge

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/schema/jsoncheck"
)

// jsonSchemaJudge passes an answer that is JSON and is valid against Schema.
type jsonSchemaJudge struct {
	Schema json.RawMessage `json:"schema"`

	validator *jsoncheck.Schema
}

func parseJSONSchemaJudge(object *document.Object) Judge {
	j := &jsonSchemaJudge{}
	object.Read(document.Required("schema", &j.Schema, j.compileSchema))
	return j
}

// compileSchema sets j.validator, and returns the canonical form of the schema.
func (j *jsonSchemaJudge) compileSchema(r *schema.Reader, f schema.Field) json.RawMessage {
	canonical := document.Canonicalize(f.Raw())
	validator, err := jsoncheck.Compile(string(canonical))
	if err != nil {
		r.AddProblem("%s", summarizeError(err))
	}
	j.validator = validator
	return canonical
}

func (j *jsonSchemaJudge) Properties() Properties { return Properties{} }

func (j *jsonSchemaJudge) ValidateCase(*dataset.Case) error { return nil }

// GradeAnswer validates input.Answer against the schema. It returns an error if validation times out, because a timeout
// does not show that the answer is invalid.
func (j *jsonSchemaJudge) GradeAnswer(_ context.Context, input Input) (Grade, error) {
	err := schema.ValidateJSON(input.Answer.Text)
	if err == nil {
		err = j.validator.Validate(input.Answer.Text)
	}
	switch {
	case errors.Is(err, jsoncheck.ErrTimeout):
		return Grade{}, err
	case err != nil:
		return newFailingGrade(summarizeError(err)), nil
	}
	return newBinaryGrade(true), nil
}
