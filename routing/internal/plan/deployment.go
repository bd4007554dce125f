package plan

import (
	"strings"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/breaker"
	"github.com/evalloop/evalloop/routing/internal/cost"
	"github.com/evalloop/evalloop/stats"
)

// Wildcard is the key, in Endpoint.Prices and Endpoint.Reasoning, of the setting for models without their own.
const Wildcard = "*"

// Endpoint is a configured provider: an address and the router's key for it.
type Endpoint struct {
	Name    string
	Adapter providers.Provider
	Traits  providers.Traits
	APIKey  string
	// Ready is false if the provider requires a key and has none. Then only a caller's key can reach it.
	Ready bool
	// AnyModel lets callers route to models that are in no list.
	AnyModel bool
	// NoTraining means that the config declares that prompts are neither retained nor used for training.
	NoTraining bool

	// These are keyed by model ID, which is matched case-insensitively.
	Prices    map[string]*providers.Price
	Reasoning map[string]string
	Aliases   map[string]string

	// APIKey has separate cooldowns for free and paid models, because their quotas are separate.
	FreeKeyCircuit *breaker.Circuit
	PaidKeyCircuit *breaker.Circuit
}

// acceptsCallerKey reports whether a caller's API key may be sent to the endpoint. It returns false for an
// unauthenticated endpoint, where an arbitrary key would bypass spend limits.
func (e *Endpoint) acceptsCallerKey() bool {
	return e.Traits.RequiresKey || e.APIKey != ""
}

// findModelSetting returns the entry for model, matched case-insensitively.
func findModelSetting[V any](settings map[string]V, model string) (setting V, found bool) {
	for id, value := range settings {
		if strings.EqualFold(id, model) {
			return value, true
		}
	}
	return setting, false
}

// Deployment is one way to call a Target: an endpoint and a credential. Breakers and cooldowns apply to it.
type Deployment struct {
	Endpoint *Endpoint
	// Model is the endpoint's ID for the model.
	Model string
	// CatalogEntry is nil if the endpoint's catalog does not list the model.
	CatalogEntry *providers.Model
	Reasoning    string

	// Price is zero if Free is set.
	Price cost.Price
	Free  bool
	// PriceUnverified marks a model in a free list that may cost money.
	PriceUnverified bool
	// Private means that prompts are neither retained nor used for training.
	Private bool
	// configuredNoTraining is the list's setting, which a route step for the same model inherits.
	configuredNoTraining bool

	// AllowsRouterKey means that the deployment may be called with Endpoint.APIKey.
	AllowsRouterKey bool
	// AllowsRouterKeyForBYOK extends that to callers who supply their own key.
	AllowsRouterKeyForBYOK bool
	// CallerKey is the key that a request's route step supplied, or "".
	CallerKey string

	// Circuit is the model's circuit. It is nil for an unlisted target.
	Circuit *breaker.Circuit
}

// GetKeyCircuit returns the circuit of the router's key that applies to this deployment.
func (d *Deployment) GetKeyCircuit() *breaker.Circuit {
	if d.Free {
		return d.Endpoint.FreeKeyCircuit
	}
	return d.Endpoint.PaidKeyCircuit
}

// IsCharged reports whether request may cost money at this deployment.
func (d *Deployment) IsCharged(request *providers.Request) bool {
	return !d.Free || (request.PaidExtras && d.Endpoint.Traits.ChargesForExtras)
}

// ModelKey identifies a model at a provider. Model is in lower case.
type ModelKey struct{ Provider, Model string }

// NewModelKey returns the key of model at provider.
func NewModelKey(provider, model string) ModelKey {
	return ModelKey{Provider: provider, Model: strings.ToLower(model)}
}

// formatCircuitName returns the name under which routers store and share the model's circuit.
func (k ModelKey) formatCircuitName() string {
	return k.Provider + "/" + k.Model
}

func newDeployment(list *ListSettings, model string, entry *providers.Model) Deployment {
	endpoint := list.Endpoint
	reasoning, found := findModelSetting(endpoint.Reasoning, model)
	if !found {
		reasoning = endpoint.Reasoning[Wildcard]
	}
	configuredPrice, _ := findModelSetting(endpoint.Prices, model)

	deployment := Deployment{
		Endpoint:               endpoint,
		Model:                  model,
		CatalogEntry:           entry,
		Reasoning:              reasoning,
		Price:                  cost.ResolvePrice(configuredPrice, entry, endpoint.Prices[Wildcard]),
		configuredNoTraining:   list.ConfiguredNoTraining,
		AllowsRouterKey:        list.allowsRouterKey(),
		AllowsRouterKeyForBYOK: list.AllowsRouterKeyForBYOK,
	}
	deployment.Private = deployment.isPrivate()
	deployment.Free = deployment.isFreeInList(list)
	deployment.PriceUnverified = list.Phase == stats.PhaseFree && !deployment.Free
	if deployment.Free {
		deployment.Price = cost.Price{}
	}
	return deployment
}

func (d *Deployment) isFreeInList(list *ListSettings) bool {
	traits := &d.Endpoint.Traits
	// Without a catalog entry, only the suffix distinguishes a free model from a paid one in the wrong list.
	if list.Phase == stats.PhaseFree && traits.FreeModelSuffix != "" && d.CatalogEntry == nil {
		return isAutoRouter(d.Model) || hasModelSuffix(d.Model, traits.FreeModelSuffix)
	}
	return list.ConfiguredFree || traits.Free || (list.Phase == stats.PhaseRoute && d.Price.IsZero())
}

func (d *Deployment) isPrivate() bool {
	traits := &d.Endpoint.Traits
	if traits.EnforcesPrivacy {
		return true
	}
	if d.CatalogEntry != nil && d.CatalogEntry.TrainedOn != providers.Unknown {
		return d.CatalogEntry.TrainedOn == providers.No
	}
	isLocal := traits.Private && !hasModelSuffix(d.Model, traits.RemoteModelSuffix)
	return isLocal || d.configuredNoTraining || d.Endpoint.NoTraining
}

// hasModelSuffix reports whether model, in lower case, ends with suffix. An empty suffix matches nothing.
func hasModelSuffix(model, suffix string) bool {
	return suffix != "" && strings.HasSuffix(strings.ToLower(model), suffix)
}
