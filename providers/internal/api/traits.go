package api

// Traits are the properties that all providers of one type share.
type Traits struct {
	// RequiresKey means that every call needs an API key.
	RequiresKey bool
	// Free means that no call costs money.
	Free bool

	// Private means that prompts are neither retained nor trained on, as on a local server.
	Private bool
	// RemoteModelSuffix, if set, ends the ids of the models to which Private does not apply.
	RemoteModelSuffix string
	// EnforcesPrivacy means that the provider enforces Call.Private.
	EnforcesPrivacy bool

	// HasFreePool means that the catalog has enough free models to fill a free list by default.
	HasFreePool bool
	// FreeModelSuffix, if set, ends the id of every free model except AutoRouterModel.
	FreeModelSuffix string
	// AutoRouterModel, if set, is the id under which the provider itself picks a free model.
	AutoRouterModel string
	// ChargesForExtras means that a request with PaidExtras costs money even on a free model.
	ChargesForExtras bool

	// SurchargeEstimator, if set, replaces the default of EstimateSurcharge.
	SurchargeEstimator func(request *Request, model string) Surcharge
}

// EstimateSurcharge returns what request may cost at model beyond the listed token prices.
// By default it assumes that the provider honours service tiers, output modalities and web search.
func (t Traits) EstimateSurcharge(request *Request, model string) Surcharge {
	if t.SurchargeEstimator != nil {
		return t.SurchargeEstimator(request, model)
	}
	markup := max(EstimateTierMarkup(request), EstimateModalityMarkup(request))
	return Surcharge{
		Markup: markup, MinMarkup: markup, MaxMarkup: markup,
		HasPaidExtras: request.GetMember("web_search_options").IsObject(),
	}
}
