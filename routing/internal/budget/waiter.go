package budget

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// storeWaitTimeout bounds the wait for a slow store. An unresponsive store fails the wait much sooner.
const storeWaitTimeout = 2 * time.Second

// waiter is a request that cannot be decided until the account has synced with its ledger.
type waiter struct {
	amountRequest
	// done is closed when granted or err is set.
	done    chan struct{}
	granted microUSD
	err     error
}

// reserveInAccount reserves from request.minAmount to request.maxAmount in one account.
func (l *Limiter) reserveInAccount(ctx context.Context, id accountID, request amountRequest) (*account, microUSD, error) {
	l.mu.Lock()
	account, granted, waiter, err := l.reserveOrEnqueueRequest(id, request)
	l.mu.Unlock()
	if waiter != nil {
		granted, err = l.waitForGrant(ctx, account, waiter)
	}
	return account, granted, err
}

// reserveOrEnqueueRequest reserves request from the local lease of account id, or enqueues and returns a waiter if a store
// sync is required. The caller holds l.mu.
func (l *Limiter) reserveOrEnqueueRequest(id accountID, request amountRequest) (*account, microUSD, *waiter, error) {
	if l.isClosed {
		return nil, 0, nil, ErrUnconfirmed
	}
	account := l.getOrCreateAccount(id)
	account.limit = request.limit
	account.lastRequestedAmount = request.maxAmount
	account.idleTicks = 0

	granted, isDecided := account.decideRequestLocally(request)
	switch {
	case isDecided && granted == 0:
		return nil, 0, nil, account.newLimitError(request)
	case isDecided:
		account.reserved += granted
		if !account.isSyncing && account.shouldExtendLease() {
			l.startSync(account)
		}
		return account, granted, nil, nil
	}

	if isSyncing := l.startSync(account); !isSyncing {
		return nil, 0, nil, ErrUnconfirmed
	}
	queued := &waiter{amountRequest: request, done: make(chan struct{})}
	account.waiters = append(account.waiters, queued)
	return account, 0, queued, nil
}

// getOrCreateAccount returns the account for id, and creates it if it does not exist. The caller holds l.mu.
func (l *Limiter) getOrCreateAccount(id accountID) *account {
	if existing := l.accounts[id]; existing != nil {
		return existing
	}
	created := &account{id: id}
	l.accounts[id] = created
	return created
}

// waitForGrant blocks until waiter is resolved, and returns the granted amount. It returns the waiter's result even if
// the wait failed, provided that the waiter has been resolved by then. Otherwise the granted amount would leak.
func (l *Limiter) waitForGrant(ctx context.Context, account *account, waiter *waiter) (microUSD, error) {
	if err := l.waitForStore(ctx, waiter.done); err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if i := slices.Index(account.waiters, waiter); i >= 0 {
			account.waiters = slices.Delete(account.waiters, i, i+1)
			return 0, err
		}
	}
	return waiter.granted, waiter.err
}

// waitForStore waits up to storeWaitTimeout for done. Its error is ctx.Err() or ErrUnconfirmed.
func (l *Limiter) waitForStore(ctx context.Context, done <-chan struct{}) error {
	timeoutCtx, cancel := context.WithTimeout(ctx, storeWaitTimeout)
	defer cancel()
	if l.options.Store.Await(timeoutCtx, done) == nil {
		return nil
	}
	return cmp.Or(ctx.Err(), ErrUnconfirmed)
}

// resolveWaiters calls decide for each waiter in FIFO order. It dequeues and wakes each waiter for
// which decide returns a non-zero amount or an error. The caller holds Limiter.mu.
func (a *account) resolveWaiters(decide func(*waiter) (microUSD, error)) {
	a.waiters = slices.DeleteFunc(a.waiters, func(waiter *waiter) bool {
		waiter.granted, waiter.err = decide(waiter)
		if waiter.granted == 0 && waiter.err == nil {
			return false
		}
		a.reserved += waiter.granted
		close(waiter.done)
		return true
	})
}
