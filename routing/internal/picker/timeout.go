package picker

import (
	"time"

	"github.com/evalloop/evalloop/routing/internal/plan"
	"github.com/evalloop/evalloop/stats"
)

// These durations hold for a budget of referenceBudget, and scale in proportion to the actual budget.
const (
	referenceBudget = 24 * time.Second

	// When another list follows the free list: the timeout of all free attempts together, and of each.
	freePhaseTimeout   = 9 * time.Second
	freeAttemptTimeout = 5 * time.Second
	// freeOnlyTimeout is the timeout of each free attempt when no list follows.
	freeOnlyTimeout = 11 * time.Second
	// laterListReserve is reserved for each later list.
	laterListReserve = 6 * time.Second
	// An attempt that would get less than minAttemptTimeout is not started.
	minAttemptTimeout = 500 * time.Millisecond
	// Exceeding a timeout below minConclusiveTimeout says nothing about the model.
	minConclusiveTimeout = 3 * time.Second
)

// TimeoutAllocator divides a request's time budget among its attempts. Copying it saves its state.
type TimeoutAllocator struct {
	Budget time.Duration

	currentList *plan.List
	// listStart is the time that had elapsed when currentList was reached.
	listStart time.Duration
}

// AllocateTimeout returns the timeout for candidates[0], leaving time for the candidates after it.
// It returns 0 if too little time remains to start the attempt.
func (t *TimeoutAllocator) AllocateTimeout(candidates []Candidate, elapsed time.Duration) time.Duration {
	candidate := &candidates[0]
	if candidate.Target.List != t.currentList {
		t.currentList = candidate.Target.List
		t.listStart = elapsed
	}
	timeout := t.divideRemainingTime(candidates[1:], elapsed)

	// A probe of a model that hangs gets a shorter timeout, but one that is still conclusive.
	if candidate.IsProbe {
		if probeTimeout := candidate.Target.GetAdaptiveState().Probe.Timeout; probeTimeout > 0 {
			return min(timeout, max(probeTimeout, t.scaleToBudget(minConclusiveTimeout)))
		}
	}
	return timeout
}

// IsConclusive reports whether timeout is long enough for exceeding it to count against a model.
func (t *TimeoutAllocator) IsConclusive(timeout time.Duration) bool {
	return timeout >= t.scaleToBudget(minConclusiveTimeout)
}

func (t *TimeoutAllocator) divideRemainingTime(later []Candidate, elapsed time.Duration) time.Duration {
	remaining := t.Budget - elapsed
	laterListCount, listContinues := t.countLaterLists(later)
	if laterListCount == 0 && !listContinues {
		return max(remaining, 0)
	}

	listCount := time.Duration(laterListCount)
	timeout := remaining - min(listCount*t.scaleToBudget(laterListReserve), remaining*listCount/(listCount+1))
	isFreePhase := t.currentList.Phase == stats.PhaseFree
	switch {
	case isFreePhase && laterListCount == 0:
		return min(timeout, t.scaleToBudget(freeOnlyTimeout))
	case isFreePhase:
		phaseRemaining := t.scaleToBudget(freePhaseTimeout) - (elapsed - t.listStart)
		timeout = min(remaining/2, t.scaleToBudget(freeAttemptTimeout), phaseRemaining)
	case listContinues:
		timeout = timeout * 2 / 3
	}
	if timeout < t.scaleToBudget(minAttemptTimeout) {
		return 0
	}
	return timeout
}

// countLaterLists counts the other lists that have a candidate to attempt in later, and reports whether the
// current list has one.
func (t *TimeoutAllocator) countLaterLists(later []Candidate) (count int, listContinues bool) {
	lastList := t.currentList
	for i := range later {
		if later[i].SkipReason != nil {
			continue
		}
		if list := later[i].Target.List; list == t.currentList {
			listContinues = true
		} else if list != lastList {
			count++
			lastList = list
		}
	}
	return count, listContinues
}

func (t *TimeoutAllocator) scaleToBudget(duration time.Duration) time.Duration {
	return time.Duration(float64(t.Budget) * float64(duration) / float64(referenceBudget))
}
