package diff

import (
	"math"
	"strings"

	"github.com/evalloop/evalloop/scorecard"
)

// taskCases are the cases of one model and task.
type taskCases struct {
	pairs          []*casePair
	series         []*series
	seriesByMetric map[string]*series
	// isGated is set if the policy gates any score of the task.
	isGated bool
	// passRate is the score that is the mean of the task's verdicts, or nil.
	passRate *scorePair
}

func (t *taskCases) isPassRateGated() bool { return t.passRate != nil && t.passRate.isGated }

// series is one metric over the cases of a task.
type series struct {
	metric string
	// all averages every case of each side. paired averages only the compared cases.
	all, paired sideMeans
	// differences has candidate minus baseline for each compared case.
	differences []float64
	// isContinuous is set if any paired value is not the 0 or 1 of a single trial.
	isContinuous bool
	// baselineOnly are the compared cases that have the metric only in the baseline.
	baselineOnly []*casePair
	// score is the primary score that is the mean of this series, or nil.
	score *scorePair

	// pendingPair is the case whose baseline value, pendingValue, addCase has read.
	pendingPair  *casePair
	pendingValue scorecard.CaseMean
}

type sideMeans struct{ baseline, candidate runningMean }

type runningMean struct {
	sum   float64
	count int
}

func (m *runningMean) addValue(value float64) {
	m.sum += value
	m.count++
}

func (m runningMean) computeMean() float64 { return m.sum / float64(m.count) }

func (t *taskCases) findOrAddSeries(metric string) *series {
	key := strings.ToLower(metric)
	s := t.seriesByMetric[key]
	if s == nil {
		s = &series{metric: key}
		t.seriesByMetric[key] = s
		t.series = append(t.series, s)
	}
	return s
}

func (t *taskCases) addCase(p *casePair) {
	p.task = t
	t.pairs = append(t.pairs, p)

	if p.baseline != nil {
		for _, mean := range p.baseline.means {
			s := t.findOrAddSeries(mean.Metric)
			s.all.baseline.addValue(mean.Value())
			if p.isCompared() {
				s.pendingPair, s.pendingValue = p, mean
				s.baselineOnly = append(s.baselineOnly, p)
			}
		}
	}
	if p.candidate != nil {
		for _, mean := range p.candidate.means {
			s := t.findOrAddSeries(mean.Metric)
			s.all.candidate.addValue(mean.Value())
			if s.pendingPair == p {
				s.baselineOnly = s.baselineOnly[:len(s.baselineOnly)-1]
				s.addPairedValues(s.pendingValue, mean)
			}
		}
	}
}

func (s *series) addPairedValues(baseline, candidate scorecard.CaseMean) {
	s.paired.baseline.addValue(baseline.Value())
	s.paired.candidate.addValue(candidate.Value())
	s.isContinuous = s.isContinuous || !isSingleBinaryTrial(baseline) || !isSingleBinaryTrial(candidate)
	s.differences = append(s.differences, computeDelta(baseline.Value(), candidate.Value()))
}

func isSingleBinaryTrial(mean scorecard.CaseMean) bool {
	return mean.Trials <= 1 && (mean.Sum == 0 || mean.Sum == 1)
}

// computeDelta returns after minus before, clamped to a finite value for JSON. It returns 0 for a rounding error,
// because the mean of the same values in another order differs in its last digits.
func computeDelta(before, after float64) float64 {
	const relativeEpsilon = 1e-12
	if math.Abs(after-before) <= relativeEpsilon*math.Abs(before) {
		return 0
	}
	return clampToFinite(after - before)
}

// clampToFinite maps NaN to 0, and an infinity to the largest float64 of the same sign.
func clampToFinite(value float64) float64 {
	if math.IsNaN(value) {
		return 0
	}
	return max(-math.MaxFloat64, min(value, math.MaxFloat64))
}
