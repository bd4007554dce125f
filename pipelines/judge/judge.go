// Package judge defines the judges that grade answers.
//
// Each judge type is one file that implements Judge, and one line in registry.go. example_prefix_test.go is a
// complete example.
package judge

import (
	"context"

	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/internal/document"
)

// Judge grades answers. Its methods must be safe for concurrent use.
//
// A judge's digest is a hash of its JSON. Every option that affects grades needs an exported, tagged field. Changing
// the tags or the field order of a released type makes stored baselines not_comparable; a new field must be omitempty.
type Judge interface {
	// Properties returns the judge's constant properties.
	Properties() Properties
	// ValidateCase reports why the judge cannot grade answers to c. It is called for each case before the run starts.
	ValidateCase(c *dataset.Case) error
	// GradeAnswer grades one answer to a case that passed ValidateCase. After an error the trial is unmeasured.
	GradeAnswer(ctx context.Context, input Input) (Grade, error)
}

// Properties describe a judge to the run. The zero value describes a pass/fail judge that calls no model.
type Properties struct {
	LowerIsBetter bool
	// Threshold is the worst score that passes. If it is set, it determines each grade's Verdict.
	Threshold *float64
	// ScoreOnly is true if the judge's grades have no Verdict.
	ScoreOnly bool
	// ScoreCorpus computes the run's score from the sums of its grades' Counts. If it is nil, the score is the mean.
	ScoreCorpus func(counts []float64) float64
	// Model is the PROVIDER/MODEL that the judge calls through the router, or "" if it calls none.
	Model string
	// Instructions is the built-in prompt for Model. The digest includes it.
	Instructions string
}

// Input is one answer for a Judge to grade.
type Input struct {
	Case   *dataset.Case
	Answer harness.Answer
	// Client calls models within the run's budget, and records their cost in the trial.
	Client *chat.Client
}

// Definition is a parsed judge document.
type Definition struct {
	Judge
	Type string
	// Name is the metric name for the judge's scores. It is empty unless the document sets it.
	Name string
	// Digest is a hash of everything that affects a grade: Type, Name, the options and Properties.Instructions.
	Digest string
}

// Parse parses a judge document. Its error is a schema.Problems.
func Parse(data []byte) (*Definition, error) {
	var name string
	typeName, parsed, err := document.ParseTyped(data, parsers, document.Optional("name", &name, document.ReadName))
	if err != nil {
		return nil, err
	}
	return &Definition{Judge: parsed, Type: typeName, Name: name, Digest: computeDigest(typeName, name, parsed)}, nil
}

func computeDigest(typeName, name string, j Judge) string {
	header := struct {
		Type string `json:"type"`
		Name string `json:"name,omitempty"`
	}{typeName, name}
	encoded := document.ConcatObjects(header, j)
	if instructions := j.Properties().Instructions; instructions != "" {
		return document.ComputeDigest([]any{encoded, instructions})
	}
	return document.ComputeDigest(encoded)
}

// GradeAnswer calls the judge, and applies Properties.Threshold to its score.
func (d *Definition) GradeAnswer(ctx context.Context, input Input) (Grade, error) {
	grade, err := d.Judge.GradeAnswer(ctx, input)
	if err != nil {
		return Grade{}, err
	}

	switch properties := d.Properties(); {
	case properties.Threshold == nil:
	case properties.LowerIsBetter:
		grade.Verdict = newBinaryGrade(grade.Score <= *properties.Threshold).Verdict
	default:
		grade.Verdict = newBinaryGrade(grade.Score >= *properties.Threshold).Verdict
	}
	return grade, nil
}
