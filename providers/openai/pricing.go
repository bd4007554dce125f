package openai

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
)

// maxTokenPriceUSD is far above any real price per token. A higher value must be in another unit.
const maxTokenPriceUSD = 0.01

// priceLayout names the price members of one catalog format.
type priceLayout struct {
	// The first of promptKeys and the first of completionKeys are required.
	promptKeys, completionKeys []string
	// tokensPerUnit is the number of tokens that a price is for.
	tokensPerUnit float64
}

var (
	openRouterPriceLayout = priceLayout{
		[]string{"prompt", "input_cache_write", "input_cache_write_1h"}, []string{"completion", "internal_reasoning"}, 1,
	}
	requestyPriceLayout = priceLayout{[]string{"input_price", "caching_price"}, []string{"output_price"}, 1}
	cencoriPriceLayout  = priceLayout{[]string{"input_per_million"}, []string{"output_per_million"}, 1e6}
	togetherPriceLayout = priceLayout{[]string{"input"}, []string{"output"}, 1e6}
)

// parsePrice detects the price layout of entry. It returns nil if the price is unknown.
func parsePrice(id string, entry gjson.Result) *api.Price {
	switch pricing := entry.Get("pricing"); {
	case pricing.IsArray() || entry.Get("input_price").Exists():
		return requestyPriceLayout.parseMaxPrice(append(pricing.Array(), entry))
	case pricing.Get("input_per_million").Exists():
		return cencoriPriceLayout.parseMaxPrice([]gjson.Result{pricing})
	case pricing.Get("hourly").Exists():
		// Together also lists zeros for a model that is not priced per token.
		return discardZeroPrice(id, togetherPriceLayout.parseMaxPrice([]gjson.Result{pricing}))
	default:
		price := openRouterPriceLayout.parseMaxPrice(append(pricing.Get("overrides").Array(), pricing))
		if inferChatSupport(id, entry) == api.No { // OpenRouter lists zeros for music and video models.
			return discardZeroPrice(id, price)
		}
		return price
	}
}

// discardZeroPrice treats a price of zero as unknown, unless id marks the model as free.
func discardZeroPrice(id string, price *api.Price) *api.Price {
	id = strings.ToLower(id)
	if price != nil && *price == (api.Price{}) && !strings.HasSuffix(id, "-free") && !strings.HasSuffix(id, ":free") {
		return nil
	}
	return price
}

// parseMaxPrice returns the maximum of each price over tiers. A price that is missing, negative or
// malformed makes the result nil, never zero.
func (l priceLayout) parseMaxPrice(tiers []gjson.Result) *api.Price {
	isValid := true
	findMax := func(keys ...string) (maxUSD float64, hasFirstKey bool) {
		for _, tier := range tiers {
			for i, key := range keys {
				value := tier.Get(key)
				if value.Type == gjson.Null {
					continue
				}
				usd, err := strconv.ParseFloat(value.String(), 64)
				isValid = isValid && err == nil && usd >= 0 && usd < 1e6
				maxUSD = max(maxUSD, usd)
				hasFirstKey = hasFirstKey || i == 0
			}
		}
		return maxUSD, hasFirstKey
	}

	promptUSD, hasPrompt := findMax(l.promptKeys...)
	completionUSD, hasCompletion := findMax(l.completionKeys...)
	price := api.Price{PromptToken: promptUSD / l.tokensPerUnit, CompletionToken: completionUSD / l.tokensPerUnit}
	if uncachedUSD, _ := findMax(l.promptKeys[0]); uncachedUSD < promptUSD {
		price.UncachedPromptToken = uncachedUSD / l.tokensPerUnit
	}
	price.Request, _ = findMax("request")
	price.Image, _ = findMax("image")

	if !isValid || !hasPrompt || !hasCompletion || max(price.PromptToken, price.CompletionToken) > maxTokenPriceUSD {
		return nil
	}
	return &price
}
