package budget

import (
	"context"
	"time"

	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/spend"
)

// GetPoolReport reads the pool's ledger. Its error is ErrUnconfirmed or ctx.Err().
func (l *Limiter) GetPoolReport(ctx context.Context) (spend.Report, error) {
	id := accountID{scope: spend.ScopeApp, day: toEpochDay(l.options.Now())}
	return l.buildReport(ctx, id, l.poolLimit)
}

// GetShareReport reads the ledger of share. Its error is ErrUnconfirmed or ctx.Err().
func (l *Limiter) GetShareReport(ctx context.Context, share spend.Share) (spend.Report, error) {
	id := accountID{scope: spend.ScopeShare, caller: statesync.DigestCaller(share.Name), day: toEpochDay(l.options.Now())}
	return l.buildReport(ctx, id, convertLimits(share.Limits))
}

// GetCallerReport reads both ledgers of caller. Its error is ErrUnconfirmed or ctx.Err().
func (l *Limiter) GetCallerReport(ctx context.Context, caller string) (spend.CallerReport, error) {
	id := accountID{scope: spend.ScopeCaller, caller: statesync.DigestCaller(caller), day: toEpochDay(l.options.Now())}
	routerKeyReport, err := l.buildReport(ctx, id, l.perCallerLimit)
	if err != nil {
		return spend.CallerReport{}, err
	}
	id.scope = spend.ScopeOwnKey
	ownKeyReport, err := l.buildReport(ctx, id, noLimit)
	return spend.CallerReport{Report: routerKeyReport, OwnKey: ownKeyReport}, err
}

func (l *Limiter) buildReport(ctx context.Context, id accountID, limit periodAmounts) (spend.Report, error) {
	var stored *ledger
	done := l.jobs.StartPrefetch(func(ctx context.Context) {
		var err error
		stored, err = l.readLedger(ctx, id)
		l.jobs.LogError("failed to read a spend ledger", err)
	})
	if err := l.waitForStore(ctx, done); err != nil {
		return spend.Report{}, err
	}
	if stored == nil {
		return spend.Report{}, ErrUnconfirmed
	}

	claimed, spent := stored.sumOtherClaims(l.routerID, id.day)
	local := l.getLocalUsage(id, stored.Claims[id.day][l.routerID])
	return spend.Report{
		Day:   newUsage(claimed.day+local.Claimed, spent.day+local.Spent, limit.day, id.day.getNextDayStart()),
		Month: newUsage(claimed.month+local.Claimed, spent.month+local.Spent, limit.month, id.day.getNextMonthStart()),
	}, nil
}

func (l *Limiter) readLedger(ctx context.Context, id accountID) (*ledger, error) {
	location, err := l.locateLedger(ctx, id)
	if err != nil {
		return nil, err
	}
	entry, err := l.options.Store.Get(ctx, location.bucket, location.key)
	if err != nil {
		return nil, err
	}
	return parseLedger(entry.Value)
}

// getLocalUsage returns this router's usage. It prefers the account in memory, because storedClaim
// includes the unused lease.
func (l *Limiter) getLocalUsage(id accountID, storedClaim claim) claim {
	l.mu.Lock()
	defer l.mu.Unlock()
	account := l.accounts[id]
	switch {
	case account == nil:
		return storedClaim
	case account.isLoaded:
		return claim{Claimed: account.getUsedAmount(), Spent: account.spent}
	}
	return claim{Claimed: storedClaim.Claimed + account.getUsedAmount(), Spent: storedClaim.Spent + account.spent}
}

func newUsage(used, spent, limit microUSD, resetsAt time.Time) spend.Usage {
	usage := spend.Usage{UsedUSD: used.toUSD(), SettledUSD: spent.toUSD(), ResetsAt: resetsAt}
	if limit != unlimited {
		usage.LimitUSD = new(limit.toUSD())
	}
	return usage
}
