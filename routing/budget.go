package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/budget"
	"github.com/evalloop/evalloop/routing/internal/cost"
	"github.com/evalloop/evalloop/routing/internal/picker"
	"github.com/evalloop/evalloop/stats"
)

// Values of Error.Scope, in addition to those of package spend.
const (
	// ScopeCall is the request's own MaxUSD.
	ScopeCall = "call"
	// ScopeUnconfirmed means that the spend ledgers are unavailable, so nothing may be spent.
	ScopeUnconfirmed = "unconfirmed"
)

// reservation is the output limit and the spend that an attempt may use.
type reservation struct {
	// maxTokens is the output limit, or 0 for none.
	maxTokens int
	// maxTokensFromSpendLimit means that maxTokens was set only to enforce a spend limit.
	maxTokensFromSpendLimit bool
	worstCaseUSD            float64
	// markup is the price multiplier that worstCaseUSD covers, or 0 if no spend limit applies.
	markup float64
	// ledger is nil if no ledger limits the attempt.
	ledger *budget.Reservation
	// surcharge is zero until getEstimator computes it.
	surcharge providers.Surcharge
}

// getEstimator returns the attempt's cost estimator. The surcharge is computed lazily, because computing it inspects
// the request body.
func (a *attempt) getEstimator() cost.Estimator {
	deployment := a.Deployment
	if a.reservation.surcharge.Markup == 0 {
		a.reservation.surcharge = deployment.Endpoint.Traits.EstimateSurcharge(a.call.body, deployment.Model)
	}
	return cost.Estimator{
		Request:      a.call.body,
		Price:        &deployment.Price,
		CatalogEntry: deployment.CatalogEntry,
		Surcharge:    a.reservation.surcharge,
	}
}

// reserveSpend sets the attempt's output limit, and reserves its worst-case cost under every limit that applies.
func (a *attempt) reserveSpend(ctx context.Context) *picker.SkipReason {
	c := a.call
	if !c.body.IsEmbedding() {
		a.reservation.maxTokens = cost.ClampOutputTokens(cmp.Or(c.body.MaxTokens, c.plan.Profile.MaxTokens), a.Deployment.CatalogEntry)
	}
	if !a.Deployment.IsCharged(c.body) {
		return nil
	}
	usesLedger := c.router.spend.RequiresReservation(c.request.SpendCap, c.request.Share, a.CallerKey != "")
	if !usesLedger && c.request.MaxUSD == nil {
		return nil
	}

	// A wider choice of hosts than the request asked for does not justify a lower output limit.
	surcharge := a.getEstimator().Surcharge
	reason := a.reserveSpendAtMarkup(ctx, surcharge.MaxMarkup, usesLedger, surcharge.MaxMarkup == surcharge.Markup)
	if reason != nil && reason.BudgetScope != ScopeUnconfirmed && surcharge.MinMarkup < surcharge.MaxMarkup {
		// Retry with a price ceiling that excludes the more expensive hosts.
		return a.reserveSpendAtMarkup(ctx, surcharge.MinMarkup, usesLedger, true)
	}
	return reason
}

// reserveSpendAtMarkup reserves the worst case at markup times the price. With mayShrink, an output limit that
// the request did not set may be lowered to fit.
func (a *attempt) reserveSpendAtMarkup(ctx context.Context, markup float64, usesLedger, mayShrink bool) *picker.SkipReason {
	c := a.call
	estimator := a.getEstimator()
	worstCase := estimator.EstimateWorstCase(markup, cost.OutputLimits{
		Requested: a.reservation.maxTokens,
		Default:   c.router.spend.MaxTokens(),
		Min:       budget.MinOutputTokens,
	})
	usesDefaultLimit := worstCase.Shrinkable
	worstCase.Shrinkable = usesDefaultLimit && mayShrink

	if maxUSD := c.request.MaxUSD; maxUSD != nil && !worstCase.ShrinkToFit(*maxUSD-c.recordedUSD-c.reservedUSD, budget.MinOutputTokens) {
		return newBudgetReason(ScopeCall, a.describeWorstCase()+" exceeds maxUsd", 0)
	}
	if usesLedger {
		if reason := a.reserveInLedgers(ctx, worstCase); reason != nil {
			return reason
		}
		worstCase.MaxTokens = a.reservation.ledger.MaxTokens
	}

	if usesDefaultLimit {
		a.reservation.maxTokens = worstCase.MaxTokens
		a.reservation.maxTokensFromSpendLimit = true
	}
	a.reservation.markup = markup
	a.reservation.worstCaseUSD = worstCase.ComputeUSD()
	c.reservedUSD += a.reservation.worstCaseUSD
	return nil
}

func (a *attempt) reserveInLedgers(ctx context.Context, worstCase cost.WorstCase) *picker.SkipReason {
	c := a.call
	var err error
	a.reservation.ledger, err = c.router.spend.Reserve(ctx, budget.ReserveRequest{
		Caller:            c.request.Caller,
		Cap:               c.request.SpendCap,
		Share:             c.request.Share,
		OwnKey:            a.CallerKey != "",
		PromptUSD:         worstCase.PromptUSD,
		USDPerOutputToken: worstCase.USDPerOutputToken,
		MaxTokens:         worstCase.MaxTokens,
		Shrinkable:        worstCase.Shrinkable,
	})
	if err == nil {
		return nil
	}
	if limitErr, isLimitErr := errors.AsType[*budget.LimitError](err); isLimitErr {
		message := a.describeWorstCase() + " exceeds the remaining spend limit for the " + limitErr.Period
		return newBudgetReason(limitErr.Scope, message, limitErr.ResetsAt.Sub(c.router.now()))
	}
	return newBudgetReason(ScopeUnconfirmed, "cannot reserve budget: the spend ledger store is unavailable", 0)
}

// describeWorstCase returns the phrase for the worst-case cost in error messages, including any surcharge or assumption
// that raises the estimate.
func (a *attempt) describeWorstCase() string {
	switch markup := a.reservation.surcharge.MinMarkup; {
	case a.call.body.LinksFiles:
		return "worst-case cost (assuming that a file given by URL or ID fills the context window)"
	case markup > 1:
		return fmt.Sprintf("worst-case cost (%v times the list price, for the requested service tier or modality)", markup)
	default:
		return "worst-case cost"
	}
}

func newBudgetReason(scope, message string, resetsIn time.Duration) *picker.SkipReason {
	reason := picker.NewSkipReason(providers.KindBudget, message)
	reason.BudgetScope = scope
	reason.RetryAfter = resetsIn
	return reason
}

// commitSpend replaces the attempt's reservation by its actual cost, and returns that cost.
func (a *attempt) commitSpend(failure *providers.Failure, usage providers.Usage, duration time.Duration) float64 {
	c := a.call
	usd := usage.CostUSD
	if !usage.CostKnown {
		usd = a.estimateCost(failure, usage, duration)
	}
	a.reservation.ledger.Commit(usd)
	c.recordedUSD += usd
	c.reservedUSD -= a.reservation.worstCaseUSD

	if usd > 0 && a.Target.List.Phase == stats.PhaseFree && !a.Deployment.IsCharged(c.body) {
		// A free model has started to charge. A refreshed catalog drops it from the list.
		c.router.catalogs.RequestRefresh(a.Deployment.Endpoint.Name)
	}
	return usd
}

func (a *attempt) estimateCost(failure *providers.Failure, usage providers.Usage, duration time.Duration) float64 {
	if !a.Deployment.IsCharged(a.call.body) || (failure != nil && !failure.Billed) {
		return 0
	}
	estimator := a.getEstimator()
	usd := estimator.EstimateBilledUSD(cost.Outcome{
		Usage:          usage,
		Failure:        failure,
		Duration:       duration,
		MaxTokens:      a.reservation.maxTokens,
		ReservedMarkup: a.reservation.markup,
	})
	if usd > 0 && a.Deployment.Price.IsDefault {
		a.call.router.warnUnknownPrice(a.Deployment.Endpoint.Name)
	}
	return usd
}

func (r *Router) warnUnknownPrice(provider string) {
	r.priceWarnings[provider].Do(func() {
		r.log.Warn("model price is unknown; assuming $15 per million prompt tokens and $75 per million completion tokens; "+
			"set the provider's prices",
			"provider", provider)
	})
}
