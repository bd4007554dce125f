package diff

import (
	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/diff/significance"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// maxConsecutiveK is the last of the consecutive values of k that are reported. Above it, only a task's maximum number
// of trials and Policy.K are.
const maxConsecutiveK = 10

// verdictPair is the verdict counts of one case on both sides.
type verdictPair struct{ baseline, candidate VerdictCounts }

func (v verdictPair) countCommonTrials() int {
	return min(v.baseline.countTrials(), v.candidate.countTrials())
}

// verdictHistogram counts the cases with each verdictPair. There are few distinct pairs, so each is evaluated once.
type verdictHistogram struct {
	// pairs is in order of first appearance, which makes the floating-point sums deterministic.
	pairs      []verdictPair
	caseCounts map[verdictPair]int
	maxTrials  int
}

func buildVerdictHistogram(task *taskCases) verdictHistogram {
	histogram := verdictHistogram{caseCounts: map[verdictPair]int{}}
	for _, p := range task.pairs {
		if !p.hasVerdicts() {
			continue
		}
		verdicts := verdictPair{p.baseline.verdicts, p.candidate.verdicts}
		histogram.caseCounts[verdicts]++
		if histogram.caseCounts[verdicts] == 1 {
			histogram.pairs = append(histogram.pairs, verdicts)
			histogram.maxTrials = max(histogram.maxTrials, verdicts.countCommonTrials())
		}
	}
	return histogram
}

// computeTrialRates sets g.Trials. It returns an error if no case has Policy.K trials on both sides.
func (g *gate) computeTrialRates() error {
	maxTrials := 0
	for _, task := range g.tasks {
		histogram := buildVerdictHistogram(task)
		maxTrials = max(maxTrials, histogram.maxTrials)
		if histogram.maxTrials < 2 {
			continue
		}
		for k := 1; k <= histogram.maxTrials; k++ {
			if k <= maxConsecutiveK || k == histogram.maxTrials || k == g.Policy.K {
				g.Trials = append(g.Trials, histogram.computeRates(k, task.pairs[0].getFirstTrial()))
			}
		}
	}

	var problems schema.Problems
	if g.Policy.K > maxTrials && !g.isFirstVersion {
		problems.Add("k", "is %d, but no case has more than %s on both sides", g.Policy.K, phrase.FormatCount(maxTrials, "trial"))
	}
	return problems.Err()
}

// computeRates averages pass@k and pass^k over the cases with at least k trials. The model and task names are taken
// from trial.
func (h verdictHistogram) computeRates(k int, trial *scorecard.Case) TrialRates {
	rates := TrialRates{Model: trial.Model, Task: trial.Task, K: k}
	for _, verdicts := range h.pairs {
		if verdicts.countCommonTrials() >= k {
			caseCount := h.caseCounts[verdicts]
			rates.Cases += caseCount
			rates.Baseline.addCases(verdicts.baseline, k, caseCount)
			rates.Candidate.addCases(verdicts.candidate, k, caseCount)
		}
	}
	for _, sums := range []*PassRates{&rates.Baseline, &rates.Candidate} {
		sums.Any /= float64(rates.Cases)
		sums.All /= float64(rates.Cases)
	}
	return rates
}

func (r *PassRates) addCases(verdicts VerdictCounts, k, caseCount int) {
	r.Any += float64(caseCount) * significance.EstimatePassAtK(verdicts.Passed, verdicts.countTrials(), k)
	r.All += float64(caseCount) * significance.EstimatePassAllK(verdicts.Passed, verdicts.countTrials(), k)
}
