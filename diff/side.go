package diff

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// side is the part of a scorecard that is compared, with the trials of each case aggregated.
type side struct {
	card   *scorecard.Scorecard
	scores []scorecard.Score
	cases  []caseResult
	// onlyModel is the model's name if the side has exactly one model.
	onlyModel string
}

// caseResult aggregates the trials of one case on one side.
type caseResult struct {
	firstTrial *scorecard.Case
	verdicts   VerdictCounts
	// trialCount includes the trials without a verdict.
	trialCount, unmeasuredCount int
	// means is empty if no trial was measured.
	means  []scorecard.CaseMean
	digest string
	// hasMixedDigests is set if the case's own trials have different digests.
	hasMixedDigests bool
}

// buildSide aggregates the results of model, or of all models if model is "".
func buildSide(card *scorecard.Scorecard, model string) side {
	isExcluded := func(name string) bool { return model != "" && !strings.EqualFold(name, model) }
	groups := scorecard.GroupByCase(card.Cases)
	s := side{card: card, cases: make([]caseResult, 0, len(groups))}
	s.scores = slices.DeleteFunc(scorecard.DeduplicateScores(card.Scores), func(score scorecard.Score) bool {
		return isExcluded(score.Model)
	})

	var means []scorecard.CaseMean
	for _, group := range groups {
		result := caseResult{firstTrial: &card.Cases[group[0]]}
		if isExcluded(result.firstTrial.Model) {
			continue
		}
		means = scorecard.AverageTrials(means[:0], card.Cases, group)
		result.means = slices.Clone(means)
		for _, i := range group {
			result.addTrial(&card.Cases[i])
		}
		s.cases = append(s.cases, result)
	}

	s.addPassRates()
	if models := s.listModels(); len(models) == 1 {
		s.onlyModel = models[0]
	}
	return s
}

func (c *caseResult) addTrial(trial *scorecard.Case) {
	switch trial.Verdict {
	case scorecard.Pass:
		c.verdicts.Passed++
	case scorecard.Fail:
		c.verdicts.Failed++
	case scorecard.Unmeasured:
		c.unmeasuredCount++
	}
	c.trialCount++
	c.hasMixedDigests = c.hasMixedDigests || isDigestMismatch(c.digest, trial.Digest)
	c.digest = cmp.Or(c.digest, trial.Digest)
}

func isDigestMismatch(a, b string) bool { return a != "" && b != "" && a != b }

// isMeasured reports whether the case has at least one measured trial. It returns false for a nil receiver.
func (c *caseResult) isMeasured() bool { return c != nil && len(c.means) > 0 }

// getVerdicts returns the case's verdict counts, or zero counts for a nil receiver.
func (c *caseResult) getVerdicts() VerdictCounts {
	if c == nil {
		return VerdictCounts{}
	}
	return c.verdicts
}

// addPassRates derives a pass_rate score for each task that has verdicts and no such score.
func (s *side) addPassRates() {
	declaredCount := len(s.scores)
	indexes := make(map[scorecard.Key]int, declaredCount)
	for i, score := range s.scores {
		indexes[score.Key()] = i
	}

	score := scorecard.Score{Metric: scorecard.PassRate, HigherIsBetter: true}
	index := -1
	for _, c := range s.cases {
		if c.verdicts.countTrials() == 0 {
			continue
		}
		if index < 0 || score.Model != c.firstTrial.Model || score.Task != c.firstTrial.Task {
			score.Model, score.Task = c.firstTrial.Model, c.firstTrial.Task
			var seen bool
			if index, seen = indexes[score.Key()]; !seen {
				index = len(s.scores)
				indexes[score.Key()] = index
				s.scores = append(s.scores, score)
			}
		}
		if index >= declaredCount {
			s.scores[index].Value += c.verdicts.computePassRate()
			s.scores[index].N++
		}
	}

	for i := declaredCount; i < len(s.scores); i++ {
		s.scores[i].Value /= float64(s.scores[i].N)
	}
}

func (s *side) listModels() (models []string) {
	seen := map[string]bool{}
	addModel := func(model string) {
		if key := strings.ToLower(model); !seen[key] {
			seen[key] = true
			models = append(models, model)
		}
	}
	for _, score := range s.scores {
		addModel(score.Model)
	}
	for i, c := range s.cases {
		if i == 0 || c.firstTrial.Model != s.cases[i-1].firstTrial.Model {
			addModel(c.firstTrial.Model)
		}
	}
	return models
}

// selectSides builds both sides concurrently, each with the model that policy selects.
func selectSides(baseline, candidate *scorecard.Scorecard, policy Policy) (baselineSide, candidateSide side, err error) {
	var baselineProblems, candidateProblems schema.Problems
	var wg sync.WaitGroup
	wg.Go(func() {
		baselineSide = selectSide(baseline, "baseline", policy.BaselineModel, policy.CandidateModel, &baselineProblems)
	})
	candidateSide = selectSide(candidate, "candidate", policy.CandidateModel, policy.BaselineModel, &candidateProblems)
	wg.Wait()
	return baselineSide, candidateSide, append(baselineProblems, candidateProblems...).Err()
}

// selectSide builds the side of card for ownModel. If ownModel is empty and card has several models, it uses
// otherSideModel.
func selectSide(card *scorecard.Scorecard, sideName, ownModel, otherSideModel string, problems *schema.Problems) side {
	allModels := buildSide(card, "")
	model := cmp.Or(ownModel, otherSideModel)
	if model == "" || ownModel == "" && allModels.onlyModel != "" || len(allModels.scores)+len(allModels.cases) == 0 {
		return allModels
	}

	selected := buildSide(card, model)
	if selected.onlyModel == "" {
		problems.Add(sideName+"Model", "the %s has no model %q; available models: %s",
			sideName, model, phrase.QuoteNames(allModels.listModels()))
	}
	return selected
}
