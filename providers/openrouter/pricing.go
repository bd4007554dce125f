package openrouter

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
)

// hostMarkup is the multiple of the listed price that leaves OpenRouter a choice of hosts.
const hostMarkup = 2

// estimateSurcharge returns the Surcharge of request at model, which covers any host or tier that the request or a model
// variant can select. OpenRouter serves a priority request for Claude in fast mode, so every tier gets that markup.
func estimateSurcharge(request *api.Request, model string) api.Surcharge {
	minMarkup := api.EstimateModalityMarkup(request)
	if api.EstimateTierMarkup(request) > 1 {
		minMarkup = max(minMarkup, api.FastModeMarkup)
	}
	markup := minMarkup
	if hasHostSelection(request) || strings.HasSuffix(model, ":nitro") {
		markup = max(minMarkup, api.FastModeMarkup)
	}
	return api.Surcharge{
		Markup: markup, MinMarkup: minMarkup, MaxMarkup: max(markup, hostMarkup),
		HasPaidExtras: request.PaidExtras,
	}
}

// hasHostSelection reports whether request selects hosts by anything other than price.
func hasHostSelection(request *api.Request) bool {
	found := false
	request.GetMember(hostPreferencesKey).ForEach(func(key, value gjson.Result) bool {
		found = key.Str == "only" || key.Str == "order" || (key.Str == "sort" && value.Str != "price")
		return !found
	})
	return found
}
