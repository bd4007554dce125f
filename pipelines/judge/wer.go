package judge

import (
	"context"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/pipelines/judge/textmetric"
)

// werJudge scores an answer by its word error rate against its best reference.
type werJudge struct {
	IgnoreCase bool     `json:"ignoreCase,omitempty"`
	Threshold  *float64 `json:"threshold,omitempty"`
}

func parseWERJudge(object *document.Object) Judge {
	j := &werJudge{}
	object.Read(
		document.Optional("threshold", &j.Threshold, document.ReadNonNegativePointer),
		document.Optional("ignoreCase", &j.IgnoreCase, document.ReadBool),
	)
	return j
}

func (j *werJudge) Properties() Properties {
	return Properties{
		LowerIsBetter: true,
		Threshold:     j.Threshold,
		ScoreOnly:     j.Threshold == nil,
		ScoreCorpus:   textmetric.ComputeWER,
	}
}

func (j *werJudge) ValidateCase(c *dataset.Case) error { return validateReferences(c) }

func (j *werJudge) GradeAnswer(_ context.Context, input Input) (Grade, error) {
	answer := normalizeText(input.Answer.Text, j.IgnoreCase)
	counts, err := textmetric.CountWordEdits(answer, normalizeReferences(input.Case, j.IgnoreCase))
	if err != nil {
		return Grade{}, err
	}
	return Grade{Score: textmetric.ComputeWER(counts), Counts: counts}, nil
}
