package main

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
)

// The baselines use the same timeout and attempt limit as Evalloop does for a list of free models.
const (
	attemptTimeout = 11 * time.Second
	maxAttempts    = 3
)

// sendWithFailover tries the models in order, and calls onResult after each attempt. It returns the model
// that responded, or "".
func sendWithFailover(ctx context.Context, provider *simulatedProvider, order []int, onResult func(modelIndex int, ok bool)) string {
	ctx, cancel := context.WithTimeout(ctx, routing.DefaultBudget)
	defer cancel()
	for _, modelIndex := range order[:min(len(order), maxAttempts)] {
		attemptCtx, cancelAttempt := context.WithTimeout(ctx, attemptTimeout)
		_, err := provider.Send(attemptCtx, providers.Call{Model: modelNames[modelIndex]})
		cancelAttempt()
		onResult(modelIndex, err == nil)
		if err == nil {
			return modelNames[modelIndex]
		}
	}
	return ""
}

func sortModelIndexes(provider *simulatedProvider, getSortKey func(modelIndex int) float64) []int {
	order := make([]int, len(provider.models))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(getSortKey(a), getSortKey(b)) })
	return order
}

// newOracleBaseline returns a strategy that orders the models by their true expected latency, and skips rate-limited models.
func newOracleBaseline(provider *simulatedProvider) sendFunc {
	return func(ctx context.Context, _ int) string {
		order := sortModelIndexes(provider, func(modelIndex int) float64 {
			return provider.getCurrentBehaviour(modelIndex).computeSecondsPerAnswer()
		})
		order = slices.DeleteFunc(order, provider.isRateLimited)
		return sendWithFailover(ctx, provider, order, func(int, bool) {})
	}
}

// newFixedOrderBaseline returns a strategy that moves a model to the end of the list for two minutes
// after three consecutive failures. All routers share that circuit breaker.
func newFixedOrderBaseline(provider *simulatedProvider) sendFunc {
	var mu sync.Mutex
	consecutiveFailures := make([]int, len(provider.models))
	openUntil := make([]time.Time, len(provider.models))
	recordResult := func(modelIndex int, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		if ok {
			consecutiveFailures[modelIndex] = 0
			return
		}
		consecutiveFailures[modelIndex]++
		if consecutiveFailures[modelIndex] >= 3 {
			openUntil[modelIndex] = time.Now().Add(2 * time.Minute)
		}
	}

	return func(ctx context.Context, _ int) string {
		mu.Lock()
		order := sortModelIndexes(provider, func(modelIndex int) float64 {
			return max(0, time.Until(openUntil[modelIndex]).Seconds())
		})
		mu.Unlock()
		return sendWithFailover(ctx, provider, order, recordResult)
	}
}
