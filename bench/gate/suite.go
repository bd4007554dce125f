package main

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// suiteProfile is a distribution of per-case pass rates. The cases that are neither flaky nor failing always pass.
type suiteProfile struct {
	name string
	// The pass rate of a flaky case is uniform between minFlakyRate and maxFlakyRate.
	flakyFraction, minFlakyRate, maxFlakyRate float64
	failingFraction                           float64
}

var (
	typicalProfile = suiteProfile{"typical", 0.2, 0.2, 0.95, 0.2}
	// worstCaseProfiles are the most likely to cause false alarms.
	worstCaseProfiles = []suiteProfile{
		{"coin flips", 0.2, 0.5, 0.5, 0.2},
		{"rare flakes", 0.1, 0.95, 1, 0},
		{"few flaky", 0.02, 0, 1, 0.1},
		{"half flaky", 0.5, 0, 1, 0.1},
	}
)

// samplePassRates returns each case's probability of passing. That of the last case is always 1.
func (p suiteProfile) samplePassRates(random *rand.Rand, caseCount int) []float64 {
	rates := make([]float64, caseCount)
	for i := range rates {
		switch quantile := float64(i) / float64(caseCount); {
		case quantile < p.flakyFraction:
			rates[i] = p.minFlakyRate + (p.maxFlakyRate-p.minFlakyRate)*random.Float64()
		case quantile >= p.flakyFraction+p.failingFraction:
			rates[i] = 1
		}
	}
	return rates
}

// change is the candidate's effect on the pass rates.
type change struct {
	name  string
	apply func(rates []float64)
}

var (
	noChange    = change{"none", func([]float64) {}}
	singleBreak = change{"one steady case dies", func(rates []float64) { rates[len(rates)-1] = 0 }}
	uniformDrop = change{"every rate × 0.93", func(rates []float64) {
		for i := range rates {
			rates[i] *= 0.93
		}
	}}
)

// run is one evaluation of a suite. sampleVerdicts overwrites it in place, to avoid allocations.
type run struct {
	card       scorecard.Scorecard
	passCounts []int
	trialCount int
}

// newRun returns a run that is dated day days after a fixed date.
func newRun(caseCount, trialCount, day int) *run {
	r := &run{passCounts: make([]int, caseCount), trialCount: trialCount}
	r.card.GeneratedAt = schema.NewDay(time.Date(2026, 1, 1+day, 0, 0, 0, 0, time.UTC))
	for i := range caseCount {
		id := strconv.Itoa(i)
		for trial := range trialCount {
			r.card.Cases = append(r.card.Cases, scorecard.Case{Model: "m", Task: "t", ID: id, Trial: trial})
		}
	}
	return r
}

func (r *run) sampleVerdicts(random *rand.Rand, passRates []float64) {
	clear(r.passCounts)
	for i := range r.card.Cases {
		caseIndex := i / r.trialCount
		r.card.Cases[i].Verdict = scorecard.Fail
		if random.Float64() < passRates[caseIndex] {
			r.card.Cases[i].Verdict = scorecard.Pass
			r.passCounts[caseIndex]++
		}
	}
}
