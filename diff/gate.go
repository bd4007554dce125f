package diff

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// The significance levels. The tests are correlated and discrete, so together they raise a false alarm on under 5% of
// unchanged suites. bench/gate measures that rate.
const (
	scoreAlpha    = 0.03
	collapseAlpha = 0.02
	// sharedAlpha is the false alarm rate that the score tests and the collapse test share.
	sharedAlpha = 0.036
	// singleCollapseAlpha replaces collapseAlpha for a single collapsed case that has history.
	singleCollapseAlpha = 0.03
	stabilityAlpha      = 0.01
	relapseAlpha        = 0.01
)

const (
	// maxCollapseLikelihood admits one case that passed 3 trials and then failed 3, or passed 10 and then failed 1.
	maxCollapseLikelihood = 0.036
	// largeDropFraction is the relative drop above which a score cannot pass, even without significance.
	largeDropFraction = 0.10
)

// ErrNoBaseline is the error of Gate for a nil baseline without Policy.AllowMissingBaseline.
var ErrNoBaseline = errors.New("baseline is missing; set --allow-missing-baseline to check the candidate against only the floors")

// gate is the state of one call of Gate.
type gate struct {
	Comparison
	baseline, candidate side
	patterns            policyPatterns
	// isFirstVersion is set if there is no baseline.
	isFirstVersion bool
	// ignoresModel is set if each side has one model. Keys then omit the model.
	ignoresModel bool

	casePairs  []casePair
	tasks      []*taskCases
	tasksByKey map[scorecard.Key]*taskCases
	scorePairs []*scorePair
	// scoreLevel is the maximum adjusted p-value of a significant drop.
	scoreLevel float64
}

// Gate compares candidate with baseline, which is nil if there is none yet, and returns the verdict. history contains
// earlier runs of the baseline, oldest first. Gate does not modify the scorecards.
// The error is ErrNoBaseline, or a schema.Problems for an invalid policy.
func Gate(baseline, candidate *scorecard.Scorecard, history []*scorecard.Scorecard, policy Policy) (Comparison, error) {
	g, err := newGate(baseline, candidate, policy)
	if err != nil {
		return Comparison{}, err
	}

	g.addImportNotes("baseline", g.baseline)
	g.addImportNotes("candidate", g.candidate)
	g.pairCases()
	g.applyHistory(history)
	g.pairScores()
	breaks := g.analyzeBreaks()
	g.scoreLevel = breaks.computeScoreLevel()
	g.testScores()
	g.classifyCases()
	if err := g.computeTrialRates(); err != nil {
		return Comparison{}, err
	}

	g.checkManifests()
	g.checkCoverage()
	g.checkScores()
	g.checkFloors()
	g.checkCriticalCases()
	g.checkStability()
	g.checkBreaks(breaks)
	g.checkEvidence()
	g.checkUnusedPatterns()
	return g.buildComparison(), nil
}

func newGate(baseline, candidate *scorecard.Scorecard, policy Policy) (g *gate, err error) {
	if err := policy.collectProblems(); err != nil {
		return nil, err
	}
	if baseline == nil && !policy.AllowMissingBaseline {
		return nil, ErrNoBaseline
	}

	g = &gate{Comparison: Comparison{Policy: policy}, patterns: compilePolicyPatterns(policy), isFirstVersion: baseline == nil}
	g.baseline, g.candidate, err = selectSides(cmp.Or(baseline, &scorecard.Scorecard{}), candidate, policy)
	if err != nil {
		return nil, err
	}
	g.ignoresModel = g.baseline.onlyModel != "" && g.candidate.onlyModel != ""
	if g.ignoresModel && !strings.EqualFold(g.baseline.onlyModel, g.candidate.onlyModel) {
		g.BaselineModel, g.CandidateModel = g.baseline.onlyModel, g.candidate.onlyModel
	}
	return g, nil
}

// CompareScorecards compares candidate with baseline by calling Gate with the default policy and no history.
func CompareScorecards(baseline, candidate *scorecard.Scorecard) Comparison {
	comparison, _ := Gate(baseline, candidate, nil, Policy{}) // Only an invalid policy or a nil baseline is an error.
	return comparison
}

// NewErrorComparison returns a NotComparable comparison that reports why the gate could not run.
func NewErrorComparison(cause error) Comparison {
	g := &gate{}
	g.classifyCases()
	g.addReason(NotComparable, "error", fmt.Sprintf("The gate could not run: %.1000q.", cause),
		"Fix the error, and run the gate again.")
	return g.buildComparison()
}

func (g *gate) addReason(verdict Verdict, rule, message, next string) {
	g.Reasons = append(g.Reasons, Reason{Verdict: verdict, Rule: rule, Message: message, Next: next})
}

func (g *gate) addNote(format string, args ...any) {
	g.Notes = append(g.Notes, fmt.Sprintf(format, args...))
}

func (g *gate) buildComparison() Comparison {
	if !slices.ContainsFunc(g.Reasons, func(r Reason) bool { return r.Verdict != Pass }) {
		g.Reasons = slices.Insert(g.Reasons, 0, Reason{Verdict: Pass, Rule: "pass", Message: g.describePass()})
	}
	slices.SortStableFunc(g.Reasons, compareSeverity)
	g.Verdict = g.Reasons[0].Verdict

	g.Scores = make([]ScoreChange, len(g.scorePairs))
	for i, s := range g.scorePairs {
		g.Scores[i] = s.ScoreChange
	}
	g.AddedScores = schema.EnsureNonNil(g.AddedScores)
	g.MissingScores = schema.EnsureNonNil(g.MissingScores)
	return g.Comparison
}
