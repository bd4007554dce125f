package builder

import (
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// ToVerdict returns scorecard.Pass or scorecard.Fail.
func ToVerdict(passed bool) scorecard.Verdict {
	if passed {
		return scorecard.Pass
	}
	return scorecard.Fail
}

// AssignVerdicts derives the trials' verdicts from their scores for metric: only 1 passes, and a trial without that
// score is unmeasured. It does nothing if no trial has the score, or if a score is neither 0 nor 1 and
// allowPartialCredit is false.
func AssignVerdicts(trials []scorecard.Case, metric string, allowPartialCredit bool) {
	hasAnyScore := false
	for i := range trials {
		value, found := findTrialScore(&trials[i], metric)
		if !allowPartialCredit && value != 0 && value != 1 {
			return
		}
		hasAnyScore = hasAnyScore || found
	}
	if !hasAnyScore {
		return
	}

	for i := range trials {
		if value, found := findTrialScore(&trials[i], metric); !found {
			trials[i].Verdict = scorecard.Unmeasured
		} else if trials[i].Verdict == "" {
			trials[i].Verdict = ToVerdict(value == 1)
		}
	}
}

func findTrialScore(trial *scorecard.Case, metric string) (value float64, found bool) {
	for _, score := range trial.Scores {
		if score.Metric == metric {
			return score.Value, true
		}
	}
	return 0, false
}

// IsPassFailMetric reports whether metric counts correct answers. It decides by name and direction, because a
// continuous metric such as BLEU can also have only zeros in one run.
func (b *Builder) IsPassFailMetric(metric string) bool {
	higherIsBetter, known := b.FindDirection(metric, "")
	return (higherIsBetter || !known) &&
		strutil.ContainsWord(metric, "acc accuracy em match pass passed correct success resolved solved")
}
