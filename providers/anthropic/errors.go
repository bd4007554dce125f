package anthropic

import (
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
)

// ErrorRules recognize the errors that are specific to Anthropic.
var ErrorRules = []classify.Rule{
	{Stage: classify.StageCredit, Match: classifyBillingError},
}

// classifyBillingError matches billing errors that Anthropic sends with status 400 or 429.
func classifyBillingError(response *classify.ErrorResponse) *api.Failure {
	if response.HasCode("organization_on_hold", "enforced_spend_limit_reached", "contract_spend_limit_reached") ||
		response.MessageHasPrefix("your credit balance is too low", "you have reached your specified") {
		return classify.NewCreditFailure(api.AllModels)
	}
	return nil
}
