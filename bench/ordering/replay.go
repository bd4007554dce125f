package main

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// sendFunc sends one request through the router at routerIndex. It returns the model that responded, or
// "" if the request failed.
type sendFunc func(ctx context.Context, routerIndex int) (model string)

// measurements are the results of one routing strategy in one trial, from a cold start.
type measurements struct {
	// meanMs is the total duration of all requests divided by the number of successful ones.
	meanMs               float64
	p95Ms                float64
	p99Ms                float64
	attemptCount         int
	leaderChangesPerHour float64
	// requestsToRecover counts the requests from the end of the fault until the first model serves the
	// majority of requests for the rest of the trial.
	requestsToRecover float64
}

type trialResult struct {
	trial
	evalloop   measurements
	oracle     measurements
	fixedOrder measurements
	// hedged is set only if the scenario's measuresHedging is.
	hedged measurements
}

func (tr trial) run(t *testing.T) trialResult {
	result := trialResult{
		trial:      tr,
		evalloop:   tr.measureEvalloop(t, ""),
		oracle:     tr.measureBaseline(t, newOracleBaseline),
		fixedOrder: tr.measureBaseline(t, newFixedOrderBaseline),
	}
	if tr.measuresHedging {
		result.hedged = tr.measureEvalloop(t, "p95")
	}
	return result
}

func (tr trial) measureBaseline(t *testing.T, newBaseline func(*simulatedProvider) sendFunc) (result measurements) {
	synctest.Test(t, func(*testing.T) {
		provider := newSimulatedProvider(tr)
		result = replayRequests(provider, newBaseline(provider))
	})
	return result
}

func (tr trial) measureEvalloop(t *testing.T, hedgeAfter string) (result measurements) {
	synctest.Test(t, func(t *testing.T) {
		provider := newSimulatedProvider(tr)
		deployment := startDeployment(t, provider, hedgeAfter)
		result = replayRequests(provider, deployment.sendRequest)
		result.leaderChangesPerHour = float64(deployment.getLeaderChangeCount()) / tr.computeDuration().Hours()
	})
	return result
}

// requestRecord is the outcome of one replayed request.
type requestRecord struct {
	isAfterFault bool
	durationMs   float64
	// model is "" for a failed request.
	model string
}

// replayRequests sends the trial's requests with Poisson arrivals, each to a random router.
func replayRequests(provider *simulatedProvider, send sendFunc) measurements {
	var records []*requestRecord
	var requests sync.WaitGroup
	arrivals := rand.New(rand.NewPCG(provider.seed, 1))
	for requestNumber := uint64(0); time.Now().Before(provider.getTimeAtFraction(1)); requestNumber++ {
		routerIndex := arrivals.IntN(provider.routerCount)
		record := &requestRecord{isAfterFault: time.Now().After(provider.getTimeAtFraction(faultEndFraction))}
		records = append(records, record)
		requests.Go(func() {
			start := time.Now()
			record.model = send(context.WithValue(context.Background(), requestNumberKey{}, requestNumber), routerIndex)
			record.durationMs = 1000 * time.Since(start).Seconds()
		})
		time.Sleep(convertSecondsToDuration(arrivals.ExpFloat64() / provider.requestsPerSecond))
	}
	requests.Wait()

	result := summarizeRecords(records)
	result.attemptCount = provider.attemptCount
	return result
}

func summarizeRecords(records []*requestRecord) measurements {
	var durationsMs []float64
	var totalMs float64
	var successCount int
	var modelsAfterFault []string
	for _, record := range records {
		durationsMs = append(durationsMs, record.durationMs)
		totalMs += record.durationMs
		if record.model != "" {
			successCount++
		}
		if record.isAfterFault {
			modelsAfterFault = append(modelsAfterFault, record.model)
		}
	}
	slices.Sort(durationsMs)
	return measurements{
		meanMs:            totalMs / float64(successCount),
		p95Ms:             durationsMs[len(durationsMs)*95/100],
		p99Ms:             durationsMs[len(durationsMs)*99/100],
		requestsToRecover: countRequestsToRecover(modelsAfterFault),
	}
}

// countRequestsToRecover returns the end of the last batch of requests in which the first model served
// less than half. It returns +Inf if that is the final batch.
func countRequestsToRecover(modelsAfterFault []string) (requestCount float64) {
	const batchSize = 50
	for end := batchSize; end <= len(modelsAfterFault); end += batchSize {
		servedCount := 0
		for _, model := range modelsAfterFault[end-batchSize : end] {
			if model == modelNames[0] {
				servedCount++
			}
		}
		if 2*servedCount >= batchSize {
			continue
		}
		if end+batchSize > len(modelsAfterFault) {
			return math.Inf(1)
		}
		requestCount = float64(end)
	}
	return requestCount
}
