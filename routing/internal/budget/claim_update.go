package budget

import "time"

// claimUpdate is the claim planned from one read of a ledger, and the grants that depend on its write.
type claimUpdate struct {
	claim      claim
	needsWrite bool
	// limit is the limit that claim was checked against.
	limit periodAmounts
	// grants holds the waiters that this update decides. An amount of 0 is a rejection.
	grants map[*waiter]microUSD
	// hasShortfall is true if the remaining budget is below some waiter's maxAmount.
	hasShortfall bool
	// isRevoking leaves those waiters undecided, because other routers may still release their leases.
	isRevoking bool
}

// planClaimUpdate computes the claim that serves the waiters in FIFO order and prefetches lease for
// future requests. The caller holds Limiter.mu.
func (a *account) planClaimUpdate(stored *ledger, routerID string, revocation *revocation) claimUpdate {
	claims := stored.Claims[a.id.day]
	a.otherClaims, _ = stored.sumOtherClaims(routerID, a.id.day)

	update := claimUpdate{limit: a.limit, grants: make(map[*waiter]microUSD, len(a.waiters))}
	var totalGranted microUSD
	for _, waiter := range a.waiters {
		granted := min(waiter.maxAmount, a.computeRemainingBudget(waiter.limit)-totalGranted)
		if granted < waiter.maxAmount && !update.hasShortfall {
			update.hasShortfall = true
			update.isRevoking = revocation.startOrContinueRevocation(a, claims, routerID)
		}
		if granted < waiter.maxAmount && update.isRevoking {
			continue
		}
		if granted < waiter.minAmount {
			granted = 0
		}
		update.grants[waiter] = granted
		totalGranted += granted
	}
	prefetch := max(0, min(a.computePrefetch(a.reserved+totalGranted), a.computeRemainingBudget(a.limit)-totalGranted))
	update.claim = claim{Claimed: a.getUsedAmount() + totalGranted + prefetch, Spent: a.spent, RevocationCount: a.revocationCount}

	// Lower the lease before the write, because the write may succeed without being acknowledged.
	a.lease = min(a.lease, update.claim.Claimed)
	// An unacknowledged earlier write may still be applied. Only a newer write supersedes it.
	a.isWriteUnconfirmed = a.isWriteUnconfirmed || update.claim != claims[routerID]
	update.needsWrite = a.isWriteUnconfirmed
	return update
}

// applyClaimUpdate applies update to the account's in-memory state. It runs after the store has acknowledged
// update.claim. The caller holds Limiter.mu.
func (a *account) applyClaimUpdate(update claimUpdate) {
	a.lease = update.claim.Claimed
	a.leaseLimit = update.limit
	a.storedClaim = update.claim
	a.isWriteUnconfirmed = false
	if update.hasShortfall && !update.isRevoking && !a.isKnownExhausted() {
		a.exhaustedAt = time.Now()
	}

	a.resolveWaiters(func(waiter *waiter) (microUSD, error) {
		granted, isDecided := update.grants[waiter]
		if !isDecided {
			granted, isDecided = a.decideRequestLocally(waiter.amountRequest)
		}
		switch {
		case isDecided && granted == 0 && a.computeRemainingBudget(waiter.limit) < waiter.minAmount:
			return 0, a.newLimitError(waiter.amountRequest)
		case isDecided && a.canGrantFromLease(granted, waiter.limit):
			return granted, nil
		}
		// Other reservations changed the account during the write, so the next sync decides this waiter.
		return 0, nil
	})
}
