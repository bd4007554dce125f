package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/evalloop/evalloop/stats"
)

// trafficGenerator produces a seeded history of 40 models at 100 attempts per second, ending at about the current
// time. Times and measurements are random, so that they do not compress better than real data.
type trafficGenerator struct {
	events int
	full   bool
	random *rand.Rand
	at     time.Time
	models []string
}

const (
	meanEventInterval = 10 * time.Millisecond
	// jitter puts events out of order, as the batches of several routers are.
	jitter = 100 * time.Millisecond
)

func newTrafficGenerator(eventCount int, hasAllFields bool) *trafficGenerator {
	start := time.Now().Add(-time.Duration(eventCount) * meanEventInterval)
	t := &trafficGenerator{events: eventCount, full: hasAllFields, random: rand.New(rand.NewPCG(1, 2)), at: start}
	for i := range 40 {
		t.models = append(t.models, fmt.Sprintf("vendor-%d/model-%d-instruct", i%7, i))
	}
	return t
}

func (t *trafficGenerator) generateAttempt() stats.Attempt {
	t.at = t.at.Add(meanEventInterval)
	model := t.random.IntN(len(t.models))
	a := stats.Attempt{
		At:       t.at.Add(-time.Duration(t.random.Int64N(int64(jitter)))),
		Provider: [...]string{"openrouter", "anthropic", "local"}[model%3],
		Model:    t.models[model],
		Phase:    [...]stats.Phase{stats.PhaseFree, stats.PhasePaid}[model%2],
		Outcome:  stats.OK,
		Status:   200,
		Ms:       200 + int(t.random.ExpFloat64()*1500),
	}
	if t.random.IntN(10) == 0 {
		a.Outcome, a.Status = stats.Failed, 429
	}
	if !t.full {
		return a
	}
	a.Router = "lodestone"
	a.Profile = [...]string{"fast", "strong", "reliable"}[t.random.IntN(3)]
	a.Position = 1 + t.random.IntN(2)
	if a.Outcome != stats.OK {
		a.Kind = "rate_limit"
		return a
	}
	a.Final = true
	a.FirstTokenMs = 1 + t.random.IntN(a.Ms)
	a.PromptTokens, a.CompletionTokens = 20+t.random.IntN(8000), 1+t.random.IntN(2000)
	a.CostUSD = float64(3*a.PromptTokens+15*a.CompletionTokens) / 1e6
	return a
}
