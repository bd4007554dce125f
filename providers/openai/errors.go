package openai

import (
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
)

// ErrorRules recognize the errors that are specific to OpenAI.
var ErrorRules = []classify.Rule{
	{Stage: classify.StageCredit, Match: classifyBillingError},
	{Stage: classify.StageAccess, Match: classifyRegionError},
}

func classifyBillingError(response *classify.ErrorResponse) *api.Failure {
	if response.HasCode(
		"insufficient_quota", "credit_balance_exhausted", "organization_spend_limit_exceeded",
		"project_spend_limit_exceeded", "organization_usage_limit_exceeded",
	) {
		return classify.NewCreditFailure(api.AllModels)
	}
	return nil
}

func classifyRegionError(response *classify.ErrorResponse) *api.Failure {
	if response.HasCode("unsupported_country_region_territory") {
		return classify.NewRegionFailure()
	}
	return nil
}
