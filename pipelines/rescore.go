package pipelines

import (
	"cmp"
	"context"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// rescoreInput holds the journals from which a rescore takes answers and grades.
type rescoreInput struct {
	original map[trialKey]Trial
	// rescored are earlier rescores of the answers in original.
	rescored []map[trialKey]Trial
}

// PrepareRescore plans to grade again the answers in original, the Journal content of an earlier run of request.
// Only the request's judges and its cases' expected values may differ from that run. The plan calls no harness and no
// trace source. It reuses each still valid grade from original or from rescored, the journals of earlier rescores.
func PrepareRescore(ctx context.Context, request Request, env Env, original []Trial, rescored ...[]Trial) (*Plan, error) {
	input := &rescoreInput{original: indexLatestTrials(original)}
	for _, journaled := range rescored {
		input.rescored = append(input.rescored, indexLatestTrials(journaled))
	}
	return newPlan(ctx, request, env, input)
}

// buildRescoreTrials returns the original run's trials with their answers and valid grades, but without their costs.
func (p *Plan) buildRescoreTrials() []Trial {
	trials := p.buildEmptyRescoreTrials()
	for i := range trials {
		t := &trials[i]
		if stored := p.rescore.original[t.getKey()]; strings.HasPrefix(stored.RequestDigest, t.RequestDigest) {
			t.RequestDigest = stored.RequestDigest
			t.TraceID = stored.TraceID
			t.Answer = stored.Answer
			t.Error = stored.Error
			t.DurationMs = stored.DurationMs
			p.reuseGrades(t, stored)
			for _, rescored := range p.rescore.rescored {
				p.reuseGrades(t, rescored[t.getKey()])
			}
		}
		t.Error = cmp.Or(t.Error, "journal has no answer for this trial")
	}
	return trials
}

// buildEmptyRescoreTrials returns trials whose RequestDigest is a prefix of that of each stored trial they can reuse.
func (p *Plan) buildEmptyRescoreTrials() []Trial {
	if p.harness != nil {
		return p.buildHarnessTrials("")
	}
	var trials []Trial
	for _, c := range p.dataset.Cases {
		for number := 1; number == 1 || p.rescore.original[trialKey{c.ID, number}].Case != ""; number++ {
			trials = append(trials, p.newTraceTrial(c.ID, number))
		}
	}
	return trials
}

// validateStoredAnswers adds to problems if no stored answer is reusable, or if the reusable answers have different
// harness fingerprints.
func (p *Plan) validateStoredAnswers(problems *schema.Problems) {
	answerSources := map[string]bool{}
	for _, t := range p.buildRescoreTrials() {
		if _, answerSource, _ := strings.Cut(t.RequestDigest, "/"); t.Answer != nil {
			answerSources[answerSource] = true
		}
	}

	if len(answerSources) == 0 {
		problems.Add("", "nothing to rescore: no stored answer matches the current harness and inputs")
	} else if len(answerSources) > 1 && p.harness != nil {
		problems.Add("", "stored answers are from different versions of the harness's program or target; finish the run before rescoring")
	}
}
