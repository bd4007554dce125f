package classify

import "github.com/evalloop/evalloop/providers/internal/api"

// This file has the failures that rules of several vendors return.

// ContentFilterMessage is the message of a failure that a provider's content filter caused.
const ContentFilterMessage = "the provider's content filter blocked the request or the response"

const tokenRateMessage = "the request alone exceeds the account's limit on tokens per minute for this model; " +
	"shorten the prompt or lower max_tokens"

// NewTokenRateFailure returns the failure for a request that alone exceeds the account's tokens per minute.
func NewTokenRateFailure() *api.Failure { return api.NewBadRequest(tokenRateMessage) }

// NewCreditFailure returns the failure for an account that cannot pay for any model in scope.
func NewCreditFailure(scope api.Scope) *api.Failure {
	return &api.Failure{
		Kind: api.KindCredit, AccountWide: true, Scope: scope,
		Message: "the account is out of credit or at its spend limit; add credit or raise the limit",
	}
}

// NewDailyLimitFailure returns the failure for a model's daily rate limit.
func NewDailyLimitFailure() *api.Failure {
	return &api.Failure{
		Kind: api.KindRateLimit, Limit: api.LimitDaily,
		Message: "the daily rate limit for this model was reached",
	}
}

// NewMinuteLimitFailure returns the failure for a model's per-minute rate limit.
func NewMinuteLimitFailure() *api.Failure {
	return &api.Failure{
		Kind: api.KindRateLimit, Limit: api.LimitMinute,
		Message: "the per-minute rate limit for this model was reached",
	}
}

// NewModelNotFoundFailure returns the failure for a model that is unknown, retired or hidden from the key.
func NewModelNotFoundFailure() *api.Failure {
	return &api.Failure{
		Kind:    api.KindModelNotFound,
		Message: "the provider does not have this model, or the key has no access to it; check the model's id",
	}
}

// NewInvalidKeyFailure returns the failure for an API key that the provider rejects.
func NewInvalidKeyFailure() *api.Failure {
	return &api.Failure{
		Kind: api.KindAuth, AccountWide: true,
		Message: "the provider rejected the API key; check that apiKey is set and valid",
	}
}

// NewRegionFailure returns the failure for a model that is not offered in the caller's region.
func NewRegionFailure() *api.Failure {
	return &api.Failure{Kind: api.KindAuth, Message: "the provider does not serve this model in the client's geographic region"}
}

func newOverloadedFailure() *api.Failure {
	return &api.Failure{Kind: api.KindUnavailable, Message: "the provider is overloaded or not ready; retry later"}
}
