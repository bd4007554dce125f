package judge

import (
	"context"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/pipelines/judge/textmetric"
)

const maxChrFScore = 100

// chrFJudge scores an answer by chrF++ against its best reference.
type chrFJudge struct {
	Threshold *float64 `json:"threshold,omitempty"`
}

func parseChrFJudge(object *document.Object) Judge {
	j := &chrFJudge{}
	object.Read(declareThreshold(&j.Threshold, maxChrFScore))
	return j
}

func (j *chrFJudge) Properties() Properties {
	return Properties{Threshold: j.Threshold, ScoreOnly: j.Threshold == nil, ScoreCorpus: textmetric.ComputeChrF}
}

func (j *chrFJudge) ValidateCase(c *dataset.Case) error { return validateReferences(c) }

// GradeAnswer returns the chrF++ score of input.Answer. It does not normalize the texts, so that its scores equal
// sacreBLEU's.
func (j *chrFJudge) GradeAnswer(_ context.Context, input Input) (Grade, error) {
	counts := textmetric.CountNGrams(input.Answer.Text, input.Case.ListReferences())
	return Grade{Score: textmetric.ComputeChrF(counts), Counts: counts}, nil
}
