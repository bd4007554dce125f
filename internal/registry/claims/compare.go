package claims

import (
	"slices"
	"strings"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/scorecard"
)

// compareClaimedCases gates only the claimed cases, each as a critical case. It excludes unmeasured and edited
// cases, which would otherwise mask a regression in another case.
func compareClaimedCases(baseline, candidate *caseSubset, spec client.ClaimSpec) (diff.Comparison, error) {
	candidateModel := spec.Model
	if baseline.hasSingleModel && candidate.hasSingleModel {
		candidateModel = "" // As in any gate, two single-model scorecards are compared regardless of model name.
	}
	baselineTrials := baseline.selectTrials(spec.Cases, spec.Model)
	candidateTrials := candidate.selectTrials(spec.Cases, candidateModel)
	baselineTrials = intersectTrials(baselineTrials, candidateTrials)
	candidateTrials = intersectTrials(candidateTrials, baselineTrials)
	if len(candidateTrials) == 0 {
		reason := diff.Reason{Message: "Every claimed case is unmeasured, missing or edited in this version."}
		return diff.Comparison{Verdict: diff.NotComparable, Reasons: []diff.Reason{reason}}, nil
	}

	return diff.Gate(
		&scorecard.Scorecard{Manifest: baseline.manifest, Cases: baselineTrials},
		&scorecard.Scorecard{Manifest: candidate.manifest, Cases: candidateTrials},
		nil,
		diff.Policy{Critical: []string{"*"}, AllowChangedCases: true},
	)
}

// intersectTrials removes, in place, the trials whose case is absent from others or has a different digest there.
func intersectTrials(trials, others []scorecard.Case) []scorecard.Case {
	type caseKey struct{ task, id string }
	digests := map[caseKey]string{}
	for _, other := range others {
		digests[caseKey{strings.ToLower(other.Task), other.ID}] = other.Digest
	}
	return slices.DeleteFunc(trials, func(trial scorecard.Case) bool {
		digest, exists := digests[caseKey{strings.ToLower(trial.Task), trial.ID}]
		isEdited := digest != "" && trial.Digest != "" && digest != trial.Digest
		return !exists || isEdited
	})
}
