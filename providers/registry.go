package providers

import (
	"maps"
	"slices"

	"github.com/evalloop/evalloop/providers/anthropic"
	"github.com/evalloop/evalloop/providers/google"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/openai"
	"github.com/evalloop/evalloop/providers/openrouter"
)

// DefaultProvider is the name and type of the provider of a free or paid list that names none.
const DefaultProvider = "openrouter"

// providerTypes maps each value of Config.Type to its implementation. To add a type, add an entry.
var providerTypes = map[string]adapter.Type{
	"anthropic":         anthropic.Type,
	"cencori":           openai.NewGatewayType("https://api.cencori.com/v1"),
	"cerebras":          openai.CerebrasType,
	"google":            google.Type,
	"groq":              openai.GroqType,
	"llmapi":            openai.NewGatewayType("https://api.llmapi.ai/v1"),
	"mistral":           openai.MistralType,
	"ollama":            openai.OllamaType,
	"omniakey":          openai.NewGatewayType("https://api.omniakey.com/v1"),
	"openai":            openai.Type,
	"openai-compatible": openai.CompatibleType,
	"openrouter":        openrouter.Type,
	"requesty":          openai.RequestyType,
	"together":          openai.TogetherType,
}

// relayedErrorRules apply to every type after its own rules, because any base URL may be a
// gateway that relays these vendors' error bodies unchanged.
var relayedErrorRules = slices.Concat(openrouter.ErrorRules, openai.ErrorRules, anthropic.ErrorRules, google.ErrorRules)

type (
	// Traits are the properties that all providers of one type share.
	Traits = api.Traits
	// Surcharge is what a request may cost beyond its tokens at the model's listed price.
	Surcharge = api.Surcharge
)

// ListTypes returns the values of Config.Type, sorted.
func ListTypes() []string { return slices.Sorted(maps.Keys(providerTypes)) }

// GetTraits returns the traits of a provider type, or zero Traits if typeName is unknown.
func GetTraits(typeName string) Traits { return providerTypes[typeName].Traits }
