package main

import (
	"math/rand/v2"
	"slices"
	"time"
)

// The start of a fault, and its end in a scenario that recovers, as fractions of the trial's duration.
const (
	faultStartFraction = 0.25
	faultEndFraction   = 0.6
)

type scenario struct {
	name           string
	generateModels func(*rand.Rand) []modelBehaviour
	// applyFault, if set, modifies the first model.
	applyFault func(*modelBehaviour)
	recovers   bool
	// measuresTailLatency applies the p95 target.
	measuresTailLatency bool
	// measuresFlapping applies the target for leader changes per hour.
	measuresFlapping bool
	// measuresHedging also runs Evalloop with hedging, and applies the hedging targets.
	measuresHedging bool
}

// The seed of a trial depends on its scenario's index, so add new scenarios at the end.
var scenarios = []scenario{
	{name: "steady", generateModels: generateHealthyModels},
	{name: "turns slow", generateModels: generateHealthyModels, applyFault: quadrupleLatency, measuresTailLatency: true},
	{name: "hangs 30%", generateModels: generateHealthyModels, applyFault: hangIntermittently, measuresTailLatency: true},
	{name: "dies, recovers", generateModels: generateHealthyModels, applyFault: failAllRequests, recovers: true},
	{name: "rate-limited", generateModels: generateHealthyModels, applyFault: applyRateLimit},
	{name: "two equal", generateModels: generateTwoEqualLeaders, measuresFlapping: true},
	{name: "free models", generateModels: generateFreeModels},
	{name: "heavy tail", generateModels: generateHeavyTailedModels, measuresHedging: true},
	{name: "hangs 100%, recovers", generateModels: generateHealthyModels, applyFault: hangAllRequests, recovers: true},
	{name: "slow, recovers", generateModels: generateHealthyModels, applyFault: quadrupleLatency, recovers: true},
	{name: "hangs 30%, recovers", generateModels: generateHealthyModels, applyFault: hangIntermittently, recovers: true},
	// The remaining scenarios are held out: no constant was tuned on them.
	{name: "half empty, recovers", generateModels: generateHealthyModels, applyFault: returnHalfEmpty, recovers: true},
	{name: "twice as slow", generateModels: generateHealthyModels, applyFault: doubleLatency},
	{name: "best is last", generateModels: generateReversedModels},
}

func doubleLatency(model *modelBehaviour) {
	model.medianSeconds *= 2
}

func quadrupleLatency(model *modelBehaviour) {
	model.medianSeconds *= 4
}

func hangIntermittently(model *modelBehaviour) {
	model.hangRate = 0.3
}

func hangAllRequests(model *modelBehaviour) {
	model.hangRate = 1
}

func failAllRequests(model *modelBehaviour) {
	model.errorRate = 1
	model.emptyRate = 0
}

func returnHalfEmpty(model *modelBehaviour) {
	model.emptyRate = 0.5
}

func applyRateLimit(model *modelBehaviour) {
	model.rateLimitFraction = 0.6
}

func sampleUniform(random *rand.Rand, low, high float64) float64 {
	return low + (high-low)*random.Float64()
}

// generateHealthyModels returns four healthy models. The first is the fastest, and the others are shuffled.
func generateHealthyModels(random *rand.Rand) []modelBehaviour {
	fastest := sampleUniform(random, 0.7, 1.1)
	models := []modelBehaviour{
		{medianSeconds: fastest},
		{medianSeconds: fastest * sampleUniform(random, 1.25, 1.5)},
		{medianSeconds: fastest * sampleUniform(random, 1.5, 2)},
		{medianSeconds: fastest * sampleUniform(random, 2, 3)},
	}
	random.Shuffle(3, func(i, j int) { models[i+1], models[j+1] = models[j+1], models[i+1] })
	for i := range models {
		models[i].sigma = sampleUniform(random, 0.3, 0.5)
		models[i].emptyRate = sampleUniform(random, 0, 0.02)
	}
	return models
}

func generateReversedModels(random *rand.Rand) []modelBehaviour {
	models := generateHealthyModels(random)
	slices.Reverse(models)
	return models
}

func generateTwoEqualLeaders(random *rand.Rand) []modelBehaviour {
	models := generateHealthyModels(random)
	models[0].stallRate = 0.005
	models[1] = models[0]
	return models
}

func generateHeavyTailedModels(random *rand.Rand) []modelBehaviour {
	models := generateHealthyModels(random)
	for i := range models {
		models[i].stallRate = 0.04
	}
	return models
}

// generateFreeModels returns eight models that match daily probes of OpenRouter's free models: some have a high error rate,
// some return reasoning but no content, and the healthy models vary widely in latency.
func generateFreeModels(random *rand.Rand) []modelBehaviour {
	models := []modelBehaviour{
		{medianSeconds: 1, sigma: 0.3, errorRate: 0.9},
		{medianSeconds: 1.3, sigma: 0.3, errorRate: 0.9},
		{medianSeconds: 1.8, sigma: 0.8, emptyRate: 0.95},
		{medianSeconds: 3.5, sigma: 0.3, emptyRate: 0.65},
		{medianSeconds: 3.3, sigma: 0.5, hangRate: 0.08},
		{medianSeconds: 0.9, sigma: 1.1},
		{medianSeconds: 1.3, sigma: 0.2, emptyRate: 0.02},
		{medianSeconds: 0.85, sigma: 0.3, emptyRate: 0.02},
	}
	random.Shuffle(len(models), func(i, j int) { models[i], models[j] = models[j], models[i] })
	return models
}

// load is a total request rate, distributed randomly over the routers.
type load struct {
	requestsPerSecond float64
	routerCount       int
}

var loads = []load{{0.2, 1}, {5, 1}, {5, 50}, {50, 1}, {50, 50}}

// trial is one scenario under one load.
type trial struct {
	scenario
	load
	seed uint64
}

// computeDuration returns the trial's duration: the time for 6,000 requests, and at least ten minutes, or one hour if
// measuresFlapping is set.
func (tr trial) computeDuration() time.Duration {
	minDuration := 10 * time.Minute
	if tr.measuresFlapping {
		minDuration = time.Hour
	}
	return max(convertSecondsToDuration(6000/tr.requestsPerSecond), minDuration)
}
