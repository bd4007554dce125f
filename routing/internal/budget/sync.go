package budget

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/spend"
)

const (
	maxConcurrentCallerSyncs = 64
	// syncRetryDelay keeps a failing store from receiving one retry per request.
	syncRetryDelay = 100 * time.Millisecond
)

var errDayClosed = errors.New("cannot record spend for a day that the ledger has already closed; " +
	"this router was disconnected for several days, or a router's clock is wrong")

// startSync starts a background sync of account, and reports whether one is running. It starts none
// within syncRetryDelay of a failure. The caller holds l.mu.
func (l *Limiter) startSync(account *account) bool {
	switch {
	case account.isSyncing:
		account.isResyncRequested = true
	case time.Since(account.syncFailedAt) >= syncRetryDelay:
		account.isSyncing = l.jobs.Go(func(ctx context.Context) { l.runSyncLoop(ctx, account) })
	}
	return account.isSyncing
}

// runSyncLoop syncs account until it has no waiters and its claim is current, or until a sync fails.
func (l *Limiter) runSyncLoop(ctx context.Context, account *account) {
	var revocation revocation
	for {
		err := l.syncAccount(ctx, account, &revocation)
		l.jobs.LogError("failed to update a spend ledger", err)
		if needsResync := l.finishSync(account, err); !needsResync {
			return
		}
	}
}

// finishSync fails the waiters if syncErr is not nil, and reports whether another sync is needed.
func (l *Limiter) finishSync(account *account, syncErr error) (needsResync bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if syncErr == nil {
		needsResync = len(account.waiters) > 0 ||
			account.isResyncRequested && (account.isClaimStale() || account.shouldExtendLease())
	} else {
		account.syncFailedAt = time.Now()
		account.resolveWaiters(func(*waiter) (microUSD, error) { return 0, ErrUnconfirmed })
	}
	if errors.Is(syncErr, errDayClosed) {
		l.evictAccount(account)
	}
	account.isSyncing = needsResync
	account.isResyncRequested = false
	return needsResync
}

// syncAccount updates the stored claim once, and resolves the waiters that the update decides.
func (l *Limiter) syncAccount(ctx context.Context, account *account, current *revocation) error {
	update, err := l.writeClaim(ctx, account, current)
	if err != nil {
		return err
	}
	l.mu.Lock()
	account.applyClaimUpdate(update)
	topic := account.topic
	l.mu.Unlock()

	if !update.isRevoking {
		*current = revocation{}
		return nil
	}
	return l.broadcastRevocation(ctx, current, topic)
}

// writeClaim reads the ledger, plans a new claim, and stores it with compare-and-swap.
func (l *Limiter) writeClaim(ctx context.Context, account *account, revocation *revocation) (update claimUpdate, err error) {
	if account.id.scope != spend.ScopeApp {
		l.callerSyncSemaphore <- struct{}{}
		defer func() { <-l.callerSyncSemaphore }()
	}
	location, err := l.locateLedger(ctx, account.id)
	if err != nil {
		return update, err
	}

	updateLedger := func(current []byte) ([]byte, error) {
		stored, err := parseLedger(current)
		if err != nil {
			return nil, err
		}
		if account.id.day < stored.FirstOpenDay {
			return nil, errDayClosed
		}
		update = l.prepareClaimUpdate(account, stored, location, revocation)
		if !update.needsWrite {
			return nil, nil
		}
		stored.setClaim(l.routerID, account.id.day, update.claim)
		return json.Marshal(stored)
	}
	err = statesync.Update(ctx, l.options.Store, location.bucket, location.key, location.ttl, updateLedger)
	return update, err
}

func (l *Limiter) prepareClaimUpdate(account *account, stored *ledger, location ledgerLocation, revocation *revocation) claimUpdate {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !account.isLoaded {
		l.loadAccount(account, stored.Claims[account.id.day][l.routerID], location)
	}
	return account.planClaimUpdate(stored, l.routerID, revocation)
}

// loadAccount initializes account from storedClaim and location. storedClaim is non-zero if the account was evicted
// while idle. The caller holds l.mu.
func (l *Limiter) loadAccount(account *account, storedClaim claim, location ledgerLocation) {
	account.isLoaded = true
	account.topic = fmt.Sprint(location.key, "/", account.id.day)
	account.spent += storedClaim.Claimed
	account.revocationCount = storedClaim.RevocationCount
	account.storedClaim = storedClaim
	l.accountsByTopic[account.topic] = account
}
