package scorecard

import (
	"strings"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard/internal/intern"
)

// Verdict is the outcome of one trial. It is empty for a trial that has only scores.
type Verdict string

// An Unmeasured trial, such as one whose provider was unavailable, never counts as a failure.
const (
	Pass       Verdict = "pass"
	Fail       Verdict = "fail"
	Unmeasured Verdict = "unmeasured"
)

// PassRate is the metric that is computed from verdicts. Its range is 0 to 1.
const PassRate = "pass_rate"

// Case is one trial of one case.
type Case struct {
	Model   string     `json:"model"`
	Task    string     `json:"task"`
	ID      string     `json:"id"`
	Trial   int        `json:"trial"`
	Verdict Verdict    `json:"verdict,omitempty"`
	Scores  CaseScores `json:"scores,omitempty"`
	// Digest identifies the case's input and expected output.
	Digest string       `json:"digest,omitempty"`
	Extra  schema.Extra `json:"-"`
}

// CaseScores is encoded as a JSON object of numbers. It is a slice because a run has hundreds of thousands of
// trials, and a map would use ten times the memory.
type CaseScores []CaseScore

// CaseScore is one named score of a trial.
type CaseScore struct {
	Metric string
	Value  float64
}

// MarshalJSON encodes the trial, including unknown fields.
func (c Case) MarshalJSON() ([]byte, error) {
	type fields Case
	return schema.MarshalWithExtra(fields(c), c.Extra)
}

// MarshalJSON encodes the scores as an object with sorted keys.
func (scores CaseScores) MarshalJSON() ([]byte, error) {
	object := make(map[string]float64, len(scores))
	for _, score := range scores {
		object[score.Metric] = score.Value
	}
	return schema.Marshal(object)
}

// CaseKey identifies a case across trials and across scorecards.
type CaseKey struct {
	Model, Task, ID string
}

// Key returns the case's key. Only its ID is case-sensitive.
func (c Case) Key() CaseKey {
	return CaseKey{strings.ToLower(c.Model), strings.ToLower(c.Task), c.ID}
}

// GroupByCase returns, for each case in order of first appearance, the indexes of its trials.
func GroupByCase(trials []Case) [][]int {
	trialGroups, groupSizes := assignGroups(trials)

	// All groups share one backing array.
	backing := make([]int, len(trials))
	groups := make([][]int, len(groupSizes))
	for group, size := range groupSizes {
		groups[group] = backing[:0:size]
		backing = backing[size:]
	}
	for i, group := range trialGroups {
		groups[group] = append(groups[group], i)
	}
	return groups
}

// assignGroups returns the group index of each trial, and the number of trials in each group.
func assignGroups(trials []Case) (trialGroups, groupSizes []int32) {
	type taskCases struct {
		ids intern.Interner[string]
		// groups[i] is the group index of the id at index i.
		groups []int32
	}
	var task *taskCases
	tasks := map[CaseKey]*taskCases{}
	trialGroups = make([]int32, len(trials))

	for i := range trials {
		trial := &trials[i]
		if i == 0 || trial.Task != trials[i-1].Task || trial.Model != trials[i-1].Model {
			key := Case{Model: trial.Model, Task: trial.Task}.Key()
			task = tasks[key]
			if task == nil {
				task = &taskCases{}
				tasks[key] = task
			}
		}

		idIndex, seen := task.ids.Find(trial.ID)
		if !seen {
			idIndex = task.ids.Add(trial.ID)
			task.groups = intern.AppendDoubling(task.groups, int32(len(groupSizes)))
			groupSizes = intern.AppendDoubling(groupSizes, 0)
		}
		trialGroups[i] = task.groups[idIndex]
		groupSizes[trialGroups[i]]++
	}
	return trialGroups, groupSizes
}

// ForEachMeasurement calls visit for the trial's verdict, as a PassRate of 0 or 1, and then for each named score.
// An unmeasured trial has no measurements.
func (c Case) ForEachMeasurement(visit func(metric string, value float64)) {
	switch c.Verdict {
	case Unmeasured:
		return
	case Pass:
		visit(PassRate, 1)
	case Fail:
		visit(PassRate, 0)
	}
	for _, score := range c.Scores {
		if !strings.EqualFold(score.Metric, PassRate) || c.Verdict == "" {
			visit(score.Metric, score.Value)
		}
	}
}
