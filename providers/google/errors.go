package google

import (
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
)

// ErrorRules recognize the errors that are specific to Google.
var ErrorRules = []classify.Rule{
	{Stage: classify.StageCredit, Match: classifyBillingError},
	{Stage: classify.StageQuota, Match: classifyQuotaError},
	{Stage: classify.StageModel, Match: classifyModelError},
	{Stage: classify.StageKey, Match: classifyKeyError},
	{Stage: classify.StageAccess, Match: classifyPreconditionError},
}

func classifyBillingError(response *classify.ErrorResponse) *api.Failure {
	if response.HasStatus(http.StatusTooManyRequests) && response.HasCode("RESOURCE_EXHAUSTED") &&
		response.MessageContains("credits are depleted", "spending cap", "spend cap") {
		return classify.NewCreditFailure(api.AllModels)
	}
	return nil
}

var zeroQuotaPattern = regexp.MustCompile(`limit: 0(,|\s|$)`)

// classifyQuotaError classifies a 429 by its quota violations, because its message is the same for every quota. Every
// quota is per model.
func classifyQuotaError(response *classify.ErrorResponse) *api.Failure {
	if !response.HasStatus(http.StatusTooManyRequests) {
		return nil
	}
	if response.HasCode("RESOURCE_EXHAUSTED") && zeroQuotaPattern.MatchString(response.Message) {
		return &api.Failure{
			Kind:    api.KindCredit,
			Message: "the account's plan has no quota for this model; enable billing or choose another model",
		}
	}

	var failure *api.Failure
	for _, violation := range response.Object.Get("details.#.violations|@flatten").Array() {
		quotaID := violation.Get("quotaId").Str
		quotaValue := int(violation.Get("quotaValue").Int())
		switch {
		case strings.Contains(quotaID, "PerDay") || strings.Contains(quotaID, "Daily"):
			// Google states a delay of seconds even for a daily quota, and does not state the reset time.
			failure = classify.NewDailyLimitFailure()
			failure.RetryAfter = time.Hour
			return failure
		case strings.Contains(quotaID, "InputTokens") && quotaValue > 0 && response.PromptBytes/api.BytesPerToken > quotaValue:
			failure = classify.NewTokenRateFailure()
		case strings.Contains(quotaID, "PerMinute") && failure == nil:
			failure = classify.NewMinuteLimitFailure()
		}
	}
	return failure
}

func classifyModelError(response *classify.ErrorResponse) *api.Failure {
	if strings.HasSuffix(response.Message, "unexpected model name format") {
		return classify.NewModelNotFoundFailure()
	}
	return nil
}

func classifyKeyError(response *classify.ErrorResponse) *api.Failure {
	if response.HasCode("API_KEY_INVALID") ||
		(response.HasStatus(http.StatusForbidden) && response.MessageContains("reported as leaked")) {
		return classify.NewInvalidKeyFailure()
	}
	return nil
}

func classifyPreconditionError(response *classify.ErrorResponse) *api.Failure {
	if response.HasCode("FAILED_PRECONDITION") {
		return &api.Failure{
			Kind:    api.KindAuth,
			Message: "the provider rejected the account (FAILED_PRECONDITION); check its region and that billing is enabled",
		}
	}
	return nil
}
