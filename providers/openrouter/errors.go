package openrouter

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
)

// ErrorRules recognize the errors that are specific to OpenRouter.
var ErrorRules = []classify.Rule{
	{Stage: classify.StageRelay, Match: classifyHostError},
	{Stage: classify.StagePartialCredit, Match: classifyPaidModelCreditError},
	{Stage: classify.StageCredit, Match: classifyKeyLimitError},
	{Stage: classify.StageRateLimit, Match: classifyFreeTierLimit},
	{Stage: classify.StageContentPolicy, Match: classifyModerationError},
	{Stage: classify.StageCapability, Match: classifyDataPolicyError},
	{Stage: classify.StageHostSelection, Match: classifyHostSelectionError},
	{Stage: classify.StageModel, Match: classifyModelError},
	{Stage: classify.StageAccess, Match: classifyRegionError},
}

// isFromHost reports whether OpenRouter is relaying the error of an upstream host.
func isFromHost(response *classify.ErrorResponse) bool {
	return response.Object.Get("metadata.provider_name").Str != ""
}

// classifyHostError matches errors of OpenRouter's own account at a host, which do not concern the API key.
func classifyHostError(response *classify.ErrorResponse) *api.Failure {
	switch {
	case response.HasCode("capacity_exhausted"), isFromHost(response) && response.HasStatus(http.StatusTooManyRequests):
		return &api.Failure{
			Kind: api.KindRateLimit, Limit: api.LimitUpstream,
			Message: "the model is rate-limited upstream; retry later",
		}
	case isFromHost(response) && response.HasStatus(http.StatusUnauthorized, http.StatusPaymentRequired):
		return &api.Failure{Kind: api.KindUnavailable, Message: "the upstream host rejected the provider's own credentials"}
	}
	return nil
}

func classifyPaidModelCreditError(response *classify.ErrorResponse) *api.Failure {
	switch {
	case response.HasCode("openrouter_in_flight_budget") && response.Header.Get("Retry-After") != "":
		return &api.Failure{
			Kind: api.KindRateLimit, Limit: api.LimitOther, AccountWide: true, Scope: api.PaidModels,
			Message: "the account's credit is reserved by in-flight requests; retry later",
		}
	case !response.HasStatus(http.StatusPaymentRequired):
		return nil
	case response.MessageContains("can only afford"):
		return &api.Failure{
			Kind:    api.KindCredit,
			Message: "the account's credit does not cover this request; add credit or lower max_tokens",
		}
	case response.HasCode("openrouter_credits") || response.MessageContains("openrouter.ai"):
		return classify.NewCreditFailure(api.PaidModels)
	}
	return nil
}

func classifyKeyLimitError(response *classify.ErrorResponse) *api.Failure {
	if !response.HasStatus(http.StatusForbidden) || isFromHost(response) {
		return nil
	}
	if response.Object.Get("metadata.limit_source").Str != "" || response.MessageContains("key limit exceeded", "budget limit exceeded") {
		return classify.NewCreditFailure(api.AllModels)
	}
	return nil
}

func classifyFreeTierLimit(response *classify.ErrorResponse) *api.Failure {
	switch {
	case !response.IsRateLimit():
		return nil
	case response.HasCode("openrouter_free_tier_daily") || response.MessageContains("free-models-per-day"):
		return &api.Failure{
			Kind: api.KindRateLimit, Limit: api.LimitDaily, AccountWide: true, Scope: api.FreeModels,
			RetryAfter: cmp.Or(response.RetryAfter, computeTimeUntilUTCMidnight(time.Now())),
			Message:    "the account's daily quota of free requests is exhausted; it resets at 00:00 UTC",
		}
	case response.HasCode("openrouter_free_tier_per_minute") || response.MessageContains("free-models-per-min"):
		return &api.Failure{
			Kind: api.KindRateLimit, Limit: api.LimitMinute, AccountWide: true, Scope: api.FreeModels,
			Message: "the account's per-minute quota of free requests is exhausted",
		}
	}
	return nil
}

func computeTimeUntilUTCMidnight(now time.Time) time.Duration {
	const day = 24 * time.Hour
	return now.Truncate(day).Add(day).Sub(now)
}

func classifyModerationError(response *classify.ErrorResponse) *api.Failure {
	if response.Object.Get("metadata.reasons").Exists() {
		return api.NewBadRequest(classify.ContentFilterMessage)
	}
	return nil
}

func classifyDataPolicyError(response *classify.ErrorResponse) *api.Failure {
	if response.HasCode("privacy_restricted") || response.MessageContains("data policy") {
		return api.NewBadRequest("no host of this model meets the data policy of the request or the account")
	}
	return nil
}

func classifyHostSelectionError(response *classify.ErrorResponse) *api.Failure {
	switch {
	case response.MessageContains("satisfy the max price"):
		return api.NewBadRequest("no host of this model is within provider.max_price, which the router derives from the " +
			"model's price under a spend limit; raise the limit, or the model's entry in prices")
	case response.HasCode("constraint_filtered") || response.MessageContains("no endpoints found that", "no allowed providers"):
		return api.NewBadRequest("no host of this model supports the request's parameters")
	}
	return nil
}

func classifyModelError(response *classify.ErrorResponse) *api.Failure {
	if strings.HasSuffix(response.Message, "is not a valid model id") ||
		response.HasCode("no_endpoints", "free_variant_ended", "model_unavailable_upstream") {
		return classify.NewModelNotFoundFailure()
	}
	return nil
}

func classifyRegionError(response *classify.ErrorResponse) *api.Failure {
	if response.HasCode("region_restricted") {
		return classify.NewRegionFailure()
	}
	return nil
}
