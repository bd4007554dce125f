package routing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/adaptive"
	"github.com/evalloop/evalloop/routing/internal/breaker"
	"github.com/evalloop/evalloop/routing/internal/catalog"
	"github.com/evalloop/evalloop/routing/internal/cost"
	"github.com/evalloop/evalloop/routing/internal/plan"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// This file resolves a valid Config's defaults and inheritance into the inputs of package plan.

// applyDefaults returns a copy with a name, the built-in profiles, and a tier in each profile.
func (c Config) applyDefaults() Config {
	c.Name = cmp.Or(c.Name, DefaultName)

	// Free models may train on prompts, so they are implied only if the config has no list at all.
	_, hasDefaultProvider := c.Providers[providers.DefaultProvider]
	if hasDefaultProvider && c.Free == nil && c.Paid == nil && len(c.Fallbacks) == 0 {
		c.Free = &FreeList{}
	}

	profiles := map[string]Profile{
		"reliable": {Quality: &scorecard.Query{Task: "availability", Metric: "success_rate"}},
		"quickest": {Quality: &scorecard.Query{Task: "latency", Metric: "time_per_answer_ms"}},
	}
	for _, tier := range tiers {
		profiles[string(tier)] = Profile{Tier: tier}
	}
	maps.Copy(profiles, c.Profiles)
	for name, profile := range profiles {
		if slices.Contains(tiers, Tier(name)) {
			profile.Tier = cmp.Or(profile.Tier, Tier(name))
		}
		profile.Tier = cmp.Or(profile.Tier, Fast)
		profiles[name] = profile
	}
	c.Profiles = profiles
	return c
}

// newEndpoint returns the endpoint of the provider called name. A custom adapter needs no key.
func (p *ProviderConfig) newEndpoint(
	name string, adapter providers.Provider, isCustomAdapter bool, circuits *breaker.Breaker,
) *plan.Endpoint {
	endpoint := &plan.Endpoint{
		Name:       name,
		Adapter:    adapter,
		Traits:     providers.GetTraits(cmp.Or(p.Type, name)),
		APIKey:     strings.TrimSpace(p.APIKey),
		AnyModel:   p.AnyModel,
		NoTraining: p.Privacy == NoTraining,
		Prices:     map[string]*providers.Price{},
		Reasoning:  p.Reasoning,
		Aliases:    p.Aliases,
		// Routers store and share circuits under these names.
		FreeKeyCircuit: circuits.GetCircuit(name + " key, free models"),
		PaidKeyCircuit: circuits.GetCircuit(name + " key, paid models"),
	}
	endpoint.Ready = endpoint.APIKey != "" || !endpoint.Traits.RequiresKey || isCustomAdapter
	for model, price := range p.Prices {
		endpoint.Prices[model] = cost.NewTokenPrice(*price.PromptUSDPerMTok, *price.CompletionUSDPerMTok)
	}
	return endpoint
}

// resolveProfile merges the profile called name with the router's settings. The name "" gives the router's
// settings alone, without lists.
func (c *Config) resolveProfile(name string, endpoints map[string]*plan.Endpoint) *plan.Profile {
	profile := c.Profiles[name]
	paid := cmp.Or(profile.Paid, c.Paid)
	resolved := &plan.Profile{
		Name:             name,
		Text:             plan.Variant{Tier: string(profile.Tier)},
		Images:           plan.Variant{Tier: string(Vision)},
		Quality:          profile.Quality,
		ListBudget:       cmp.Or(profile.Budget, c.Budget, DefaultBudget),
		RouteBudget:      cmp.Or(profile.Budget, DefaultRouteBudget),
		Private:          profile.Private,
		MaxTokens:        profile.MaxTokens,
		Temperature:      profile.Temperature,
		AllowsPaidExtras: paid != nil && paid.Allow,
		ProbeShare:       *cmp.Or(profile.ProbeShare, c.ProbeShare, new(float64(adaptive.DefaultProbeShare))),
		Guards:           profile.Guards,
		Hedging:          parseHedging(profile.HedgeAfter),
	}
	for _, step := range profile.Route {
		resolved.Route = append(resolved.Route, plan.RouteStep(step))
	}
	if name != "" && len(profile.Route) == 0 {
		resolved.Text.Lists = c.buildListSpecs(name, profile.Tier, endpoints)
		resolved.Images.Lists = c.buildListSpecs(name, Vision, endpoints)
	}
	return resolved
}

// parseHedging returns the zero value for an empty or invalid hedgeAfter.
func parseHedging(hedgeAfter string) plan.Hedging {
	delay, _ := time.ParseDuration(hedgeAfter)
	return plan.Hedging{Delay: delay, AtP95: strings.EqualFold(hedgeAfter, HedgeAtP95)}
}

// buildListSpecs returns a profile's lists for tier, in phase order. A list that the profile omits is the router's.
func (c *Config) buildListSpecs(profileName string, tier Tier, endpoints map[string]*plan.Endpoint) []plan.ListSpec {
	profile := c.Profiles[profileName]
	selectLists := func(isSetInProfile bool) (lists *Lists, pathPrefix string) {
		if isSetInProfile {
			return &profile.Lists, "profiles." + profileName + "."
		}
		return &c.Lists, ""
	}

	var specs []plan.ListSpec
	if lists, prefix := selectLists(profile.Free != nil); lists.Free.isEnabled() {
		endpoint := endpoints[cmp.Or(lists.Free.Provider, providers.DefaultProvider)]
		specs = append(specs, newFreeListSpec(prefix+"free."+string(tier), endpoint, lists.Free, tier))
	}
	if lists, prefix := selectLists(profile.Paid != nil); lists.Paid.hasModels() {
		settings := plan.ListSettings{
			Path:              prefix + "paid",
			Phase:             stats.PhasePaid,
			Endpoint:          endpoints[cmp.Or(lists.Paid.Provider, providers.DefaultProvider)],
			First:             lists.Paid.First,
			RequiresCallerKey: !lists.Paid.Allow,
		}
		specs = append(specs, newListSpec(settings, lists.Paid.Models, lists.Paid.Discover, tier))
	}
	lists, prefix := selectLists(profile.Fallbacks != nil)
	for i, fallback := range lists.Fallbacks {
		settings := plan.ListSettings{
			Path:                   fmt.Sprintf("%sfallbacks[%d]", prefix, i),
			Phase:                  stats.PhaseFallback,
			Endpoint:               endpoints[fallback.Provider],
			AllowsRouterKeyForBYOK: fallback.AllowWithCallerKey,
			ConfiguredFree:         fallback.Free,
			ConfiguredNoTraining:   fallback.Privacy == NoTraining,
		}
		specs = append(specs, newListSpec(settings, fallback.Models, fallback.Discover, tier))
	}
	return specs
}

func newFreeListSpec(path string, endpoint *plan.Endpoint, free *FreeList, tier Tier) plan.ListSpec {
	models := free.getModels(tier)
	fill := endpoint.Traits.HasFreePool || len(models) == 0
	if free.Fill != nil {
		fill = *free.Fill
	}
	return plan.ListSpec{
		Settings: plan.ListSettings{
			Path:                   path,
			Phase:                  stats.PhaseFree,
			Endpoint:               endpoint,
			AllowsRouterKeyForBYOK: true,
			ConfiguredFree:         true,
		},
		Models: catalog.ListSpec{ModelIDs: models, Tier: string(tier), FillFreePool: fill},
	}
}

func newListSpec(settings plan.ListSettings, models []string, discover Discover, tier Tier) plan.ListSpec {
	// Only discovered and replacement models depend on the tier, so any other list is shared by all tiers.
	requiresImages := tier == Vision && (discover.Fill != nil || discover.ReplaceRetired)
	if requiresImages {
		settings.Path += ", for images"
	}
	return plan.ListSpec{
		Settings: settings,
		Models:   catalog.ListSpec{ModelIDs: models, RequiresImages: requiresImages, Discover: discover},
	}
}

// listCatalogSources returns a source for each ready endpoint that can list its models.
func (c *Config) listCatalogSources(planner *plan.Planner) []catalog.Source {
	modelsByProvider := map[string][]string{}
	for _, profile := range planner.Profiles {
		for _, step := range profile.Route {
			modelsByProvider[step.Provider] = append(modelsByProvider[step.Provider], step.Model)
		}
		for _, spec := range slices.Concat(profile.Text.Lists, profile.Images.Lists) {
			name := spec.Settings.Endpoint.Name
			modelsByProvider[name] = append(modelsByProvider[name], spec.Models.ModelIDs...)
		}
	}

	var sources []catalog.Source
	for _, name := range listSortedKeys(planner.Endpoints) {
		endpoint := planner.Endpoints[name]
		lister, canList := endpoint.Adapter.(providers.ModelLister)
		if !canList || !endpoint.Ready {
			continue
		}
		provider := c.Providers[name]
		slices.Sort(modelsByProvider[name])
		sources = append(sources, catalog.Source{
			Name:        name,
			ModelLister: lister,
			APIKey:      endpoint.APIKey,
			ModelIDs:    slices.Compact(modelsByProvider[name]),
			Identity:    strings.Join([]string{cmp.Or(provider.Type, name), provider.BaseURL, provider.Region}, " "),
		})
	}
	return sources
}
