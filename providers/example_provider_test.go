package providers_test

import (
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
	"github.com/evalloop/evalloop/providers/openai"
)

// acmeType is a provider with its own dialect of OpenAI's API, and one error code of its own.
var acmeType = adapter.Type{
	BaseURL:    "https://api.acme.example/v1",
	Traits:     api.Traits{RequiresKey: true},
	ErrorRules: []classify.Rule{{Stage: classify.StageCredit, Match: classifyAcmeBillingError}},
	New:        openai.Dialect{OutputLimitKey: "max_output_tokens", RequiresUsageOptIn: true}.NewAdapter,
}

func classifyAcmeBillingError(response *classify.ErrorResponse) *api.Failure {
	if response.HasCode("wallet_empty") {
		return classify.NewCreditFailure(api.AllModels)
	}
	return nil
}
