package pipelines

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// restoreTrials copies each still valid cost, answer and grade from journaled into trials. It returns the number of
// journaled answers that the harness must generate again because their RequestDigest changed.
func (p *Plan) restoreTrials(trials, journaled []Trial) (outdatedCount int) {
	latest := indexLatestTrials(journaled)
	for i := range trials {
		t := &trials[i]
		stored := latest[t.getKey()]
		if stored.RequestDigest == t.RequestDigest {
			p.restoreTrial(t, stored)
		} else if stored.Answer != nil && p.callsHarness() {
			outdatedCount++
		}
	}
	return outdatedCount
}

func (p *Plan) restoreTrial(t *Trial, stored Trial) {
	t.CostUSD = stored.CostUSD
	t.UnconfirmedUSD = stored.UnconfirmedUSD
	if stored.Answer == nil {
		return
	}

	t.Answer = stored.Answer
	t.DurationMs = stored.DurationMs
	// If this journal lacks any of the grades, the trial stays unmeasured, so that the run appends it to this journal.
	if p.reuseGrades(t, stored) == len(p.judges) {
		t.applyVerdictPolicy()
	}
}

// reuseGrades copies to t each grade of stored that is still valid and that t lacks. It returns the number of valid
// grades in stored.
func (p *Plan) reuseGrades(t *Trial, stored Trial) (validCount int) {
	if stored.RequestDigest != t.RequestDigest {
		return 0
	}
	for _, j := range p.judges {
		grade := stored.findGrade(j.name)
		if grade == nil || grade.Digest != p.computeGradeDigest(j, t.Case) {
			continue
		}
		validCount++
		if t.findGrade(j.name) == nil {
			t.Grades = append(t.Grades, *grade)
		}
	}
	return validCount
}

// ListTrials returns the last state of each trial in journaled, in dataset order. It omits the trials of cases that
// were removed or whose input changed.
func (p *Plan) ListTrials(journaled []Trial) []Trial {
	trials := slices.Collect(maps.Values(indexLatestTrials(journaled)))
	trials = slices.DeleteFunc(trials, func(t Trial) bool {
		return p.FindCase(t.Case) == nil || !strings.HasPrefix(t.RequestDigest, p.computeInputPrefix(t.Case))
	})
	slices.SortFunc(trials, func(a, b Trial) int {
		return cmp.Or(p.caseIndexes[a.Case]-p.caseIndexes[b.Case], a.Number-b.Number)
	})
	return trials
}
