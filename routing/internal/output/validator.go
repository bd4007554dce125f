// Package output validates a model's JSON output against what the request asked for.
package output

import (
	"errors"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/schema/jsoncheck"
)

// These errors name no value, because an error must not quote model output.
var (
	errNotJSON        = errors.New("response text is not valid JSON")
	errNotObject      = errors.New("response text is not a JSON object")
	errSchemaMismatch = errors.New("response JSON does not match the requested schema")
)

// Validator checks the JSON text of one choice. A nil Validator accepts any response.
type Validator func(jsonText string) error

// NewValidator returns a Validator for the JSON output that request requires, followed by next, which may be nil.
// The error is a schema.Problems.
func NewValidator(request *providers.Request, next Validator) (Validator, error) {
	spec := &request.JSONOutput
	if spec.Err != nil {
		return nil, spec.Err
	}
	if !spec.Required {
		return next, nil
	}
	if spec.Schema == "" {
		return chainValidators(validateObject, next), nil
	}

	compiled, err := jsoncheck.Compile(spec.Schema)
	if err != nil {
		return nil, schema.Problems{{Path: spec.SchemaPath, Message: err.Error()}}
	}
	validateSchema := func(jsonText string) error {
		if compiled.Validate(jsonText) != nil {
			return errSchemaMismatch
		}
		return nil
	}
	return chainValidators(validateSchema, next), nil
}

func validateObject(jsonText string) error {
	if jsonText[0] != '{' {
		return errNotObject
	}
	return nil
}

func chainValidators(first, second Validator) Validator {
	if second == nil {
		return first
	}
	return func(jsonText string) error {
		if err := first(jsonText); err != nil {
			return err
		}
		return second(jsonText)
	}
}

// ValidateResponse validates the text of each choice in body. It returns body without any code fence or prose
// around the JSON. Choices that call tools are not validated, since their answer comes in a later turn.
func (v Validator) ValidateResponse(format providers.Format, body []byte) ([]byte, error) {
	if v == nil {
		return body, nil
	}
	return format.RewriteText(body, func(text string) (string, error) {
		jsonText, found := jsoncheck.Extract(text)
		if !found {
			return "", errNotJSON
		}
		return jsonText, v(jsonText)
	})
}
