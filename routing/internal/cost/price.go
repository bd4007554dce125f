// Package cost estimates what an attempt can cost before it is sent, and what it did cost when the provider
// reports no amount. It is pure: it performs no I/O, reads no clock and holds no state.
package cost

import "github.com/evalloop/evalloop/providers"

const tokensPerMillion = 1e6

// The values of Price.Source, which the router's health report shows.
const (
	SourceConfig  = "config"
	SourceCatalog = "catalogue"
)

// Price is a model's price and its source. The zero value is a free model's price.
type Price struct {
	providers.Price
	// Source is SourceConfig or SourceCatalog. It is empty for a free model and for the default price.
	Source string
	// IsDefault marks the price that is assumed when no price is known.
	IsDefault bool
}

// defaultPrice is deliberately high, so that an unknown price cannot cause overspending.
var defaultPrice = Price{Price: *NewTokenPrice(15, 75), IsDefault: true}

// NewTokenPrice converts USD per million tokens to a price per token.
func NewTokenPrice(promptUSD, completionUSD float64) *providers.Price {
	return &providers.Price{PromptToken: promptUSD / tokensPerMillion, CompletionToken: completionUSD / tokensPerMillion}
}

// ResolvePrice returns the first known price of: the model's configured price, its catalog entry's price,
// the provider's configured wildcard price, and the default price. Any argument may be nil.
func ResolvePrice(configured *providers.Price, entry *providers.Model, wildcard *providers.Price) Price {
	switch {
	case configured != nil:
		return Price{Price: *configured, Source: SourceConfig}
	case entry != nil && entry.Price != nil:
		return Price{Price: *entry.Price, Source: SourceCatalog}
	case wildcard != nil:
		return Price{Price: *wildcard, Source: SourceConfig}
	default:
		return defaultPrice
	}
}

// IsZero reports whether every component of the price is zero.
func (p *Price) IsZero() bool {
	return p.Price == providers.Price{}
}

// ComputeCeiling returns the token prices multiplied by markup, for providers.Call.MaxPrice.
func (p *Price) ComputeCeiling(markup float64) providers.Price {
	return providers.Price{PromptToken: markup * p.PromptToken, CompletionToken: markup * p.CompletionToken}
}

func (p *Price) computeUSD(promptTokens, completionTokens, imageCount int) float64 {
	return p.Request + p.Image*float64(imageCount) + p.PromptToken*float64(promptTokens) + p.CompletionToken*float64(completionTokens)
}
