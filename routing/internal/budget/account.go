package budget

import (
	"time"

	"github.com/evalloop/evalloop/routing/internal/statesync"
)

const (
	// leaseIncrementDivisor sizes the prefetched lease at 2% of the limit.
	leaseIncrementDivisor = 50
	// maxPrefetchDivisor caps the lease prefetched for one large reservation at 25% of the limit.
	maxPrefetchDivisor = 4
	// exhaustedCacheTTL is how long an exhausted ledger is assumed to stay exhausted without a new read.
	exhaustedCacheTTL = 250 * time.Millisecond
	// prefetchSuspension is how long after a lease revocation a router claims only what it has reserved.
	prefetchSuspension = time.Second
)

type accountID struct {
	scope  string
	caller statesync.CallerDigest
	day    epochDay
}

// account is this router's local state for one day of one ledger. Limiter.mu guards it.
type account struct {
	id accountID
	// lease bounds spent + reserved. This router's claim in the store is never lower than lease.
	lease    microUSD
	spent    microUSD
	reserved microUSD
	// otherClaims is the sum of all other claims, as of the last read of the ledger.
	otherClaims periodAmounts
	// limit is the limit of the latest request. leaseLimit is the limit that lease was checked against.
	limit      periodAmounts
	leaseLimit periodAmounts
	// lastRequestedAmount predicts the size of the next reservation.
	lastRequestedAmount microUSD
	waiters             []*waiter
	// idleTicks counts the maintenance runs since the account was last used.
	idleTicks int

	// storedClaim is this router's claim in the store, unless isWriteUnconfirmed is set.
	storedClaim claim
	// isWriteUnconfirmed is set from the start of a write until the store acknowledges one.
	isWriteUnconfirmed bool
	isLoaded           bool
	isSyncing          bool
	// isResyncRequested requests another sync after the current one.
	isResyncRequested bool
	syncFailedAt      time.Time

	// topic identifies the account in revocation messages.
	topic string
	// revocationCount is the number of revocation messages that this router has accepted.
	revocationCount       int
	prefetchDisabledUntil time.Time
	// exhaustedAt is when the ledger last had too little budget for a request, even after a revocation.
	exhaustedAt time.Time
	// unresponsiveClaims holds, by router ID, the claims of routers that did not acknowledge a
	// revocation and may have crashed.
	unresponsiveClaims map[string]claim
}

// amountRequest asks one account for an amount from minAmount to maxAmount, under limit.
type amountRequest struct {
	limit     periodAmounts
	minAmount microUSD
	maxAmount microUSD
}

func (a *account) getUsedAmount() microUSD {
	return a.spent + a.reserved
}

func (a *account) getUnusedLease() microUSD {
	return a.lease - a.getUsedAmount()
}

// computeRemainingBudget returns the budget left under limit, assuming that otherClaims is current.
func (a *account) computeRemainingBudget(limit periodAmounts) microUSD {
	return limit.subtractAmounts(a.otherClaims).getMinAmount() - a.getUsedAmount()
}

// canGrantFromLease reports whether amount fits in both the unused lease and the remaining budget.
func (a *account) canGrantFromLease(amount microUSD, limit periodAmounts) bool {
	return amount <= min(a.getUnusedLease(), a.computeRemainingBudget(limit))
}

func (a *account) isPrefetchDisabled() bool {
	return !a.prefetchDisabledUntil.IsZero() && time.Now().Before(a.prefetchDisabledUntil)
}

func (a *account) suspendPrefetch() {
	a.prefetchDisabledUntil = time.Now().Add(prefetchSuspension)
}

func (a *account) isKnownExhausted() bool {
	return time.Since(a.exhaustedAt) < exhaustedCacheTTL
}

// isOverdrawn reports whether a cost above its reservation has not been written to the store yet.
func (a *account) isOverdrawn() bool {
	return a.limit != noLimit && a.getUsedAmount() > a.lease
}

// decideRequestLocally decides request without the store. If isDecided is false, the request needs a sync.
// Otherwise, a granted amount of 0 is a rejection.
func (a *account) decideRequestLocally(request amountRequest) (granted microUSD, isDecided bool) {
	if request.limit == noLimit {
		return request.maxAmount, true
	}
	// This is an upper bound: it assumes that the other routers release all their claims.
	granted = min(request.maxAmount, request.limit.getMinAmount()-a.getUsedAmount())
	if remaining := a.computeRemainingBudget(request.limit); remaining < granted && a.isKnownExhausted() {
		granted = remaining
	}
	if granted < request.minAmount {
		return 0, true
	}
	isLeaseWithinLimit := a.leaseLimit.clampAmounts(request.limit) == a.leaseLimit
	return granted, isLeaseWithinLimit && a.canGrantFromLease(granted, request.limit)
}

// newLimitError returns the LimitError for a rejected request. It reports the month if both limits are exceeded,
// because the daily reset would not help.
func (a *account) newLimitError(request amountRequest) *LimitError {
	if request.limit.month-a.otherClaims.month-a.getUsedAmount() < request.minAmount {
		return &LimitError{Scope: a.id.scope, Period: PeriodMonth, ResetsAt: a.id.day.getNextMonthStart()}
	}
	return &LimitError{Scope: a.id.scope, Period: PeriodDay, ResetsAt: a.id.day.getNextDayStart()}
}

func (a *account) getLeaseIncrement() microUSD {
	return a.limit.getMinAmount() / leaseIncrementDivisor
}

func (a *account) estimateNextReservation() microUSD {
	return min(a.lastRequestedAmount, a.limit.getMinAmount()/maxPrefetchDivisor)
}

// computePrefetch returns the amount to lease for future requests, in addition to reserved.
func (a *account) computePrefetch(reserved microUSD) microUSD {
	if a.limit == noLimit || a.idleTicks >= maxIdleTicks || a.isPrefetchDisabled() {
		return 0
	}
	return max(a.getLeaseIncrement(), a.estimateNextReservation()-reserved)
}

// shouldExtendLease reports whether to extend the lease in the background, before a request has to
// wait for the store.
func (a *account) shouldExtendLease() bool {
	unusedLease := a.getUnusedLease()
	lowWatermark := a.getLeaseIncrement() / 2
	return unusedLease < lowWatermark &&
		a.computeRemainingBudget(a.limit)-unusedLease > lowWatermark &&
		a.computePrefetch(a.reserved) > 0
}

// isClaimStale reports whether the stored claim needs an update even though no request is waiting.
func (a *account) isClaimStale() bool {
	if a.isWriteUnconfirmed || a.getUsedAmount() > a.lease || a.revocationCount != a.storedClaim.RevocationCount {
		return true
	}
	if a.computePrefetch(a.reserved) == 0 {
		return a.storedClaim.Claimed != a.getUsedAmount() || a.storedClaim.Spent != a.spent
	}
	return a.getUnusedLease() > a.getLeaseIncrement()+a.estimateNextReservation()
}
