package routing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/adaptive"
	"github.com/evalloop/evalloop/routing/internal/cache"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/schema"
)

// Limits of a config or a request.
const (
	// MaxBudget is the largest time budget.
	MaxBudget = time.Hour
	// MaxRouteSteps is the largest number of steps in a route.
	MaxRouteSteps = 20
	maxNameBytes  = 200
)

// Validate returns every problem of the config, as a schema.Problems.
func (c Config) Validate() error {
	_, err := c.validateAndCreateAdapters(nil)
	return err
}

// validateAndCreateAdapters validates the config and returns each provider's adapter, since creating an adapter
// validates its settings. A provider with an entry in custom uses that adapter instead.
func (c *Config) validateAndCreateAdapters(custom map[string]providers.Provider) (map[string]providers.Provider, error) {
	v := validator{providers: c.Providers}
	if c.Name != "" {
		v.validateName("name", c.Name)
	}
	v.validateBudget("budget", c.Budget)

	adapters := map[string]providers.Provider{}
	for _, name := range listSortedKeys(c.Providers) {
		v.validateProvider("providers."+name, name, c.Providers[name])
		adapters[name] = custom[name]
		if adapters[name] == nil {
			adapters[name] = v.createAdapter("providers."+name, name, c.Providers[name])
		}
	}

	v.validateLists("", c.Lists)
	v.validateProbeShare("probeShare", c.ProbeShare)
	c.Trust.Validate("trust", &v.problems)
	c.Spend.Validate("spend.", &v.problems)
	if c.RateLimit != nil {
		c.RateLimit.Validate("rateLimit.", &v.problems)
	}
	for _, name := range listSortedKeys(c.Profiles) {
		v.validateName("profiles."+name, name)
		v.validateProfile("profiles."+name+".", c.Profiles[name])
	}
	return adapters, v.problems.Err()
}

func (o *CallOptions) validate(config *Config) error {
	v := validator{providers: config.Providers}
	if o.Quality != nil {
		o.Quality.Validate("evalloop.quality.", &v.problems)
	}
	v.validateBudget("evalloop.budget", o.Budget)
	v.validateRoute("evalloop.route", o.Route)
	v.validateKey("the caller's key", o.APIKey)
	if o.CacheTTL < 0 || o.CacheTTL > cache.MaxTTL || (o.CacheTTL > 0 && o.CacheKey == "") {
		v.problems.Add("evalloop.cacheTtl", "requires cacheKey, and must be at most %v; got %v", cache.MaxTTL, o.CacheTTL)
	}
	if o.MaxUSD != nil {
		v.validateUSD("evalloop.maxUsd", o.MaxUSD)
	}
	if o.SpendCap != nil {
		o.SpendCap.Validate("evalloop.spendCap.", &v.problems)
		if o.Caller == "" {
			v.problems.Add("evalloop.spendCap", `requires a caller; set "user"`)
		}
	}
	return v.problems.Err()
}

// validator collects the problems of a config or of a request's options.
type validator struct {
	providers map[string]ProviderConfig
	problems  schema.Problems
}

// validateName adds a problem at path if name is empty, too long or contains control characters, which would corrupt a
// header, an event or terminal output.
func (v *validator) validateName(path, name string) {
	switch {
	case strings.TrimSpace(name) == "":
		v.problems.Add(path, "is missing")
	case len(name) > maxNameBytes:
		v.problems.Add(path, "must be at most %d bytes; got %d", maxNameBytes, len(name))
	case strings.ContainsFunc(name, unicode.IsControl):
		v.problems.Add(path, "must not contain control characters")
	}
}

func isValidName(name string) bool {
	var v validator
	v.validateName("", name)
	return len(v.problems) == 0
}

func (v *validator) validateBudget(path string, budget time.Duration) {
	if budget < 0 || budget > MaxBudget {
		v.problems.Add(path, "must be positive and at most %v; got %v", MaxBudget, budget)
	}
}

func (v *validator) validateProvider(path, name string, config ProviderConfig) {
	v.validateName(path, name)
	if strings.Contains(name, "/") {
		v.problems.Add(path, "provider name must not contain a slash, which is the separator in PROVIDER/MODEL")
	}
	v.validateKey(path+".apiKey", config.APIKey)
	v.validatePrivacy(path+".privacy", config.Privacy)
	for _, model := range listSortedKeys(config.Reasoning) {
		if effort := config.Reasoning[model]; !slices.Contains([]string{"none", "low", "medium", "high"}, effort) {
			v.problems.Add(path+".reasoning."+model, "must be none, low, medium or high; got %.60q", effort)
		}
	}
	for _, model := range listSortedKeys(config.Prices) {
		v.validateUSD(path+".prices."+model+".promptUsdPerMTok", config.Prices[model].PromptUSDPerMTok)
		v.validateUSD(path+".prices."+model+".completionUsdPerMTok", config.Prices[model].CompletionUSDPerMTok)
	}
}

func (v *validator) createAdapter(path, name string, config ProviderConfig) providers.Provider {
	adapter, err := providers.New(providers.Config{
		Type:            cmp.Or(config.Type, name),
		BaseURL:         config.BaseURL,
		Region:          config.Region,
		SendTemperature: config.SendTemperature,
	})
	if err != nil {
		v.problems.Add(path, "%v", err)
	}
	return adapter
}

func (v *validator) validatePrivacy(path, privacy string) {
	if privacy != "" && privacy != NoTraining {
		v.problems.Add(path, "must be %s or omitted; got %.60q", NoTraining, privacy)
	}
}

func (v *validator) validateUSD(path string, usd *float64) {
	if usd == nil {
		v.problems.Add(path, "is missing")
	} else if !(*usd >= 0 && *usd <= spend.MaxUSD) {
		v.problems.Add(path, "must be from 0 to %.0f USD; got %v", spend.MaxUSD, *usd)
	}
}

func (v *validator) validateKey(path, key string) {
	if strings.ContainsFunc(strings.TrimSpace(key), unicode.IsControl) {
		v.problems.Add(path, "must not contain line breaks or other control characters")
	}
}

func (v *validator) validateProviderReference(path, name string) {
	if name == "" {
		v.problems.Add(path, "is missing")
	} else if _, exists := v.providers[name]; !exists {
		configured := strings.Join(listSortedKeys(v.providers), ", ")
		v.problems.Add(path, "%.60q is not a configured provider (configured: %s)", name, cmp.Or(configured, "none"))
	}
}

func (v *validator) validateLists(prefix string, lists Lists) {
	if free := lists.Free; free.isEnabled() {
		v.validateProviderReference(prefix+"free.provider", cmp.Or(free.Provider, providers.DefaultProvider))
		for _, tier := range tiers {
			v.validateModels(prefix+"free."+string(tier), free.getModels(tier))
		}
	}

	if paid := lists.Paid; paid.hasModels() {
		v.validateProviderReference(prefix+"paid.provider", cmp.Or(paid.Provider, providers.DefaultProvider))
		v.validateModels(prefix+"paid.models", paid.Models)
		paid.Discover.Validate(prefix+"paid.discover", &v.problems)
	} else if paid != nil && paid.Allow {
		v.problems.Add(prefix+"paid.models", "is empty, but paid.allow is true; list at least one model")
	}

	for i, fallback := range lists.Fallbacks {
		path := fmt.Sprintf("%sfallbacks[%d]", prefix, i)
		v.validateProviderReference(path+".provider", fallback.Provider)
		v.validateModels(path+".models", fallback.Models)
		v.validatePrivacy(path+".privacy", fallback.Privacy)
		fallback.Discover.Validate(path+".discover", &v.problems)
		if len(fallback.Models) == 0 && fallback.Discover.Fill == nil {
			v.problems.Add(path+".models", "is empty; list at least one model, or set discover.fill")
		}
	}
}

func (v *validator) validateModels(path string, models []string) {
	for i, model := range models {
		modelPath := fmt.Sprintf("%s[%d]", path, i)
		v.validateName(modelPath, model)
		if slices.ContainsFunc(models[:i], func(earlier string) bool { return strings.EqualFold(earlier, model) }) {
			v.problems.Add(modelPath, "duplicate model %q", model)
		}
	}
}

func (v *validator) validateProfile(prefix string, profile Profile) {
	if profile.Tier != "" && !slices.Contains(tiers, profile.Tier) {
		v.problems.Add(prefix+"tier", "must be fast, strong or vision; got %q", profile.Tier)
	}
	if profile.Quality != nil {
		profile.Quality.Validate(prefix+"quality.", &v.problems)
	}
	v.validateBudget(prefix+"budget", profile.Budget)
	if profile.MaxTokens < 0 {
		v.problems.Add(prefix+"maxTokens", "must not be negative; got %d", profile.MaxTokens)
	}
	if temperature := profile.Temperature; temperature != nil && !(*temperature >= 0 && *temperature <= 2) {
		v.problems.Add(prefix+"temperature", "must be from 0 to 2; got %v", *temperature)
	}
	v.validateAdaptiveSettings(prefix, profile)
	v.validateLists(prefix, profile.Lists)
	v.validateRoute(prefix+"route", profile.Route)

	setsLists := profile.Free != nil || profile.Paid != nil || profile.Fallbacks != nil
	if len(profile.Route) > 0 && (profile.Quality != nil || setsLists) {
		v.problems.Add(prefix+"route", "has a fixed order, and cannot be combined with quality, free, paid or fallbacks")
	}
}

func (v *validator) validateAdaptiveSettings(prefix string, profile Profile) {
	v.validateProbeShare(prefix+"probeShare", profile.ProbeShare)
	profile.Validate(prefix, &v.problems)
	if len(profile.Route) > 0 && profile.Guards != (Guards{}) {
		v.problems.Add(prefix+"route", "has a fixed order, and cannot be combined with minSuccessRate, maxLatencyP95 or maxCostPerAnswer")
	}
	if hedging := parseHedging(profile.HedgeAfter); profile.HedgeAfter != "" && (!hedging.IsEnabled() || hedging.Delay > MaxBudget) {
		v.problems.Add(prefix+"hedgeAfter", "must be %s, or a positive duration of at most %v, such as 800ms; got %.60q",
			HedgeAtP95, MaxBudget, profile.HedgeAfter)
	}
}

func (v *validator) validateProbeShare(path string, share *float64) {
	if share != nil && !(*share >= 0 && *share <= adaptive.MaxProbeShare) {
		v.problems.Add(path, "must be a fraction from 0 to %v, such as %v; got %v",
			adaptive.MaxProbeShare, adaptive.DefaultProbeShare, *share)
	}
}

func (v *validator) validateRoute(path string, route []Step) {
	if route != nil && len(route) == 0 {
		v.problems.Add(path, "is empty; omit it to use the lists")
	}
	if len(route) > MaxRouteSteps {
		v.problems.Add(path, "has %d steps; the limit is %d", len(route), MaxRouteSteps)
		return
	}
	for i, step := range route {
		v.validateProviderReference(fmt.Sprintf("%s[%d].provider", path, i), step.Provider)
		v.validateName(fmt.Sprintf("%s[%d].model", path, i), step.Model)
		v.validateKey(fmt.Sprintf("%s[%d].apiKey", path, i), step.APIKey)
	}
}
