package openrouter

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// hostPreferencesKey is the member that constrains which hosts OpenRouter may use.
const hostPreferencesKey = "provider"

// appendHostPreferences appends to prefix the host preferences that enforce call.Private and call.MaxPrice. It keeps the
// caller's preferences, except any that would allow data collection on a private call or a price above MaxPrice.
func appendHostPreferences(prefix []byte, call api.Call) (extended []byte, key string) {
	hasMaxPrice := call.MaxPrice != api.Price{}
	if !call.Private && !hasMaxPrice {
		return prefix, ""
	}

	prefix = append(rawjson.AppendKey(prefix, hostPreferencesKey), '{')
	var callerMaxPrice string
	for name, value := range rawjson.IterateMembers(call.Request.GetMember(hostPreferencesKey).Raw) {
		switch {
		case call.Private && strings.EqualFold(name, "data_collection"):
		case hasMaxPrice && strings.EqualFold(name, "max_price"):
			callerMaxPrice = value
		default:
			prefix = appendMemberAndComma(prefix, name, value)
		}
	}
	if hasMaxPrice {
		prefix = appendMaxPrice(prefix, call.MaxPrice, callerMaxPrice)
	}
	if call.Private {
		prefix = appendMemberAndComma(prefix, "data_collection", `"deny"`)
	}
	return append(prefix[:len(prefix)-1], '}'), hostPreferencesKey
}

// appendMaxPrice appends max_price and a comma. It keeps the caller's limits that are lower than
// maxPrice or on other prices.
func appendMaxPrice(prefix []byte, maxPrice api.Price, callerMaxPrice string) []byte {
	prefix = append(prefix, `"max_price":{`...)
	limits := map[string]float64{
		"prompt":     convertToPerMillion(maxPrice.PromptToken),
		"completion": convertToPerMillion(maxPrice.CompletionToken),
	}
	for key, value := range rawjson.IterateMembers(callerMaxPrice) {
		name := strings.ToLower(key)
		limit, isTokenPrice := limits[name]
		if !isTokenPrice {
			prefix = appendMemberAndComma(prefix, key, value)
			continue
		}
		if callerLimit, err := strconv.ParseFloat(gjson.Parse(value).String(), 64); err == nil && callerLimit >= 0 {
			limits[name] = min(limit, callerLimit)
		}
	}

	for _, name := range [...]string{"prompt", "completion"} {
		limit := math.Abs(limits[name]) // Abs turns -0 into 0.
		prefix = appendMemberAndComma(prefix, name, `"`+strconv.FormatFloat(limit, 'f', -1, 64)+`"`)
	}
	return append(prefix[:len(prefix)-1], "},"...)
}

// convertToPerMillion converts usdPerToken to USD per million tokens. It rounds up, so that a host at exactly usdPerToken
// is not excluded.
func convertToPerMillion(usdPerToken float64) float64 {
	return math.Ceil(usdPerToken*1e12-1e-3) / 1e6
}

func appendMemberAndComma(object []byte, key, value string) []byte {
	return rawjson.AppendStrings(rawjson.AppendQuoted(object, key), ":", value, ",")
}
