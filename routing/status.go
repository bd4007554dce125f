package routing

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/breaker"
	"github.com/evalloop/evalloop/routing/internal/catalog"
	"github.com/evalloop/evalloop/routing/internal/picker"
	"github.com/evalloop/evalloop/routing/internal/plan"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// Order is a profile's current failover order, for a request that is neither a probe nor diverted to share load.
type Order struct {
	Profile string           `json:"profile"`
	Tier    Tier             `json:"tier,omitempty"`
	Quality *scorecard.Query `json:"quality,omitempty"`
	// Guards and HedgeAfter are the profile's settings.
	Guards     map[string]any `json:"guards,omitempty"`
	HedgeAfter string         `json:"hedgeAfter,omitempty"`
	Lists      []OrderedList  `json:"lists"`
}

// OrderedList is one provider's models in one phase.
type OrderedList struct {
	Phase    stats.Phase `json:"phase"`
	Provider string      `json:"provider"`
	// Note says why scores could not order the list.
	Note   string         `json:"note,omitempty"`
	Models []OrderedModel `json:"models"`
}

// OrderedModel is a model in a list, with the reason for its rank.
type OrderedModel struct {
	ID       string              `json:"id"`
	Reason   string              `json:"reason"`
	Evidence *scorecard.Evidence `json:"evidence,omitempty"`
	// Origin says how a model that the config does not name was added to the list.
	Origin string `json:"origin,omitempty"`
	// Skipped says why requests currently skip the model.
	Skipped string `json:"skipped,omitempty"`
	// Guarded names the guard violation that demoted the model.
	Guarded string `json:"guarded,omitempty"`
	// Probe and Load are the fractions of requests that start with the model: for exploration, and for load sharing.
	Probe *CallShare `json:"probe,omitempty"`
	Load  *CallShare `json:"load,omitempty"`
	// Hedge describes the delay after which the next model is started.
	Hedge string `json:"hedge,omitempty"`
}

// CallShare is a fraction of requests, from 0 to 1, and the reason for it.
type CallShare struct {
	Share  float64 `json:"share"`
	Reason string  `json:"reason"`
}

// ListModelIDs returns the model IDs of every list, in order.
func (o Order) ListModelIDs() []string {
	var ids []string
	for _, list := range o.Lists {
		for _, model := range list.Models {
			ids = append(ids, model.ID)
		}
	}
	return ids
}

// ExplainOrder returns a profile's order. The error for an unknown profile is an *UnknownModelError.
func (r *Router) ExplainOrder(profile string) (Order, error) {
	now := r.now()
	profilePlan, found := r.snapshots.getSnapshot(now).Plans[plan.Key{Profile: profile}]
	if !found {
		return Order{}, r.newUnknownModelError(profile)
	}
	order := Order{
		Profile:    profile,
		Quality:    profilePlan.Quality,
		Guards:     profilePlan.Profile.Guards.ToConfigMap(),
		HedgeAfter: r.config.Profiles[profile].HedgeAfter,
		Lists:      []OrderedList{},
	}
	if !profilePlan.IsRoute {
		order.Tier = Tier(profilePlan.Tier)
	}

	targets := profilePlan.Targets
	for i, target := range targets {
		if i == 0 || target.List != targets[i-1].List {
			order.Lists = append(order.Lists, OrderedList{
				Phase:    target.List.Phase,
				Provider: target.List.Endpoint.Name,
				Note:     target.RankingNote,
			})
		}
		model := r.describeTarget(target, now)
		if hedging := profilePlan.Profile.Hedging; hedging.IsEnabled() && i < len(targets)-1 {
			model.Hedge = describeHedging(hedging, target)
		}
		list := &order.Lists[len(order.Lists)-1]
		list.Models = append(list.Models, model)
	}
	return order, nil
}

func (r *Router) describeTarget(target *plan.Target, now time.Time) OrderedModel {
	model := OrderedModel{ID: target.Model.ID, Reason: target.Reason, Evidence: target.Evidence, Origin: target.Origin}
	if reason := r.selector.Pick(target, picker.Info{Filter: picker.AcceptAll{}, Now: now}).SkipReason; reason != nil {
		model.Skipped = reason.Message
	}
	if target.Order != nil {
		model.Guarded = target.GetAdaptiveState().GuardViolation
		model.Probe = describeProbeShare(target)
		model.Load = describeLoadShare(target, now)
	}
	return model
}

func describeProbeShare(target *plan.Target) *CallShare {
	switch probe := target.GetAdaptiveState().Probe; {
	case probe.Share == 0:
		return nil
	case !target.Tracker.CanProbe():
		return &CallShare{Reason: "probes are paused until the next live scorecard"}
	default:
		return newCallShare(probe.Share, probe.Reason)
	}
}

func describeLoadShare(target *plan.Target, now time.Time) *CallShare {
	for rank, share := range target.Order.ComputeLoadShares(now) {
		switch {
		case rank != target.Rank:
		case target.Order.IsLeaderStalled(now):
			return newCallShare(share, "standby for the leader, which is stalled: its pending attempts have no response")
		case share < 1:
			return newCallShare(share, "the leader was recently rate-limited, so models with similar scores share its load")
		}
	}
	return nil
}

// newCallShare rounds share to five decimal places.
func newCallShare(share float64, reason string) *CallShare {
	return &CallShare{Share: math.Round(share*1e5) / 1e5, Reason: reason}
}

func describeHedging(hedging plan.Hedging, target *plan.Target) string {
	formatDelay := func(stream bool) string {
		if delay := hedging.ComputeDelay(target, stream); delay > 0 {
			return "after " + delay.Round(time.Millisecond).String()
		}
		return "disabled until p95 latency is measured"
	}
	return fmt.Sprintf("%s; for a stream, %s", formatDelay(false), formatDelay(true))
}

// ListCandidates returns every model that the router can call now. The result is sorted, so that a change of
// failover order does not change the document.
func (r *Router) ListCandidates() *candidates.Candidates {
	now := r.now()
	byKey := map[plan.ModelKey]*candidates.Model{}
	for _, profilePlan := range r.snapshots.getSnapshot(now).Plans {
		for _, target := range profilePlan.Targets {
			if !isCandidate(target) {
				continue
			}
			key := plan.NewModelKey(target.Model.Provider, target.Model.ID)
			model := byKey[key]
			if model == nil {
				model = &candidates.Model{ID: target.Model.ID, Provider: key.Provider, Alias: target.Model.Alias}
				byKey[key] = model
			}
			// Lists may spell an ID in different case, and the document must not depend on iteration order.
			model.ID = min(model.ID, target.Model.ID)
			model.Roles = append(model.Roles, formatRole(target.List.Phase, profilePlan.Tier))
		}
	}

	document := &candidates.Candidates{Source: r.config.Name, GeneratedAt: schema.NewTimestamp(now)}
	for _, model := range byKey {
		slices.Sort(model.Roles)
		model.Roles = slices.Compact(model.Roles)
		document.Models = append(document.Models, *model)
	}
	slices.SortFunc(document.Models, func(a, b candidates.Model) int {
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.ID, b.ID))
	})
	return document
}

// isCandidate reports whether target is a specific model that may serve chat requests.
func isCandidate(target *plan.Target) bool {
	return !target.IsAutoRouter && slices.ContainsFunc(target.Deployments, func(deployment plan.Deployment) bool {
		return deployment.CatalogEntry == nil || deployment.CatalogEntry.Chat != providers.No
	})
}

func formatRole(phase stats.Phase, tier string) string {
	if phase == stats.PhaseFree {
		return "free:" + tier
	}
	return string(phase)
}

// minFreePoolSize is the smallest number of free models that allows failover.
const minFreePoolSize = 2

// ModelCheck is the result of resolving the lists against the providers' catalogs.
type ModelCheck struct {
	// OK is false if a catalog cannot be fetched, or a list is undersized.
	OK       bool            `json:"ok"`
	Catalogs []CatalogStatus `json:"catalogues"`
	Lists    []ListReport    `json:"lists"`
	// UndersizedLists names the lists that lost every model, and the free pools with fewer than two.
	UndersizedLists []string `json:"short"`
	// ChargedModels has each model of a list or a route that costs money on the router's keys.
	ChargedModels []ChargedModel `json:"charged"`
}

// CatalogStatus describes a Provider's last successful catalog fetch, and the Problem if a later fetch failed.
type CatalogStatus = catalog.Status

// ListReport is one resolved list, and how it differs from the config.
type ListReport struct {
	// List is the list's path in the config, such as "free.fast".
	List     string `json:"list"`
	Provider string `json:"provider"`
	catalog.ResolvedList
}

// ChargedModel says what the router knows about a model's price.
type ChargedModel struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
	// PriceSource is "config" or "catalogue". It is empty if the price is unknown, and a high default is assumed.
	PriceSource string `json:"priceFrom,omitempty"`
	// MissingFromCatalog means that the provider's catalog was fetched, and does not list the model.
	MissingFromCatalog bool `json:"uncatalogued,omitempty"`
}

// CheckModels fetches every catalog now. The router also does so daily.
func (r *Router) CheckModels(ctx context.Context) ModelCheck {
	r.catalogs.RefreshAll(ctx)
	return r.LastModelCheck()
}

// LastModelCheck returns the result for the catalogs that are already loaded. It contacts no provider.
func (r *Router) LastModelCheck() ModelCheck {
	lists := r.snapshots.getSnapshot(r.now()).Lists
	check := ModelCheck{
		Catalogs:        append([]CatalogStatus{}, r.catalogs.ListStatuses()...),
		Lists:           []ListReport{},
		UndersizedLists: []string{},
		ChargedModels:   r.listChargedModels(lists),
	}
	for _, report := range lists.Reports {
		check.Lists = append(check.Lists, ListReport{List: report.Path, Provider: report.Provider, ResolvedList: report.Resolved})
		modelCount := len(report.Resolved.Entries)
		if (report.IsFreePool && modelCount < minFreePoolSize) || (modelCount == 0 && len(report.Resolved.Dropped) > 0) {
			check.UndersizedLists = append(check.UndersizedLists, report.Path)
		}
	}
	hasCatalogProblem := slices.ContainsFunc(check.Catalogs, func(status CatalogStatus) bool { return status.Problem != "" })
	check.OK = len(check.UndersizedLists) == 0 && !hasCatalogProblem
	return check
}

func (r *Router) listChargedModels(lists *plan.ResolvedLists) []ChargedModel {
	models := []ChargedModel{}
	for key, deployment := range lists.Charged {
		models = append(models, ChargedModel{
			Provider:           key.Provider,
			ID:                 deployment.Model,
			PriceSource:        deployment.Price.Source,
			MissingFromCatalog: deployment.CatalogEntry == nil && r.catalogs.Get(key.Provider) != nil,
		})
	}
	slices.SortFunc(models, func(a, b ChargedModel) int {
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.ID, b.ID))
	})
	return models
}

// BreakerHealth is the State of one model's or key's circuit: "closed", "open", "probing" or "resting" (in cooldown).
type BreakerHealth = breaker.Health

// ListBreakers returns the circuits that were used recently or are in cooldown.
func (r *Router) ListBreakers() []BreakerHealth {
	return r.breaker.Snapshot()
}

// Spend returns the usage and limits of the router's pool, or nil if the config sets no spend limit.
func (r *Router) Spend(ctx context.Context) (*spend.Report, error) {
	if !r.spend.RequiresReservation(nil, spend.Share{}, false) {
		return nil, nil
	}
	report, err := r.spend.GetPoolReport(ctx)
	if err != nil {
		return nil, err
	}
	return &report, nil
}

// ShareSpend returns the usage and limits of share.
func (r *Router) ShareSpend(ctx context.Context, share spend.Share) (spend.Report, error) {
	return r.spend.GetShareReport(ctx, share)
}

// CallerSpend returns the usage and limits of caller.
func (r *Router) CallerSpend(ctx context.Context, caller string) (spend.CallerReport, error) {
	return r.spend.GetCallerReport(ctx, caller)
}
