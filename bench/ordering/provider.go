package main

import (
	"context"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/evalloop/evalloop/providers"
)

// modelBehaviour is the latency and failure distribution of a model. Each rate is a fraction of its attempts.
type modelBehaviour struct {
	// medianSeconds and sigma are the parameters of the log-normal latency.
	medianSeconds float64
	sigma         float64
	// hangRate is for attempts that never get a response.
	hangRate float64
	// errorRate is for attempts that fail after errorSeconds.
	errorRate float64
	// emptyRate is for empty responses, which take as long as valid ones.
	emptyRate float64
	// stallRate is for attempts that take at least stallFactor times as long, with a Pareto tail.
	stallRate float64
	// rateLimitFraction, if not 0, is the model's rate limit as a fraction of the trial's request rate.
	rateLimitFraction float64
}

const (
	errorSeconds     = 0.12
	stallFactor      = 5
	stallParetoShape = 1.5
	// rateLimitBurst is the capacity of a rate limit's token bucket, as a duration of traffic.
	rateLimitBurst = 2 * time.Second
)

// computeSecondsPerAnswer returns the expected time per successful response. Sorting a failover list by
// it minimizes the expected latency.
func (b modelBehaviour) computeSecondsPerAnswer() float64 {
	const meanStallFactor = stallFactor * stallParetoShape / (stallParetoShape - 1)
	completionRate := 1 - b.hangRate - b.errorRate
	meanSeconds := b.medianSeconds * math.Exp(b.sigma*b.sigma/2) * (1 + b.stallRate*(meanStallFactor-1))
	attemptSeconds := completionRate*meanSeconds + b.hangRate*attemptTimeout.Seconds() + b.errorRate*errorSeconds
	return attemptSeconds / max(0, completionRate-b.emptyRate)
}

var modelNames = []string{"a", "b", "c", "d", "e", "f", "g", "h"}

var responseBody = []byte(`{"choices":[{"message":{"content":"Hi"}}]}`)

// requestNumberKey is the context key of a request's uint64 sequence number.
type requestNumberKey struct{}

// simulatedProvider is a providers.Provider that serves the models of one trial.
type simulatedProvider struct {
	trial
	models    []modelBehaviour
	startTime time.Time

	// mu guards the fields below.
	mu           sync.Mutex
	attemptCount int
	// bucketFullAt is when each rate-limited model's token bucket will be full again.
	bucketFullAt []time.Time
}

func newSimulatedProvider(tr trial) *simulatedProvider {
	models := tr.generateModels(rand.New(rand.NewPCG(tr.seed, 0)))
	return &simulatedProvider{trial: tr, models: models, startTime: time.Now(), bucketFullAt: make([]time.Time, len(models))}
}

func (p *simulatedProvider) listModelNames() []string {
	return modelNames[:len(p.models)]
}

// getTimeAtFraction returns the time at which the given fraction of the trial has elapsed.
func (p *simulatedProvider) getTimeAtFraction(fraction float64) time.Time {
	return p.startTime.Add(time.Duration(fraction * float64(p.computeDuration())))
}

func (p *simulatedProvider) isFaultActive() bool {
	now := time.Now()
	return p.applyFault != nil && now.After(p.getTimeAtFraction(faultStartFraction)) &&
		(!p.recovers || now.Before(p.getTimeAtFraction(faultEndFraction)))
}

// getCurrentBehaviour returns the behaviour of the model at modelIndex. An active fault is applied to the first model only.
func (p *simulatedProvider) getCurrentBehaviour(modelIndex int) modelBehaviour {
	behaviour := p.models[modelIndex]
	if modelIndex == 0 && p.isFaultActive() {
		p.applyFault(&behaviour)
	}
	return behaviour
}

// checkRateLimit reports whether the model would admit an attempt now, and returns its bucketFullAt
// after that attempt. The caller holds p.mu.
func (p *simulatedProvider) checkRateLimit(modelIndex int) (isAdmitted bool, bucketFullAt time.Time) {
	fraction := p.getCurrentBehaviour(modelIndex).rateLimitFraction
	if fraction == 0 {
		return true, p.bucketFullAt[modelIndex]
	}
	tokenInterval := convertSecondsToDuration(1 / (fraction * p.requestsPerSecond))
	refillTime := max(0, time.Until(p.bucketFullAt[modelIndex]))
	if refillTime > max(2*tokenInterval, rateLimitBurst) {
		return false, p.bucketFullAt[modelIndex]
	}
	return true, time.Now().Add(refillTime + tokenInterval)
}

func (p *simulatedProvider) isRateLimited(modelIndex int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	isAdmitted, _ := p.checkRateLimit(modelIndex)
	return !isAdmitted
}

// admitAttempt counts an attempt, and reports whether the model's rate limit admits it.
func (p *simulatedProvider) admitAttempt(modelIndex int) (isAdmitted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.attemptCount++
	isAdmitted, p.bucketFullAt[modelIndex] = p.checkRateLimit(modelIndex)
	return isAdmitted
}

// Send implements providers.Provider.
func (p *simulatedProvider) Send(ctx context.Context, call providers.Call) (providers.Reply, error) {
	latencySeconds, failure := p.sampleOutcome(slices.Index(modelNames, call.Model), ctx.Value(requestNumberKey{}).(uint64))
	select {
	case <-time.After(convertSecondsToDuration(latencySeconds)):
		return providers.Reply{Body: responseBody}, failure
	case <-ctx.Done():
		return providers.Reply{}, &providers.Failure{Kind: providers.KindAborted}
	}
}

// sampleOutcome returns the latency and the failure, if any, of one attempt. Its random seed depends only on the trial,
// modelIndex and requestNumber, so that the outcomes are identical for every routing strategy.
func (p *simulatedProvider) sampleOutcome(modelIndex int, requestNumber uint64) (latencySeconds float64, failure error) {
	behaviour := p.getCurrentBehaviour(modelIndex)
	random := rand.New(rand.NewPCG(p.seed<<8+uint64(modelIndex)+1, requestNumber*0x9e3779b97f4a7c15))
	outcomeSample := random.Float64()
	latencySeconds = behaviour.medianSeconds * math.Exp(behaviour.sigma*random.NormFloat64())
	if random.Float64() < behaviour.stallRate {
		latencySeconds *= stallFactor * math.Exp(random.ExpFloat64()/stallParetoShape)
	}

	switch {
	case !p.admitAttempt(modelIndex):
		return errorSeconds, &providers.Failure{
			Kind:   providers.KindRateLimit,
			Limit:  providers.LimitUpstream,
			Status: http.StatusTooManyRequests,
		}
	case outcomeSample < behaviour.hangRate:
		return time.Hour.Seconds(), nil
	case outcomeSample < behaviour.hangRate+behaviour.errorRate:
		return errorSeconds, &providers.Failure{Kind: providers.KindUnavailable, Status: http.StatusServiceUnavailable}
	case outcomeSample < behaviour.hangRate+behaviour.errorRate+behaviour.emptyRate:
		return latencySeconds, &providers.Failure{Kind: providers.KindBadOutput, Status: http.StatusOK}
	}
	return latencySeconds, nil
}

func convertSecondsToDuration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}
