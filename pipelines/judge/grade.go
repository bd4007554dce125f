package judge

import (
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// Grade is one judge's result for one answer. Journals store its JSON.
type Grade struct {
	Score float64 `json:"score"`
	// Verdict is empty if the judge is ScoreOnly.
	Verdict scorecard.Verdict `json:"verdict,omitempty"`
	// Reason is hashed into the ID of an exported trace, so rewording a judge's reasons duplicates exported trials.
	Reason string `json:"reason,omitempty"`
	// Counts are the statistics that are summed over all cases for Properties.ScoreCorpus.
	Counts []float64 `json:"counts,omitempty"`
}

// newBinaryGrade returns a pass with score 1, or a failure with score 0.
func newBinaryGrade(passed bool) Grade {
	if passed {
		return Grade{Score: 1, Verdict: scorecard.Pass}
	}
	return Grade{Verdict: scorecard.Fail}
}

func newFailingGrade(reason string) Grade {
	return Grade{Verdict: scorecard.Fail, Reason: reason}
}

// declareThreshold returns the optional key "threshold", whose value must be from 0 to maxScore.
func declareThreshold(threshold **float64, maxScore float64) document.Member {
	return document.Optional("threshold", threshold, func(r *schema.Reader, f schema.Field) *float64 {
		value := document.ReadNonNegative(r, f)
		if value > maxScore {
			r.AddProblem("must be from 0 to %v, not %v", maxScore, value)
		}
		return &value
	})
}
