package budget

import (
	"cmp"
	"context"
	"fmt"
	"sort"

	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/spend"
)

// MinOutputTokens is the lower bound for shrinking an output limit. A shorter response would be unusable.
const MinOutputTokens = 256

// ReserveRequest describes the maximum cost of one attempt, and the limits that apply to it.
type ReserveRequest struct {
	// Caller may be empty. In that case only the limits of the pool and of Share apply.
	Caller string
	// Cap lowers the per-caller limit. If OwnKey is set, it is the only limit.
	Cap *spend.Limits
	// OwnKey means that the attempt uses the caller's provider key instead of the router's.
	OwnKey bool
	Share  spend.Share

	PromptUSD         float64
	USDPerOutputToken float64
	// MaxTokens is the output token limit. 0 means Limiter.MaxTokens.
	MaxTokens int
	// Shrinkable allows lowering MaxTokens, down to MinOutputTokens, to fit the remaining budget.
	Shrinkable bool
}

func (r *ReserveRequest) validate() error {
	if !isValidUSD(r.PromptUSD) || !isValidUSD(r.USDPerOutputToken) || r.MaxTokens < 0 {
		return fmt.Errorf("invalid cost estimate: PromptUSD=%v, MaxTokens=%d, USDPerOutputToken=%v",
			r.PromptUSD, r.MaxTokens, r.USDPerOutputToken)
	}
	if r.Caller == "" && convertLimits(r.Cap) != noLimit {
		return ErrCapRequiresCaller
	}
	return nil
}

// computeCost returns the cost of the prompt plus outputTokens. It returns at least 1, so that a limit of zero rejects
// every paid attempt.
func (r *ReserveRequest) computeCost(outputTokens int) microUSD {
	return max(1, convertCostToMicroUSD(r.PromptUSD+r.USDPerOutputToken*float64(outputTokens)))
}

// findMaxTokens returns the largest output token limit whose cost does not exceed amount.
func (r *ReserveRequest) findMaxTokens(amount microUSD) int {
	if r.computeCost(r.MaxTokens) <= amount {
		return r.MaxTokens
	}
	return sort.Search(r.MaxTokens, func(tokens int) bool { return r.computeCost(tokens+1) > amount })
}

// Indexes of Reservation.accounts.
const (
	callerAccountIndex = iota
	shareAccountIndex
	poolAccountIndex
	maxAccountsPerReservation
)

// Reservation is budget reserved for one attempt. Call Commit when the attempt ends.
type Reservation struct {
	// MaxTokens is the output token limit that the attempt must be sent with.
	MaxTokens int

	limiter *Limiter
	amount  microUSD
	// accounts has nil for each scope that does not apply. Commit clears it.
	accounts [maxAccountsPerReservation]*account
}

// Reserve reserves the request's maximum cost in all applicable ledgers, or in none. It returns a
// *LimitError, ErrUnconfirmed, ErrCapRequiresCaller or ctx.Err().
func (l *Limiter) Reserve(ctx context.Context, request ReserveRequest) (*Reservation, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	request.MaxTokens = cmp.Or(request.MaxTokens, l.maxTokens)
	reservation := &Reservation{limiter: l, amount: request.computeCost(request.MaxTokens)}
	if err := reservation.addApplicableAccounts(ctx, &request); err != nil {
		reservation.Commit(0)
		return nil, err
	}
	reservation.MaxTokens = request.findMaxTokens(reservation.amount)
	return reservation, nil
}

// addApplicableAccounts reserves from every account whose limit applies to request. It reserves from the caller's
// account first, so that a caller who is over their limit never reserves from the pool.
func (r *Reservation) addApplicableAccounts(ctx context.Context, request *ReserveRequest) error {
	limiter := r.limiter
	minAmount := r.amount
	if request.Shrinkable {
		minAmount = request.computeCost(min(request.MaxTokens, MinOutputTokens))
	}
	today := toEpochDay(limiter.options.Now())

	if scope, limit := limiter.getCallerLimit(request.Cap, request.OwnKey); request.Caller != "" && limit != noLimit {
		id := accountID{scope: scope, caller: statesync.DigestCaller(request.Caller), day: today}
		if err := r.addAccount(ctx, callerAccountIndex, id, limit, minAmount); err != nil {
			return err
		}
	}
	if request.OwnKey {
		return nil
	}
	if limit := convertLimits(request.Share.Limits); limit != noLimit {
		id := accountID{scope: spend.ScopeShare, caller: statesync.DigestCaller(request.Share.Name), day: today}
		if err := r.addAccount(ctx, shareAccountIndex, id, limit, minAmount); err != nil {
			return err
		}
	}
	return r.addAccount(ctx, poolAccountIndex, accountID{scope: spend.ScopeApp, day: today}, limiter.poolLimit, minAmount)
}

func (l *Limiter) getCallerLimit(spendCap *spend.Limits, usesCallerKey bool) (scope string, limit periodAmounts) {
	if usesCallerKey {
		return spend.ScopeOwnKey, convertLimits(spendCap)
	}
	return spend.ScopeCaller, l.perCallerLimit.clampAmounts(convertLimits(spendCap))
}

// addAccount reserves r.amount in one more account. If that account grants less, the reservation
// shrinks in the earlier accounts too.
func (r *Reservation) addAccount(ctx context.Context, index int, id accountID, limit periodAmounts, minAmount microUSD) error {
	request := amountRequest{limit: limit, minAmount: minAmount, maxAmount: r.amount}
	account, granted, err := r.limiter.reserveInAccount(ctx, id, request)
	if err != nil {
		return err
	}
	if granted < r.amount {
		r.limiter.mu.Lock()
		r.updateAccounts(r.amount-granted, 0)
		r.limiter.mu.Unlock()
	}
	r.accounts[index] = account
	r.amount = granted
	return nil
}

// Commit replaces the reservation with the actual cost, even if that is higher, on the day of the
// reservation. If costUSD is negative or NaN, it records the full reserved amount. It never waits for
// the store. Calls after the first, and calls on a nil Reservation, are no-ops.
func (r *Reservation) Commit(costUSD float64) {
	if r == nil {
		return
	}
	cost := r.amount
	if costUSD >= 0 {
		cost = convertCostToMicroUSD(costUSD)
	}
	r.limiter.mu.Lock()
	defer r.limiter.mu.Unlock()
	r.updateAccounts(r.amount, cost)
	clear(r.accounts[:])
}

// updateAccounts releases an amount and records cost in each account. The caller holds Limiter.mu.
func (r *Reservation) updateAccounts(released, cost microUSD) {
	for _, account := range r.accounts {
		if account == nil {
			continue
		}
		account.reserved -= released
		account.spent = min(account.spent+cost, maxAmount)
		account.idleTicks = 0
		if account.isOverdrawn() || account.isPrefetchDisabled() {
			r.limiter.startSync(account)
		}
	}
}
