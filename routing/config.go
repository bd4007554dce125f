package routing

import (
	"time"

	"github.com/evalloop/evalloop/routing/internal/adaptive"
	"github.com/evalloop/evalloop/routing/internal/catalog"
	"github.com/evalloop/evalloop/routing/internal/ratelimit"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/scorecard"
)

// Defaults of a Config.
const (
	DefaultName   = "lodestone"
	DefaultBudget = 24 * time.Second
	// DefaultRouteBudget matches the SDKs' own timeout, because routes serve long-running requests.
	DefaultRouteBudget = 10 * time.Minute
)

// Tier is a class of workload, for callers that do not care which model serves it.
type Tier string

// The tiers. A request with an image uses Vision, whichever tier it names.
const (
	Fast   Tier = "fast"
	Strong Tier = "strong"
	Vision Tier = "vision"
)

var tiers = []Tier{Fast, Strong, Vision}

// NoTraining is the privacy setting that declares that prompts are neither retained nor used for training.
const NoTraining = "no-training"

// HedgeAtP95 is the value of Profile.HedgeAfter that uses the model's live 95th percentile latency.
const HedgeAtP95 = "p95"

// Config says which models a router may call. Every field is optional.
type Config struct {
	// Name is the source of the router's candidates, and appears in its events.
	Name string `yaml:"name"`
	// Budget is the timeout of a whole request, or of a stream's first content.
	Budget    time.Duration             `yaml:"budget"`
	Providers map[string]ProviderConfig `yaml:"providers"`
	Lists     `yaml:",inline"`
	// Profiles are keyed by the name that callers use as their model.
	Profiles  map[string]Profile `yaml:"profiles"`
	Trust     Trust              `yaml:"trust"`
	Spend     spend.Config       `yaml:"spend"`
	RateLimit *RateLimit         `yaml:"rateLimit"`
	// ProbeShare is the fraction of requests that start with a model other than the leader, to measure that model.
	// It applies to lists that live scores order or guard. Nil means 0.03, and 0 disables probes.
	ProbeShare *float64 `yaml:"probeShare"`
}

// ProviderConfig is one account at one provider.
type ProviderConfig struct {
	// Type defaults to the provider's name.
	Type    string `yaml:"type"`
	APIKey  string `yaml:"apiKey"`
	BaseURL string `yaml:"baseUrl"`
	// Region is "eu" for Requesty's European endpoint.
	Region string `yaml:"region"`
	// SendTemperature sends a temperature even to models that are assumed to reject it.
	SendTemperature bool `yaml:"sendTemperature"`
	// Reasoning maps a model ID, or "*", to none, low, medium or high.
	Reasoning map[string]string `yaml:"reasoning"`
	// Prices maps a model ID, or "*", to its price. The catalog's price overrides only the "*" entry.
	Prices map[string]Price `yaml:"prices"`
	// Privacy is "" or NoTraining.
	Privacy string `yaml:"privacy"`
	// Aliases maps the provider's model IDs to the IDs that scorecards use.
	Aliases map[string]string `yaml:"aliases"`
	// AnyModel lets callers route to models that are in no list.
	AnyModel bool `yaml:"anyModel"`
}

// Price is in USD per million tokens.
type Price struct {
	PromptUSDPerMTok     *float64 `yaml:"promptUsdPerMTok"`
	CompletionUSDPerMTok *float64 `yaml:"completionUsdPerMTok"`
}

// Cache keys hash the Go field names, in order, of Lists, Profile, Trust and every type that they contain.
// Renaming, reordering or adding such a field invalidates all cached answers; see computeConfigDigests.

// Lists are the three phases of a request, in the order in which they are tried.
type Lists struct {
	Free      *FreeList  `yaml:"free"`
	Paid      *PaidList  `yaml:"paid"`
	Fallbacks []Fallback `yaml:"fallbacks"`
}

// FreeList holds models that cost nothing, by tier.
type FreeList struct {
	// Provider defaults to "openrouter".
	Provider string   `yaml:"provider"`
	Fast     []string `yaml:"fast"`
	Strong   []string `yaml:"strong"`
	Vision   []string `yaml:"vision"`
	// Allow set to false disables the phase, for example in one profile.
	Allow *bool `yaml:"allow"`
	// Fill adds free models from the catalog to each tier. It defaults to true for OpenRouter,
	// and for any tier that names no model.
	Fill *bool `yaml:"fill"`
}

func (f *FreeList) getModels(tier Tier) []string {
	switch tier {
	case Strong:
		return f.Strong
	case Vision:
		return f.Vision
	default:
		return f.Fast
	}
}

// isEnabled reports whether the free list is enabled. f may be nil.
func (f *FreeList) isEnabled() bool {
	return f != nil && (f.Allow == nil || *f.Allow)
}

// PaidList holds models that cost money.
type PaidList struct {
	// Provider defaults to "openrouter".
	Provider string   `yaml:"provider"`
	Models   []string `yaml:"models"`
	// Allow lets the router spend its own key on these models.
	Allow bool `yaml:"allow"`
	// First tries these models before the free models.
	First    bool     `yaml:"first"`
	Discover Discover `yaml:"discover"`
}

// hasModels reports whether the paid list is configured to provide models. p may be nil.
func (p *PaidList) hasModels() bool {
	return p != nil && (len(p.Models) > 0 || p.Discover.Fill != nil)
}

// Fallback holds models at an additional provider.
type Fallback struct {
	Provider string   `yaml:"provider"`
	Models   []string `yaml:"models"`
	// Free declares that the provider does not charge for these models.
	Free bool `yaml:"free"`
	// Privacy is "" or NoTraining.
	Privacy string `yaml:"privacy"`
	// AllowWithCallerKey spends the router's key even for a caller who supplied their own key.
	AllowWithCallerKey bool     `yaml:"allowWithCallerKey"`
	Discover           Discover `yaml:"discover"`
}

// Profile is a named set of routing settings.
type Profile struct {
	// Tier defaults to Fast.
	Tier Tier `yaml:"tier"`
	// Quality orders each list by scores. Without it, the lists keep their configured order.
	Quality *scorecard.Query `yaml:"quality"`
	// Route replaces the lists with exactly these steps, in this order.
	Route []Step `yaml:"route"`
	// Each field of Lists that is set replaces the router's.
	Lists  `yaml:",inline"`
	Budget time.Duration `yaml:"budget"`
	// Private makes every request of the profile private.
	Private bool `yaml:"private"`
	// MaxTokens and Temperature apply to requests that do not set them.
	MaxTokens   int      `yaml:"maxTokens"`
	Temperature *float64 `yaml:"temperature"`

	// ProbeShare replaces the router's.
	ProbeShare *float64 `yaml:"probeShare"`
	Guards     `yaml:",inline"`
	// HedgeAfter starts the next model while an attempt has not yet responded: after a duration such as "800ms",
	// or at HedgeAtP95. Both attempts are billed.
	HedgeAfter string `yaml:"hedgeAfter"`
}

// Step is one model at one provider, in a route.
type Step struct {
	Provider string `json:"provider" yaml:"provider"`
	Model    string `json:"model" yaml:"model"`
	// APIKey, in a request's route, is the caller's own key for this step.
	APIKey string `json:"apiKey,omitempty" yaml:"-"`
}

// Settings that internal packages define.
type (
	// Trust says which models may be called: Labs, Block, NoTraining and MaxRetentionDays.
	Trust = catalog.Trust
	// Discover adds models that the config does not name to a list: by Fill, up to Max, and by ReplaceRetired.
	Discover = catalog.Discover
	// Fill is a price limit: MaxPromptUSDPerMTok and MaxCompletionUSDPerMTok. The zero value admits only free models.
	Fill = catalog.Fill
	// Guards demote a model that violates MinSuccessRate, MaxLatencyP95 or MaxCostPerAnswer.
	Guards = adaptive.Guards
	// RateLimit allows each caller Max requests per Window. WhenOver is "reject" (the default) or "free-only".
	RateLimit = ratelimit.Config
)
