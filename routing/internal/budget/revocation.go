package budget

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/evalloop/evalloop/routing/state"
)

const (
	revocationTimeout      = 250 * time.Millisecond
	revocationPollInterval = 5 * time.Millisecond
	// rebroadcastInterval reaches a router that took its first lease after the revocation started.
	rebroadcastInterval = 50 * time.Millisecond
)

// revocation asks the other routers to release their unused leases, so that a request is not rejected
// while budget is leased but idle. It only frees budget: the limit holds even if no router receives it.
//
// The message is "ROUTER_ID TOPIC". A router acknowledges it by increasing claim.RevocationCount.
type revocation struct {
	// initialClaims holds the day's claims at the start of the revocation. It is nil before the start.
	initialClaims   map[string]claim
	deadline        time.Time
	lastBroadcastAt time.Time
}

// startOrContinueRevocation reports whether to keep waiting for a router that may have an unused lease. The
// first call that returns true starts the revocation. After the deadline, it marks the routers that
// have not acknowledged as unresponsive. The caller holds Limiter.mu.
func (r *revocation) startOrContinueRevocation(account *account, claims map[string]claim, ownRouterID string) bool {
	isStarted := r.initialClaims != nil
	if !isStarted && account.isKnownExhausted() {
		return false
	}

	pendingClaims := map[string]claim{}
	for routerID, c := range claims {
		mayHaveUnusedLease := routerID != ownRouterID && c.Claimed > c.Spent && c != account.unresponsiveClaims[routerID]
		hasAcknowledged := isStarted && c.RevocationCount != r.initialClaims[routerID].RevocationCount
		if mayHaveUnusedLease && !hasAcknowledged {
			pendingClaims[routerID] = c
		}
	}

	switch {
	case len(pendingClaims) == 0:
		return false
	case !isStarted:
		r.initialClaims = maps.Clone(claims)
		r.deadline = time.Now().Add(revocationTimeout)
		account.suspendPrefetch()
	case time.Now().After(r.deadline):
		if account.unresponsiveClaims == nil {
			account.unresponsiveClaims = map[string]claim{}
		}
		maps.Copy(account.unresponsiveClaims, pendingClaims)
		return false
	}
	return true
}

// broadcastRevocation publishes the message at most once per rebroadcastInterval, and then sleeps for
// revocationPollInterval so that the other routers can acknowledge it.
func (l *Limiter) broadcastRevocation(ctx context.Context, revocation *revocation, topic string) error {
	if time.Since(revocation.lastBroadcastAt) >= rebroadcastInterval {
		revocation.lastBroadcastAt = time.Now()
		l.options.Store.Publish(l.routerID + " " + topic)
	}
	return state.SleepContext(ctx, revocationPollInterval)
}

func (l *Limiter) handleRevocation(message string) {
	senderID, topic, _ := strings.Cut(message, " ")
	l.mu.Lock()
	defer l.mu.Unlock()
	account := l.accountsByTopic[topic]
	if account == nil || senderID == l.routerID {
		return
	}
	if account.isSyncing || account.storedClaim.Claimed > account.storedClaim.Spent {
		account.revocationCount++
		account.suspendPrefetch()
		l.startSync(account)
	}
}
