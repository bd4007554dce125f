package judge

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

// regexJudge passes an answer that matches Pattern or, if Pattern is nil, a reference compiled as a pattern.
type regexJudge struct {
	Pattern *regexp.Regexp `json:"pattern,omitempty"`
}

func parseRegexJudge(object *document.Object) Judge {
	j := &regexJudge{}
	object.Read(document.Optional("pattern", &j.Pattern, readPattern))
	return j
}

func readPattern(r *schema.Reader, f schema.Field) *regexp.Regexp {
	pattern, err := regexp.Compile(f.ReadString())
	if err != nil {
		r.AddProblem("%s", summarizeError(err))
	}
	return pattern
}

func (j *regexJudge) Properties() Properties { return Properties{} }

func (j *regexJudge) ValidateCase(c *dataset.Case) error {
	if j.Pattern != nil {
		return nil
	}
	if err := validateReferences(c); err != nil {
		return err
	}
	_, err := j.compilePatterns(c)
	return err
}

func (j *regexJudge) GradeAnswer(_ context.Context, input Input) (Grade, error) {
	patterns, err := j.compilePatterns(input.Case)
	if err != nil {
		return Grade{}, err
	}
	answer := strings.TrimSpace(input.Answer.Text)
	passed := slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(answer) })
	return newBinaryGrade(passed), nil
}

func (j *regexJudge) compilePatterns(c *dataset.Case) ([]*regexp.Regexp, error) {
	if j.Pattern != nil {
		return []*regexp.Regexp{j.Pattern}, nil
	}
	var patterns []*regexp.Regexp
	for _, reference := range c.ListReferences() {
		pattern, err := regexp.Compile(reference)
		if err != nil {
			return nil, fmt.Errorf(`field "expected" is not a valid regular expression: %w`, err)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}
