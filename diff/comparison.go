// Package diff compares two scorecards or two lists of candidates, computes the gate's verdict, and writes the result
// as a report. docs/design/gate-statistics.md describes the statistical tests.
package diff

import "github.com/evalloop/evalloop/diff/significance"

// Comparison is the difference between a candidate scorecard and a baseline, with the gate's verdict.
// Its lists of scores and cases are never nil, and are in document order.
type Comparison struct {
	Verdict Verdict `json:"verdict"`
	// Reasons are the findings, most severe first. A passing comparison also has at least one.
	Reasons []Reason `json:"reasons"`
	// Notes state what was omitted or assumed.
	Notes []string `json:"notes,omitempty"`
	// Baseline and Candidate label the sides in reports. The caller may set them to refs or paths.
	Baseline  string `json:"baseline,omitempty"`
	Candidate string `json:"candidate,omitempty"`
	// BaselineModel and CandidateModel are set if each side has one model and their names differ. Those two models
	// are then compared with each other, and scores and cases carry the candidate's name.
	BaselineModel  string `json:"baselineModel,omitempty"`
	CandidateModel string `json:"candidateModel,omitempty"`
	Policy         Policy `json:"policy,omitzero"`
	// History is the number of earlier runs that were used.
	History int `json:"history,omitempty"`
	// TrialsToDecide is set if cases broke that flakiness may explain. It is the number of trials per side at which
	// one case that really is broken gives the verdict Regressed.
	TrialsToDecide int `json:"trialsToDecide,omitempty"`
	// Scores contains every score that both sides have, including unchanged ones.
	Scores        []ScoreChange   `json:"scores"`
	AddedScores   []UnpairedScore `json:"addedScores"`
	MissingScores []UnpairedScore `json:"missingScores"`
	Trials        []TrialRates    `json:"trials,omitempty"`
	Cases         CaseChanges     `json:"cases"`
}

// Key identifies a score. Unlike scorecard.Key, it preserves letter case.
type Key struct {
	Model    string `json:"model"`
	Task     string `json:"task"`
	Metric   string `json:"metric"`
	Language string `json:"language,omitempty"`
	Slice    string `json:"slice,omitempty"`
}

// Change classifies a score's delta by its metric's direction. It does not imply significance.
type Change string

// A score is Incomparable if the sides have different directions for its metric.
const (
	Better       Change = "better"
	Worse        Change = "worse"
	Same         Change = "same"
	Incomparable Change = "incomparable"
)

// Test is the most powerful statistical test that a score's data allows.
type Test string

// A score that has only a value and n is Untested.
const (
	McNemar  Test = "mcnemar"
	SignFlip Test = "sign-flip"
	Fisher   Test = "fisher"
	ZTest    Test = "z"
	Untested Test = "untested"
)

// ScoreChange is one score on both sides. If the score has cases, it covers only those that both sides measured.
type ScoreChange struct {
	Key
	// HigherIsBetter is the baseline's direction.
	HigherIsBetter bool    `json:"higherIsBetter"`
	Baseline       float64 `json:"baseline"`
	Candidate      float64 `json:"candidate"`
	// Delta is Candidate minus Baseline, regardless of direction.
	Delta      float64 `json:"delta"`
	Change     Change  `json:"change"`
	BaselineN  int     `json:"baselineN"`
	CandidateN int     `json:"candidateN"`

	Test Test `json:"test"`
	// P is the one-sided p-value for a drop. AdjustedP has Holm's correction over the gated scores.
	P         *float64 `json:"p"`
	AdjustedP *float64 `json:"adjustedP,omitempty"`
	// Interval is the 95% confidence interval of Delta.
	Interval *significance.Interval `json:"interval"`
	// MinDetectableDrop approximates the smallest drop that the gate would have detected. It is 0 if there is none.
	MinDetectableDrop float64 `json:"detectable,omitempty"`
	// DuplicateOf names a metric with the same per-case values, which is gated instead of this one.
	DuplicateOf string `json:"repeats,omitempty"`
	// Verdict is empty for a score that is not gated.
	Verdict Verdict `json:"verdict,omitempty"`
}

// UnpairedScore is a score that only one side has.
type UnpairedScore struct {
	Key
	Value float64 `json:"value"`
	N     int     `json:"n"`
}

// TrialRates are a task's pass@k and pass^k, over the cases that have at least K trials on both sides.
type TrialRates struct {
	Model     string    `json:"model"`
	Task      string    `json:"task"`
	K         int       `json:"k"`
	Cases     int       `json:"cases"`
	Baseline  PassRates `json:"baseline"`
	Candidate PassRates `json:"candidate"`
}

// PassRates are the probabilities that any of k trials passes, and that all of them pass.
type PassRates struct {
	Any float64 `json:"passAtK"`
	All float64 `json:"passAllK"`
}

// CaseChanges lists the cases whose results are not identical and stable. A case is in at most one list.
type CaseChanges struct {
	// Compared is the number of cases that both sides measured.
	Compared int `json:"compared"`
	// Broke went from always passing to always failing. Fixed is the reverse.
	Broke []CaseChange `json:"broke"`
	Fixed []CaseChange `json:"fixed"`
	// Flaky both passed and failed within one side, or alternated in the history.
	Flaky []CaseChange `json:"flaky"`
	// Missing was measured only in the baseline, or lost its verdicts or a gated score, so that an outage is never
	// reported as no change. Added was measured only in the candidate.
	Missing []CaseChange `json:"missing"`
	Added   []CaseChange `json:"added"`
	// Changed has a different digest on each side, and is excluded from every score.
	Changed []CaseChange `json:"changed"`
}

// CaseChange is one case on both sides.
type CaseChange struct {
	Model     string        `json:"model"`
	Task      string        `json:"task"`
	ID        string        `json:"id"`
	Baseline  VerdictCounts `json:"baseline"`
	Candidate VerdictCounts `json:"candidate"`
	// History sums the verdicts of the earlier runs.
	History VerdictCounts `json:"history,omitzero"`
}

// VerdictCounts counts the verdicts of one case. It excludes unmeasured trials.
type VerdictCounts struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
}

func (v VerdictCounts) countTrials() int { return v.Passed + v.Failed }

func (v VerdictCounts) computePassRate() float64 {
	return float64(v.Passed) / float64(v.countTrials())
}

func (v VerdictCounts) isFlaky() bool { return v.Passed > 0 && v.Failed > 0 }

func (v VerdictCounts) hasOnlyPasses() bool { return v.Passed > 0 && v.Failed == 0 }

func (v VerdictCounts) hasOnlyFailures() bool { return v.Failed > 0 && v.Passed == 0 }

func (v VerdictCounts) addCounts(other VerdictCounts) VerdictCounts {
	return VerdictCounts{Passed: v.Passed + other.Passed, Failed: v.Failed + other.Failed}
}

func (v VerdictCounts) toProportion() significance.Proportion {
	return significance.Proportion{Count: v.Passed, N: v.countTrials()}
}
