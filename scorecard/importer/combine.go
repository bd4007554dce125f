package importer

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/evalloop/evalloop/scorecard"
)

// CombineScorecards returns the results of both scorecards, with the source of first. Unlike scorecard.Merge, it
// rejects a result of second that would replace a different one in first: those are two runs, which should be compared.
func CombineScorecards(first, second *scorecard.Scorecard) (*scorecard.Scorecard, error) {
	firstValues := make(map[scorecard.Key]float64, len(first.Scores))
	for _, score := range first.Scores {
		firstValues[score.Key()] = score.Value
	}
	for _, score := range second.Scores {
		if value, seen := firstValues[score.Key()]; seen && value != score.Value {
			return nil, newConflictError(score.Model, score.Task)
		}
	}

	firstGroups := groupByModelAndTask(first.Cases)
	isSameTrial := func(i, j int) bool { return reflect.DeepEqual(&first.Cases[i], &second.Cases[j]) }
	for key, secondGroup := range groupByModelAndTask(second.Cases) {
		if firstGroup, seen := firstGroups[key]; seen && !slices.EqualFunc(firstGroup, secondGroup, isSameTrial) {
			return nil, newConflictError(key.Model, key.Task)
		}
	}

	combined, err := scorecard.Merge(first, second)
	if err != nil {
		return nil, err
	}
	combined.Source = first.Source
	return combined, nil
}

func newConflictError(model, task string) error {
	return fmt.Errorf("an earlier file has different results for model %.80q on task %.80q; import each run separately",
		model, task)
}

func groupByModelAndTask(trials []scorecard.Case) map[scorecard.CaseKey][]int {
	groups := map[scorecard.CaseKey][]int{}
	for i := range trials {
		key := trials[i].Key()
		key.ID = ""
		groups[key] = append(groups[key], i)
	}
	return groups
}
