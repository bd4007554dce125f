package api

import "strings"

// Conservative upper bounds, as multiples of a model's listed price. They are not published prices.
const (
	priorityMarkup = 2.5
	// FastModeMarkup is the markup of Claude Opus 4.6 in fast mode. Later models have a lower one.
	FastModeMarkup = 6
	// mediaMarkup is for audio or image output, whose tokens cost more than text tokens.
	mediaMarkup = 20
)

// Surcharge is what a request may cost beyond its tokens at the model's listed price.
type Surcharge struct {
	// Markup multiplies the price. It is at least 1.
	Markup float64
	// MinMarkup and MaxMarkup bound the markup to which the request can be limited. They differ if
	// Call.MaxPrice can exclude the more expensive hosts.
	MinMarkup, MaxMarkup float64
	// HasPaidExtras means a fee and additional prompt tokens, for work such as a web search.
	HasPaidExtras bool
}

// EstimateNoSurcharge returns a Surcharge with no markup. It is the Traits.SurchargeEstimator of a type that is sent no
// service tier and no web search.
func EstimateNoSurcharge(*Request, string) Surcharge {
	return Surcharge{Markup: 1, MinMarkup: 1, MaxMarkup: 1}
}

// EstimateModalityMarkup returns the markup for the output modalities that request asks for.
func EstimateModalityMarkup(request *Request) float64 {
	modalities := request.GetMember("modalities").Raw
	if strings.Contains(modalities, "image") || strings.Contains(modalities, "audio") {
		return mediaMarkup
	}
	return 1
}

// EstimateTierMarkup returns the markup for request's service tier. An unknown tier gets the highest.
func EstimateTierMarkup(request *Request) float64 {
	if request.GetMember("speed").Str == "fast" {
		return FastModeMarkup
	}
	switch strings.ToLower(request.GetMember("service_tier").Str) {
	case "", "auto", "default", "standard", "standard_only", "on_demand", "flex", "scale":
		return 1
	case "priority", "fast":
		return priorityMarkup
	default:
		return FastModeMarkup
	}
}
