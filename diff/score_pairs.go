package diff

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/scorecard"
)

// verdictSlice is the slice of the score that is derived from verdicts if a document's pass_rate is not their mean.
const verdictSlice = "cases"

// passAtKPattern matches the metric names under which other tools summarize verdicts.
var passAtKPattern = regexp.MustCompile(`(?i)^pass(@|\^|_at_)\d+$`)

// scorePair is a ScoreChange with the data that the gate needs to evaluate it.
type scorePair struct {
	ScoreChange
	pair[scorecard.Score]
	// task is nil if neither side has cases for the score's task.
	task *taskCases
	// series has the score's per-case values, or is nil. The score is scale times their mean, unless isCorpusLevel.
	series        *series
	scale         float64
	isCorpusLevel bool
	isGated       bool
	// tolerance is the strictest entry of Policy.Tolerances that matches the score, or nil.
	tolerance *Amount
	// stderr and singleCaseDrop, which is 0 if unknown, determine MinDetectableDrop.
	stderr, singleCaseDrop float64
}

func (g *gate) buildScoreKey(score scorecard.Score) scorecard.Key {
	if g.ignoresModel {
		score.Model = ""
	}
	return score.Key()
}

func newKey(score *scorecard.Score) Key {
	return Key{score.Model, score.Task, score.Metric, score.Language, score.Slice}
}

func newUnpairedScore(score *scorecard.Score) UnpairedScore {
	return UnpairedScore{Key: newKey(score), Value: score.Value, N: score.N}
}

func (g *gate) isMetricSelected(task, metric string) bool {
	return len(g.Policy.Metrics) == 0 || g.patterns.metrics.matchName(task, metric)
}

// pairScores sets scorePairs, AddedScores and MissingScores.
func (g *gate) pairScores() {
	for _, scores := range joinByKey(g.baseline.scores, g.candidate.scores, g.buildScoreKey) {
		score := cmp.Or(scores.candidate, scores.baseline)
		task := g.tasksByKey[g.buildTaskKey(score.Model, score.Task)]
		isSelected := g.isMetricSelected(score.Task, score.Metric)
		if task != nil && isSelected {
			task.isGated = true
		}
		// Mark the patterns as used: one that matches a score of only one side is not misspelled.
		g.patterns.tolerances.matchName(score.Task, score.Metric)
		g.patterns.proportions.matchName(score.Task, score.Metric)

		switch {
		case scores.baseline == nil:
			g.AddedScores = append(g.AddedScores, newUnpairedScore(score))
		case scores.candidate == nil, scores.candidate.N == 0 && scores.baseline.N > 0:
			g.MissingScores = append(g.MissingScores, newUnpairedScore(scores.baseline))
		default:
			g.addScorePair(scores, task)
		}
	}

	for _, task := range g.tasks {
		g.assignPassRate(task)
	}
	g.markDuplicateScores()
	for _, s := range g.scorePairs {
		if s.isGated && s.series != nil {
			for _, p := range s.series.baselineOnly {
				p.hasLostResult = true
			}
		}
	}
}

// assignPassRate sets task.passRate if the task has paired verdicts. It adds a score if none is their mean.
func (g *gate) assignPassRate(task *taskCases) {
	verdicts := task.seriesByMetric[scorecard.PassRate]
	if verdicts == nil || verdicts.paired.baseline.count == 0 {
		return
	}

	if verdicts.score == nil {
		trial := task.pairs[0].getFirstTrial()
		newScore := func(mean runningMean) *scorecard.Score {
			return &scorecard.Score{
				Model:          cmp.Or(g.candidate.onlyModel, trial.Model),
				Task:           trial.Task,
				Metric:         scorecard.PassRate,
				Slice:          verdictSlice,
				Value:          mean.computeMean(),
				N:              mean.count,
				HigherIsBetter: true,
			}
		}
		g.addScorePair(pair[scorecard.Score]{newScore(verdicts.all.baseline), newScore(verdicts.all.candidate)}, task)
	}
	task.passRate = verdicts.score
}

func (g *gate) addScorePair(scores pair[scorecard.Score], task *taskCases) {
	before, after := scores.baseline, scores.candidate
	s := &scorePair{
		ScoreChange: ScoreChange{
			Key:            newKey(after),
			HigherIsBetter: before.HigherIsBetter,
			Baseline:       before.Value,
			Candidate:      after.Value,
			BaselineN:      before.N,
			CandidateN:     after.N,
		},
		pair:    scores,
		task:    task,
		isGated: g.isMetricSelected(after.Task, after.Metric),
	}
	for _, pattern := range g.patterns.tolerances.findMatches(s.Task, s.Metric) {
		s.applyMinTolerance(new(g.Policy.Tolerances[pattern]))
	}

	if task != nil {
		s.findSeries()
		summarizesVerdicts := task.seriesByMetric[scorecard.PassRate] != nil && passAtKPattern.MatchString(s.Metric)
		if summarizesVerdicts && s.series == nil && len(g.Policy.Metrics) == 0 {
			s.isGated = false
		}
	}
	s.restrictToComparedCases()
	s.Delta = computeDelta(s.Baseline, s.Candidate)
	s.Change = s.classifyChange()
	g.scorePairs = append(g.scorePairs, s)
}

// restrictToComparedCases recomputes both values if some of the score's cases are not compared.
func (s *scorePair) restrictToComparedCases() {
	if s.series == nil || s.series.paired == s.series.all || s.isCorpusLevel {
		return
	}
	paired := s.series.paired
	s.Baseline = clampToFinite(s.scale * paired.baseline.computeMean())
	s.Candidate = clampToFinite(s.scale * paired.candidate.computeMean())
	s.BaselineN = paired.baseline.count
	s.CandidateN = paired.candidate.count
}

func (s *scorePair) classifyChange() Change {
	switch {
	case s.baseline.HigherIsBetter != s.candidate.HigherIsBetter:
		return Incomparable
	case s.Delta == 0:
		return Same
	case (s.Delta > 0) == s.HigherIsBetter:
		return Better
	}
	return Worse
}

// applyMinTolerance keeps the smaller of s.tolerance and tolerance, either of which may be nil.
func (s *scorePair) applyMinTolerance(tolerance *Amount) {
	if tolerance != nil && (s.tolerance == nil || tolerance.toFraction() < s.tolerance.toFraction()) {
		s.tolerance = tolerance
	}
}

// findSeries finds the score's per-case values by value, because names are unreliable: a tool may call a mean
// "accuracy" and its per-case values something else, and the score of a slice covers only some cases.
func (s *scorePair) findSeries() {
	// A mean with the series' own name may be rounded. With another name it must be exact, and have the same count.
	const roundedEpsilon, exactEpsilon, maxSearchedSeries = 0.00501, 1e-9, 100
	task := s.task
	sameName := task.seriesByMetric[strings.ToLower(s.Metric)]
	coversTask := sameName != nil && s.Language == "" && s.Slice == ""
	if sameName != nil && (coversTask || s.hasSameCounts(sameName)) && s.tryAttachSeries(sameName, roundedEpsilon) {
		return
	}

	preferred := []*series{task.seriesByMetric[strings.ToLower(s.Slice)], task.seriesByMetric[scorecard.PassRate]}
	for _, other := range append(preferred, task.series[:min(len(task.series), maxSearchedSeries)]...) {
		if other != nil && s.hasSameCounts(other) && s.tryAttachSeries(other, exactEpsilon) {
			return
		}
	}

	// A corpus-level score, such as WER, is not the mean of its cases, but they can still test its change.
	if coversTask && s.hasSameCounts(sameName) && sameName.paired == sameName.all && sameName.metric != scorecard.PassRate {
		s.series = sameName
		s.scale = cmp.Or(clampToFinite(math.Abs(s.baseline.Value/sameName.all.baseline.computeMean())), 1)
		s.isCorpusLevel = true
	}
}

func (s *scorePair) hasSameCounts(values *series) bool {
	return values.all.baseline.count == s.baseline.N && values.all.candidate.count == s.candidate.N
}

// tryAttachSeries sets s.series if both sides' scores are the means of values, as fractions or as percentages.
func (s *scorePair) tryAttachSeries(values *series, epsilon float64) bool {
	if values.paired.baseline.count == 0 || values.metric == scorecard.PassRate && !s.HigherIsBetter {
		return false
	}

	for _, scale := range []float64{1, 100} {
		isMean := func(value float64, mean runningMean) bool {
			return math.Abs(value-scale*mean.computeMean()) <= epsilon*max(scale, math.Abs(value))
		}
		if !isMean(s.baseline.Value, values.all.baseline) || !isMean(s.candidate.Value, values.all.candidate) {
			continue
		}
		s.series, s.scale = values, scale
		// The primary score is the first one with the series' own name, or else the first one.
		if values.score == nil ||
			strings.EqualFold(s.Metric, values.metric) && !strings.EqualFold(values.score.Metric, values.metric) {
			values.score = s
		}
		return true
	}
	return false
}

// markDuplicateScores gates only one of the scores that have the same per-case values, so that duplicates do not
// inflate Holm's correction.
func (g *gate) markDuplicateScores() {
	for _, s := range g.scorePairs {
		if s.series == nil || s.isCorpusLevel || s.Change == Incomparable {
			continue
		}

		primary := s.series.score
		if passRate := s.task.passRate; passRate != nil && s.HigherIsBetter &&
			passRate.series.paired == s.series.paired && slices.Equal(passRate.series.differences, s.series.differences) {
			primary = passRate
		}
		if primary != s && primary.HigherIsBetter == s.HigherIsBetter {
			primary.isGated = primary.isGated || s.isGated
			primary.applyMinTolerance(s.tolerance)
			s.DuplicateOf = primary.Metric
			s.isGated = false
		}
	}
}

// computeDrop returns the change in the worse direction. It is negative for an improvement.
func (s *scorePair) computeDrop() float64 {
	if s.HigherIsBetter {
		return -s.Delta
	}
	return s.Delta
}

func (s *scorePair) computeRelativeDrop() float64 {
	return clampToFinite(s.computeDrop() / math.Abs(s.Baseline))
}

// hasDropAbove reports whether the score worsened by more than fraction of its baseline.
func (s *scorePair) hasDropAbove(fraction float64) bool {
	return s.Change == Worse && computeDelta(fraction*math.Abs(s.Baseline), s.computeDrop()) > 0
}

// hasGainAbove reports whether the score improved by more than fraction of its baseline.
func (s *scorePair) hasGainAbove(fraction float64) bool {
	return s.Change == Better && computeDelta(fraction*math.Abs(s.Baseline), -s.computeDrop()) > 0
}

// isWithinTolerance reports whether the score has an entry in Policy.Tolerances that covers its drop.
func (s *scorePair) isWithinTolerance() bool {
	return s.tolerance != nil && !s.hasDropAbove(s.tolerance.toFraction())
}
