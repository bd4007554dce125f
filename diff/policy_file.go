package diff

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/schema/yamldoc"
)

// yamlErrorReplacer replaces the Go types and YAML tags in the decoder's errors with the policy file's terms.
var yamlErrorReplacer = strings.NewReplacer(
	"not found in type diff.Policy", "is unknown; keys are camelCase, as in maxMissingCases",
	"cannot unmarshal", "cannot read",
	"cannot construct", "cannot read",
	"!!str", "the string",
	"!!", "",
	"into float64", "as a number on the metric's scale, such as 0.9",
	"into []string", "as a list, such as [a, b]",
	"into diff.Policy", "as a policy",
)

// ReadPolicy reads and validates the YAML or JSON policy at path. An unknown key is an error.
func ReadPolicy(path string) (Policy, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Policy{}, err
	}
	policy, err := parsePolicy(data)
	if err != nil {
		return Policy{}, fmt.Errorf("%s: %w", path, err)
	}
	return policy, nil
}

func parsePolicy(data []byte) (Policy, error) {
	document, err := yamldoc.Parse(data, yamldoc.Options{})
	if err != nil {
		return Policy{}, err
	}
	if document.Root == nil {
		return Policy{}, errors.New("file is empty; expected a policy")
	}

	var policy Policy
	err = document.DecodeStrict(&policy)
	if fieldErrors, ok := errors.AsType[*yaml.LoadErrors](err); ok {
		return Policy{}, convertFieldErrors(fieldErrors)
	} else if err != nil {
		return Policy{}, err
	}

	if err := rejectNullFloors(document); err != nil {
		return Policy{}, err
	}
	return policy, policy.collectProblems()
}

// convertFieldErrors returns one line for each of fieldErrors, without the names of Go types.
func convertFieldErrors(fieldErrors *yaml.LoadErrors) error {
	var lines []string
	for _, fieldError := range fieldErrors.Errors {
		lines = append(lines, fmt.Sprintf("line %d: %s", fieldError.Mark.Line, yamlErrorReplacer.Replace(fieldError.Message)))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// rejectNullFloors rejects a floor without a value, which the decoder would read as 0.
func rejectNullFloors(document yamldoc.Document) error {
	var policy struct{ Floors map[string]*float64 }
	err := document.Root.Decode(&policy)
	for _, metric := range listSortedKeys(policy.Floors) {
		if policy.Floors[metric] == nil {
			return fmt.Errorf("floors.%s: has no value; expected a number", metric)
		}
	}
	return err
}
