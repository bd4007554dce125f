package judge

import (
	"context"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
)

// numberJudge passes an answer whose last number is within Tolerance of a reference. It uses the last number because
// a model writes its intermediate steps first.
type numberJudge struct {
	Tolerance float64 `json:"tolerance,omitempty"`
}

func parseNumberJudge(object *document.Object) Judge {
	j := &numberJudge{}
	object.Read(document.Optional("tolerance", &j.Tolerance, document.ReadNonNegative))
	return j
}

func (j *numberJudge) Properties() Properties { return Properties{} }

func (j *numberJudge) ValidateCase(c *dataset.Case) error {
	if err := validateReferences(c); err != nil {
		return err
	}
	_, err := parseExpectedNumbers(c)
	return err
}

func (j *numberJudge) GradeAnswer(_ context.Context, input Input) (Grade, error) {
	expectedNumbers, err := parseExpectedNumbers(input.Case)
	if err != nil {
		return Grade{}, err
	}
	numerals := numeralPattern.FindAllString(input.Answer.Text, -1)
	if len(numerals) == 0 {
		return newFailingGrade("the answer has no number"), nil
	}

	lastNumeral := numerals[len(numerals)-1]
	tolerance := parseNumber(strconv.FormatFloat(j.Tolerance, 'g', -1, 64))
	if actual := parseNumber(lastNumeral); actual != nil {
		for _, expected := range expectedNumbers {
			difference := expected.Sub(expected, actual)
			if difference.Abs(difference).Cmp(tolerance) <= 0 {
				return newBinaryGrade(true), nil
			}
		}
	}
	return newFailingGrade(fmt.Sprintf("the answer's last number is %.60s", lastNumeral)), nil
}

func parseExpectedNumbers(c *dataset.Case) ([]*big.Rat, error) {
	var numbers []*big.Rat
	for _, reference := range c.ListReferences() {
		number := parseNumber(strings.TrimSpace(reference))
		if number == nil {
			return nil, fmt.Errorf(`field "expected" must be a number such as 1234.5, 1,234.5 or 3/4, not %.60q`, reference)
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}
