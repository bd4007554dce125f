package budget

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/routing/state"
)

const (
	// ledgerFormatVersion must increase with any change that an older router would misread.
	ledgerFormatVersion = 1
	// openDayCount is the number of most recent days whose claims can still be changed.
	openDayCount = 3
)

// ledger is the stored document for one month of one scope. It holds all days of the month, so that
// one compare-and-swap enforces both the daily and the monthly limit.
type ledger struct {
	FormatVersion int `json:"format"`
	// ClosedTotal is the sum of the claims of the days before FirstOpenDay.
	ClosedTotal  microUSD `json:"closed,omitempty"`
	FirstOpenDay epochDay `json:"openFrom,omitempty"`
	// Claims is keyed by day, and then by router ID.
	Claims map[epochDay]map[string]claim `json:"days"`
}

// claim is one router's usage on one day. It holds totals rather than deltas, so a write with an
// unknown outcome can be retried safely.
type claim struct {
	// Claimed is the sum of committed costs, reservations and unused lease.
	Claimed microUSD `json:"claimed"`
	// Spent is the part of Claimed that is committed costs.
	Spent microUSD `json:"spent,omitempty"`
	// RevocationCount is the number of lease revocations that the router has acknowledged.
	RevocationCount int `json:"recalls,omitempty"`
}

// ledgerLocation is where a ledger is stored.
type ledgerLocation struct {
	bucket state.Bucket
	key    string
	ttl    time.Duration
}

// locateLedger returns the storage location of the ledger for id. The key is "app/YYYY-MM" for the pool, and
// "SCOPE/YYYY-MM/HASH" for other scopes.
func (l *Limiter) locateLedger(ctx context.Context, id accountID) (ledgerLocation, error) {
	location := ledgerLocation{
		bucket: state.BucketPool,
		key:    id.scope + "/" + id.day.getStart().Format("2006-01"),
		ttl:    id.day.getNextMonthStart().AddDate(0, 0, openDayCount).Sub(id.day.getStart()),
	}
	if id.scope == spend.ScopeApp {
		return location, nil
	}
	callerHash, err := l.hasher.Hash(ctx, id.caller)
	location.bucket = state.BucketCallerLedgers
	location.key += "/" + callerHash
	return location, err
}

// parseLedger decodes value as a JSON ledger. It returns an empty ledger for a nil value.
func parseLedger(value []byte) (*ledger, error) {
	if value == nil {
		return &ledger{FormatVersion: ledgerFormatVersion}, nil
	}
	parsed := &ledger{}
	if err := json.Unmarshal(value, parsed); err != nil {
		return nil, fmt.Errorf("spend ledger is corrupt: %w", err)
	}
	if parsed.FormatVersion != ledgerFormatVersion {
		return nil, fmt.Errorf("spend ledger has unsupported format %d; this version supports only format %d",
			parsed.FormatVersion, ledgerFormatVersion)
	}
	return parsed, nil
}

// sumOtherClaims returns the totals for day and for its month, excluding the claim of routerID on day.
func (l *ledger) sumOtherClaims(routerID string, day epochDay) (claimed, spent periodAmounts) {
	claimed.month = l.ClosedTotal
	spent.month = l.ClosedTotal
	for claimDay, claims := range l.Claims {
		for claimRouterID, c := range claims {
			if claimDay == day && claimRouterID == routerID {
				continue
			}
			claimed.month += c.Claimed
			spent.month += c.Spent
			if claimDay == day {
				claimed.day += c.Claimed
				spent.day += c.Spent
			}
		}
	}
	return claimed, spent
}

func (l *ledger) setClaim(routerID string, day epochDay, c claim) {
	if l.Claims == nil {
		l.Claims = map[epochDay]map[string]claim{}
	}
	if l.Claims[day] == nil {
		l.Claims[day] = map[string]claim{}
	}
	l.Claims[day][routerID] = c
	l.closeDaysBefore(day - openDayCount + 1)
}

// closeDaysBefore compacts the claims of earlier days into ClosedTotal, which bounds the document's size.
func (l *ledger) closeDaysBefore(firstOpenDay epochDay) {
	l.FirstOpenDay = max(l.FirstOpenDay, firstOpenDay)
	for day, claims := range l.Claims {
		if day >= l.FirstOpenDay {
			continue
		}
		for _, c := range claims {
			l.ClosedTotal += c.Claimed
		}
		delete(l.Claims, day)
	}
}
