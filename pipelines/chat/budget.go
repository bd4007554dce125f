package chat

import (
	"context"
	"fmt"
	"sync"
)

// epsilonUSD is the smallest amount that is not treated as a rounding error.
const epsilonUSD = 1e-6

// budget divides what remains of a run's maxUsd among the calls in flight. The reservations never total more than
// remainingUSD, and the router keeps each call within its reservation.
type budget struct {
	concurrency int

	mu           sync.Mutex // guards the fields below
	released     sync.Cond  // signalled when a paid call's reservation ends
	remainingUSD float64
	reservedUSD  float64 // the part of remainingUSD that calls in flight have reserved
	inFlight     int     // calls to paid models
	// minReservationUSD is the smallest reservation worth trying. As it rises, fewer calls run concurrently.
	minReservationUSD float64
	// paidModels has each model that has cost money, or that the router rejected for a reservation of $0.
	// Calls to any other model reserve nothing.
	paidModels map[string]costStats
}

// costStats summarizes the calls to one paid model.
type costStats struct {
	hasSucceeded bool
	maxCostUSD   float64
}

// reservation is one call's spending limit.
type reservation struct {
	model  string
	isPaid bool
	usd    float64
	// atRiskUSD is what the call counts for if its actual cost is never reported.
	atRiskUSD float64
	// isMaximal means that no later reservation can be larger.
	isMaximal bool
}

// callOutcome is what the budget records about a finished call.
type callOutcome struct {
	costUSD             float64
	succeeded           bool
	reservationTooSmall bool
}

func newBudget(maxUSD float64, concurrency int) *budget {
	b := &budget{remainingUSD: maxUSD, concurrency: concurrency, paidModels: map[string]costStats{}}
	b.released.L = &b.mu
	return b
}

// reserveBudget returns the reservation for one call to model, which the caller must pass to commitReservation. It blocks only while
// other calls are in flight, and those end when ctx does.
func (b *budget) reserveBudget(ctx context.Context, model string) (reservation, error) {
	b.mu.Lock()
	defer b.mu.Unlock()

	_, isPaid := b.paidModels[model]
	for isPaid && b.shouldWaitForRelease(model) {
		b.released.Wait()
	}
	switch {
	case ctx.Err() != nil:
		return reservation{}, context.Cause(ctx)
	case b.remainingUSD < -epsilonUSD:
		// Without this check, a model that the router lists as free could be billed indefinitely.
		return reservation{}, fmt.Errorf("%w: actual cost exceeds maxUsd by $%.4g", ErrBudgetExceeded, -b.remainingUSD)
	case !isPaid:
		return reservation{model: model}, nil
	}

	unreservedUSD := max(b.remainingUSD-b.reservedUSD, 0)
	usd := min(unreservedUSD, max(b.minReservationUSD, min(b.computeFairShareUSD(), b.computeAvailableUSD(model))))
	reserved := reservation{
		model:     model,
		isPaid:    true,
		usd:       usd,
		atRiskUSD: usd,
		isMaximal: b.inFlight == 0 && usd == unreservedUSD,
	}
	if stats := b.paidModels[model]; stats.hasSucceeded {
		reserved.atRiskUSD = min(usd, 2*stats.maxCostUSD)
	}
	b.reservedUSD += usd
	b.inFlight++
	return reserved, nil
}

// shouldWaitForRelease reports whether a call to the paid model must wait for a call in flight to release its reservation.
func (b *budget) shouldWaitForRelease(model string) bool {
	switch {
	case b.inFlight == 0:
		return false
	case b.remainingUSD-b.reservedUSD < b.minReservationUSD:
		return true
	case b.paidModels[model].hasSucceeded:
		return false
	}
	return b.computeAvailableUSD(model) < max(b.minReservationUSD, b.computeFairShareUSD())-epsilonUSD
}

// computeFairShareUSD divides the unreserved amount equally among the idle workers.
func (b *budget) computeFairShareUSD() float64 {
	return max(b.remainingUSD-b.reservedUSD, 0) / float64(max(b.concurrency-b.inFlight, 1))
}

// computeAvailableUSD returns the amount that calls to model can still reserve. Until the model's first success, a crash
// would charge each call its whole reservation, so half of remainingUSD is withheld for resuming the run.
func (b *budget) computeAvailableUSD(model string) float64 {
	if b.paidModels[model].hasSucceeded {
		return b.remainingUSD - b.reservedUSD
	}
	return b.remainingUSD/2 - b.reservedUSD
}

// commitReservation charges a call's actual cost and releases its reservation.
func (b *budget) commitReservation(reserved reservation, outcome callOutcome) {
	b.mu.Lock()
	defer b.mu.Unlock()

	b.remainingUSD -= outcome.costUSD
	if reserved.isPaid || outcome.reservationTooSmall || outcome.costUSD > 0 {
		stats := b.paidModels[reserved.model]
		b.paidModels[reserved.model] = costStats{
			hasSucceeded: stats.hasSucceeded || outcome.succeeded,
			maxCostUSD:   max(stats.maxCostUSD, outcome.costUSD),
		}
	}
	if !reserved.isPaid {
		return
	}

	b.reservedUSD -= reserved.usd
	b.inFlight--
	// If a call used over a quarter of its reservation, the next one could be truncated at the same amount.
	if outcome.reservationTooSmall || outcome.costUSD > reserved.usd/4 {
		b.minReservationUSD = max(b.minReservationUSD, 2*reserved.usd, epsilonUSD)
	}
	b.released.Broadcast()
}
