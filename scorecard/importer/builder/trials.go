package builder

import (
	"fmt"
	"slices"

	"github.com/evalloop/evalloop/scorecard"
)

// trialCounts counts what normalizeTrials changed, for the notes.
type trialCounts struct {
	unmeasured, superseded, droppedCached, cachedOnlyCases int
}

// normalizeTrials makes each case's trials contiguous, numbers them, and drops retried and redundant cached trials.
func (b *Builder) normalizeTrials() error {
	if len(b.Trials) == 0 {
		b.Trials = nil
		return nil
	}

	var counts trialCounts
	groups := scorecard.GroupByCase(b.Trials)
	order := make([]int, 0, len(b.Trials))
	for groupIndex, group := range groups {
		b.markUnmeasuredTrials(group, &counts)
		group = b.dropCachedTrials(group, &counts)
		numbered, err := b.assignTrialNumbers(group)
		if err != nil {
			return err
		}
		counts.superseded += len(group) - len(numbered)

		// Rewrite the group to the indexes that its trials have after permuteTrials.
		for position, trialIndex := range numbered {
			numbered[position] = len(order)
			order = append(order, trialIndex)
		}
		groups[groupIndex] = numbered
	}
	b.Trials = permuteTrials(b.Trials, order)
	b.caseGroups = groups
	b.addTrialNotes(counts)
	return nil
}

// markUnmeasuredTrials marks the trials without a result as unmeasured, and clears the scores of unmeasured trials.
func (b *Builder) markUnmeasuredTrials(group []int, counts *trialCounts) {
	for _, i := range group {
		trial := &b.Trials[i]
		if trial.Verdict == scorecard.Unmeasured || trial.Verdict == "" && len(trial.Scores) == 0 {
			trial.Verdict = scorecard.Unmeasured
			trial.Scores = nil
			b.IsCached[i] = false
			counts.unmeasured++
		}
	}
}

// dropCachedTrials removes cached trials from group, because they are not independent samples. It keeps the first one
// if the case has no other measured trial.
func (b *Builder) dropCachedTrials(group []int, counts *trialCounts) []int {
	isMeasured := slices.ContainsFunc(group, func(i int) bool {
		return !b.IsCached[i] && b.Trials[i].Verdict != scorecard.Unmeasured
	})
	return slices.DeleteFunc(group, func(i int) bool {
		switch {
		case !b.IsCached[i]:
			return false
		case isMeasured:
			counts.droppedCached++
			return true
		}
		isMeasured = true
		counts.cachedOnlyCases++
		return false
	})
}

// assignTrialNumbers numbers the unnumbered trials of one case, and returns group sorted by number, without
// superseded trials.
func (b *Builder) assignTrialNumbers(group []int) ([]int, error) {
	firstDigest := b.Trials[group[0]].Digest
	maxNumber := 0
	for _, i := range group {
		maxNumber = max(maxNumber, b.Trials[i].Trial)
	}
	for _, i := range group {
		trial := &b.Trials[i]
		if trial.Trial == UnnumberedTrial {
			maxNumber++
			trial.Trial = maxNumber
		}
		if trial.Digest != firstDigest && trial.Digest != "" && firstDigest != "" {
			return nil, fmt.Errorf("case id %.60q is used for two cases with different content", trial.ID)
		}
	}

	slices.SortStableFunc(group, func(i, j int) int { return b.Trials[i].Trial - b.Trials[j].Trial })
	kept := group[:0]
	for position, i := range group {
		trial := &b.Trials[i]
		if position+1 == len(group) || trial.Trial != b.Trials[group[position+1]].Trial {
			kept = append(kept, i)
		} else if !b.AllowsRetries {
			return nil, fmt.Errorf("duplicate trial %d of case %.60q for model %.60q", trial.Trial, trial.ID, trial.Model)
		}
	}
	return kept, nil
}

func (b *Builder) addTrialNotes(counts trialCounts) {
	if counts.unmeasured > 0 {
		b.AddNote("trials that errored or have no result are unmeasured: %d of %d", counts.unmeasured, len(b.Trials))
	}
	if counts.superseded > 0 {
		b.AddNote("omitted trials that a retry superseded: %d", counts.superseded)
	}
	if counts.droppedCached > 0 {
		b.AddNote("omitted cached responses, which are not independent trials: %d", counts.droppedCached)
	}
	if counts.cachedOnlyCases > 0 {
		b.AddNote("cases with only a cached response, which is not a new measurement: %d of %d",
			counts.cachedOnlyCases, len(b.caseGroups))
	}
}

// permuteTrials returns the trials at the indexes in order. It permutes in place, because trials is most of the heap.
func permuteTrials(trials []scorecard.Case, order []int) []scorecard.Case {
	// originalIndexes[i] is the original index of the trial that is now at i. currentIndexes is the inverse.
	originalIndexes := make([]int32, len(trials))
	currentIndexes := make([]int32, len(trials))
	for i := range trials {
		originalIndexes[i] = int32(i)
		currentIndexes[i] = int32(i)
	}

	for to, original := range order {
		from := currentIndexes[original]
		trials[to], trials[from] = trials[from], trials[to]
		displaced := originalIndexes[to]
		originalIndexes[from] = displaced
		currentIndexes[displaced] = from
	}
	return trials[:len(order)]
}
