// Package openrouter implements OpenRouter: a dialect of OpenAI's API with free models and host selection.
package openrouter

import (
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/openai"
)

// Type is OpenRouter.
var Type = adapter.Type{
	BaseURL: "https://openrouter.ai/api/v1",
	Traits: api.Traits{
		RequiresKey:        true,
		EnforcesPrivacy:    true,
		HasFreePool:        true,
		FreeModelSuffix:    ":free",
		AutoRouterModel:    "openrouter/free",
		ChargesForExtras:   true,
		SurchargeEstimator: estimateSurcharge,
	},
	ErrorRules: ErrorRules,
	New: openai.Dialect{
		AcceptsBothLimitKeys: true,
		EncodeReasoning:      encodeReasoning,
		AppendMember:         appendHostPreferences,
		CatalogQuery:         allModalitiesQuery,
		FindUnlistedModel:    findVariant,
	}.NewAdapter,
}

func encodeReasoning(call api.Call) string {
	effort := openai.ResolveHostedEffort(call)
	if effort == "" {
		return ""
	}
	return `"reasoning":{"effort":` + rawjson.Quote(effort) + "}"
}
