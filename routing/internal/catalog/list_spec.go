package catalog

import (
	"cmp"
	"math"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/schema"
)

const (
	// FreePoolSize is the length to which a free list is filled, and the upper bound of Discover.Max.
	FreePoolSize = 8
	// DefaultDiscoverMax is the default of Discover.Max.
	DefaultDiscoverMax = 3
)

// The values of ListSpec.Tier that get special treatment.
const (
	tierFast   = "fast"
	tierVision = "vision"
)

// ListSpec is one model list as configured.
type ListSpec struct {
	// ModelIDs are the configured models, in order.
	ModelIDs []string
	// Tier is "fast", "strong" or "vision" for a free list, and "" for any other list.
	Tier string
	// RequiresImages restricts added models to those with image input. The vision tier implies it.
	RequiresImages bool
	// FillFreePool fills the list to FreePoolSize with free models.
	FillFreePool bool
	Discover     Discover
}

func (s ListSpec) requiresImageInput() bool {
	return s.RequiresImages || s.Tier == tierVision
}

// Discover controls how models from the catalog are added to a list. The Go field names of Discover
// and Fill are hashed into response cache keys, so renaming a field invalidates the cache.
type Discover struct {
	// Fill, if set, fills the list to Max entries with models within its price limits.
	Fill *Fill `yaml:"fill"`
	// Max defaults to DefaultDiscoverMax.
	Max int `yaml:"max"`
	// ReplaceRetired replaces a retired model with the newest model of the same model family.
	ReplaceRetired bool `yaml:"replaceRetired"`
}

// Fill is a price limit in USD per million tokens. The zero Fill allows only free models.
type Fill struct {
	MaxPromptUSDPerMTok     float64 `yaml:"maxPromptUsdPerMTok"`
	MaxCompletionUSDPerMTok float64 `yaml:"maxCompletionUsdPerMTok"`
}

// Validate adds a problem for each invalid field. path is the section's path, without a trailing dot.
func (d Discover) Validate(path string, problems *schema.Problems) {
	if d.Max < 0 || d.Max > FreePoolSize {
		problems.Add(path+".max", "must be from 1 to %d; got %d", FreePoolSize, d.Max)
	}
	if d.Fill == nil {
		if d.Max != 0 {
			problems.Add(path+".max", "requires fill to be set in the same discover section")
		}
		return
	}

	validateLimit := func(key string, limit, otherLimit float64) {
		switch {
		case math.IsNaN(limit) || math.IsInf(limit, 0) || limit < 0:
			problems.Add(path+".fill."+key, "must be a finite, non-negative number; got %v", limit)
		case limit == 0 && otherLimit > 0:
			problems.Add(path+".fill."+key,
				"must be greater than 0 when the other price limit in fill is positive; a limit of 0 excludes every paid model")
		}
	}
	validateLimit("maxPromptUsdPerMTok", d.Fill.MaxPromptUSDPerMTok, d.Fill.MaxCompletionUSDPerMTok)
	validateLimit("maxCompletionUsdPerMTok", d.Fill.MaxCompletionUSDPerMTok, d.Fill.MaxPromptUSDPerMTok)
}

// allowsPrice reports whether price is within the fill's price limits. It rejects an unknown price, and a per-request
// fee, which a per-token limit cannot bound.
func (f Fill) allowsPrice(price *providers.Price) bool {
	// The factor is slightly below 1e6, so that rounding error cannot reject a price equal to the limit.
	const tokensPerMillion = 1e6 * (1 - 1e-9)
	if price == nil || price.Request != 0 || (price.Image != 0 && f == Fill{}) {
		return false
	}
	return cmp.Or(price.UncachedPromptToken, price.PromptToken)*tokensPerMillion <= f.MaxPromptUSDPerMTok &&
		price.CompletionToken*tokensPerMillion <= f.MaxCompletionUSDPerMTok
}

func isFree(price *providers.Price) bool {
	return Fill{}.allowsPrice(price)
}
