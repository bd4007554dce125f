// Package budget enforces daily and monthly spend limits across routers.
//
// A ledger in the store records the amount that each router has claimed, and compare-and-swap keeps
// the sum within the limit. A router claims slightly more than it needs, its lease, and serves
// reservations from the lease in memory. A claim counts as spent until its router lowers it, so
// neither a crash nor an outage can cause overspending. docs/design/spend-leases.md has the details.
package budget

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"

	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/spend"
)

// Options are a Limiter's store, clock and logger. All fields are optional.
type Options = statesync.Options

// Limiter reserves budget for paid attempts. It is safe for concurrent use.
type Limiter struct {
	options        Options
	poolLimit      periodAmounts
	perCallerLimit periodAmounts
	maxTokens      int
	// routerID identifies this limiter's claims in the ledgers. It is random for each Limiter.
	routerID string
	jobs     *statesync.Jobs
	hasher   *statesync.CallerHasher
	// callerSyncSemaphore bounds the concurrent syncs of all ledgers except the pool's.
	callerSyncSemaphore chan struct{}

	// mu guards the fields below, and every account and Reservation. It is never held during store I/O.
	mu              sync.Mutex
	accounts        map[accountID]*account
	accountsByTopic map[string]*account
	isClosed        bool
}

// New returns a Limiter for a config that has passed validation. The caller must close it.
func New(config spend.Config, options Options) *Limiter {
	options = options.WithDefaults()
	l := &Limiter{
		options:             options,
		poolLimit:           convertLimits(&spend.Limits{DailyUSD: config.DailyUSD, MonthlyUSD: config.MonthlyUSD}),
		perCallerLimit:      convertLimits(&config.PerCaller),
		maxTokens:           cmp.Or(config.MaxTokens, spend.DefaultMaxTokens),
		routerID:            rand.Text()[:12],
		jobs:                statesync.NewJobs(options),
		hasher:              statesync.NewCallerHasher(options.Store),
		callerSyncSemaphore: make(chan struct{}, maxConcurrentCallerSyncs),
		accounts:            map[accountID]*account{},
		accountsByTopic:     map[string]*account{},
	}
	l.jobs.Subscribe(l.handleRevocation)
	l.jobs.RunPeriodically(maintenanceInterval, nil, func(context.Context) { l.maintainAccounts() })
	return l
}

// RequiresReservation reports whether any limit applies to a paid attempt. On the caller's own key,
// only spendCap applies.
func (l *Limiter) RequiresReservation(spendCap *spend.Limits, share spend.Share, ownKey bool) bool {
	if convertLimits(spendCap) != noLimit {
		return true
	}
	return !ownKey && l.poolLimit.clampAmounts(l.perCallerLimit).clampAmounts(convertLimits(share.Limits)) != noLimit
}

// MaxTokens returns the default output token limit of a paid attempt.
func (l *Limiter) MaxTokens() int { return l.maxTokens }
