package scorecard

import (
	"fmt"
	"math"

	"github.com/evalloop/evalloop/schema"
)

// unnumberedTrial is the value of Case.Trial until assignTrialNumbers replaces it.
const unnumberedTrial = -1

// validateScoreConsistency rejects two values for one key, and two directions for one metric.
func validateScoreConsistency(scores []Score, invalidRows map[int]bool, problems *schema.Problems) {
	firstByKey := make(map[Key]int, len(scores))
	firstByMetric := map[string]int{}
	for i, score := range scores {
		if invalidRows[i] {
			continue
		}

		key := score.Key()
		if first, seen := firstByKey[key]; !seen {
			firstByKey[key] = i
		} else if scores[first].Value != score.Value {
			problems.Add(fmt.Sprintf("scores[%d].value", i),
				"is %v, but scores[%d] has the value %v for the same model, task, metric, language and slice",
				score.Value, first, scores[first].Value)
		}

		if first, seen := firstByMetric[key.Metric]; !seen {
			firstByMetric[key.Metric] = i
		} else if scores[first].HigherIsBetter != score.HigherIsBetter {
			problems.Add(fmt.Sprintf("scores[%d].higherIsBetter", i),
				"is %v, but scores[%d] has the opposite direction for metric %q",
				score.HigherIsBetter, first, score.Metric)
		}
	}
}

func validateFiniteMeans(derivedScores []Score, problems *schema.Problems) {
	for _, score := range derivedScores {
		if math.IsInf(score.Value, 0) || math.IsNaN(score.Value) {
			problems.Add("cases", "the mean of metric %q overflows float64", score.Metric)
		}
	}
}

// assignTrialNumbers gives each unnumbered trial the next number of its case. It rejects duplicate numbers, which
// would count one result twice.
func assignTrialNumbers(cases []Case, groups [][]int, invalidRows map[int]bool, problems *schema.Problems) {
	for _, group := range groups {
		if hasAscendingTrialNumbers(cases, group) {
			continue
		}

		maxNumber := 0
		firstByNumber := map[int]int{}
		for _, i := range group {
			if invalidRows[i] {
				continue
			}
			trial := &cases[i]
			if trial.Trial == unnumberedTrial {
				trial.Trial = maxNumber + 1
			}
			maxNumber = max(maxNumber, trial.Trial)

			if first, seen := firstByNumber[trial.Trial]; seen {
				problems.Add(fmt.Sprintf("cases[%d].trial", i), "duplicates trial %d of case %q from cases[%d]",
					trial.Trial, trial.ID, first)
			} else {
				firstByNumber[trial.Trial] = i
			}
		}
	}
}

func hasAscendingTrialNumbers(cases []Case, group []int) bool {
	previous := unnumberedTrial
	for _, i := range group {
		if cases[i].Trial <= previous {
			return false
		}
		previous = cases[i].Trial
	}
	return true
}
