package classify

import (
	"fmt"
	"net/http"
	"regexp"

	"github.com/evalloop/evalloop/providers/internal/api"
)

// sharedRules match the statuses, codes and phrases that several providers use.
var sharedRules = []Rule{
	{StageOutput, classifyOutputError},
	{StageCredit, classifyPaymentError},
	{StageQuota, classifyTokenRateError},
	{StageRateLimit, classifyRateLimit},
	{StageRequestSize, classifyRequestSizeError},
	{StageContentPolicy, classifyContentPolicyError},
	{StageCapability, classifyCapabilityError},
	{StageModel, classifyModelError},
	{StageKey, classifyKeyError},
	{StageAccess, classifyAccessError},
}

// classifyOutputError matches Groq's codes, and those that package translate assigns to an unusable response.
func classifyOutputError(r *ErrorResponse) *api.Failure {
	switch {
	case r.HasCode("tool_use_failed"):
		return api.NewBadOutput("the model's tool call does not match the tool's schema")
	case r.HasCode("json_validate_failed"):
		return api.NewBadOutput("the model's output does not match response_format")
	case r.HasCode("media_output"):
		return api.NewBadOutput("the model returned image or audio output, which cannot be translated")
	case r.HasCode("answer_abandoned"):
		return api.NewBadOutput("the provider aborted the response before it was complete")
	}
	return nil
}

func classifyPaymentError(r *ErrorResponse) *api.Failure {
	if r.HasStatus(http.StatusPaymentRequired) || r.HasCode("payment_required") {
		return NewCreditFailure(api.AllModels)
	}
	return nil
}

// IsRateLimit reports whether the status or a code says that a rate limit was exceeded.
func (r *ErrorResponse) IsRateLimit() bool {
	return r.HasStatus(http.StatusTooManyRequests) || r.HasCode("rate_limit_exceeded", "slow_down")
}

func (r *ErrorResponse) hasOverloadCode() bool {
	return r.HasCode("server_is_overloaded", "provider_overloaded")
}

func classifyTokenRateError(r *ErrorResponse) *api.Failure {
	if r.IsRateLimit() && (r.HasStatus(http.StatusRequestEntityTooLarge) || r.MessageHasPrefix("request too large")) {
		return NewTokenRateFailure()
	}
	return nil
}

func classifyRateLimit(r *ErrorResponse) *api.Failure {
	switch {
	case !r.IsRateLimit():
		return nil
	case r.hasOverloadCode():
		return newOverloadedFailure()
	case r.MessageContains("per day", "(rpd)", "(tpd)"):
		return NewDailyLimitFailure()
	case r.MessageContains("per min", "(rpm)", "(tpm)"):
		return NewMinuteLimitFailure()
	}
	return &api.Failure{
		Kind: api.KindRateLimit, Limit: api.LimitOther,
		Message: "the provider's rate limit was reached; retry later",
	}
}

var contextLengthPattern = regexp.MustCompile(`maximum context length is (\d{1,9}) tokens`)

func classifyRequestSizeError(r *ErrorResponse) *api.Failure {
	switch {
	case r.HasCode("context_length_exceeded", "exceed_context_size_error"),
		r.MessageContains("maximum context length", "context window", "context size", "prompt is too long"),
		r.MessageContains("exceeds the maximum number of tokens allowed"):
		message := "the request exceeds the model's context length"
		if match := contextLengthPattern.FindStringSubmatch(r.Message); match != nil {
			message += " of " + match[1] + " tokens"
		}
		return api.NewBadRequest(message + "; shorten the prompt or lower max_tokens")
	case r.HasStatus(http.StatusRequestEntityTooLarge):
		return api.NewBadRequest("the request body exceeds the provider's size limit")
	case r.HasCode("max_tokens_exceeded", "token_limit_exceeded"):
		return api.NewBadRequest("the request exceeds a token limit of the model; shorten the prompt or change max_tokens")
	}
	return nil
}

func classifyContentPolicyError(r *ErrorResponse) *api.Failure {
	if r.HasCode("content_policy_violation", "content_filter", "refusal") ||
		(r.HasStatus(http.StatusForbidden) && r.MessageContains("guardrail", "moderation")) {
		return api.NewBadRequest(ContentFilterMessage)
	}
	return nil
}

func classifyCapabilityError(r *ErrorResponse) *api.Failure {
	switch {
	case r.MessageContains("does not support tools", "support tool use", "requires --jinja", "--enable-auto-tool-choice"):
		return api.NewBadRequest("this deployment of the model does not support tools")
	case r.MessageHasPrefix("tool_choice"):
		return api.NewBadRequest("the model does not support this tool_choice; some models reject a forced tool call")
	case r.MessageContains("prefill"):
		return api.NewBadRequest("the model does not support assistant prefill; end messages with a user message")
	case r.MessageContains("support image input", "image input is not supported", "not a multimodal model"):
		return api.NewBadRequest("this deployment of the model does not support image input")
	}
	return nil
}

func classifyModelError(r *ErrorResponse) *api.Failure {
	// A 404 with a generic message comes from a wrong base URL, not from a missing model.
	isGeneric := r.Message == "" || r.Message == "not found" ||
		r.MessageContains("invalid url", "unknown request url", "file not found")
	if (r.HasStatus(http.StatusNotFound) && !isGeneric) || r.HasStatus(http.StatusGone) ||
		r.HasCode("model_not_found", "model_deprecated", "model_decommissioned") {
		return NewModelNotFoundFailure()
	}
	return nil
}

func classifyKeyError(r *ErrorResponse) *api.Failure {
	if r.HasStatus(http.StatusUnauthorized) || r.HasCode("invalid_api_key", "authentication", "authentication_error") {
		return NewInvalidKeyFailure()
	}
	return nil
}

func classifyAccessError(r *ErrorResponse) *api.Failure {
	if r.HasStatus(http.StatusForbidden) || r.HasCode("permission_denied") {
		return &api.Failure{Kind: api.KindAuth, Message: "the provider denied access; check that the API key is authorized for this model"}
	}
	return nil
}

// Statuses that net/http has no name for.
const (
	statusGroqCapacity      = 498
	statusCloudflareTimeout = 524
	statusOverloaded        = 529
)

// classifyStatus classifies a response that no rule matched.
func classifyStatus(r *ErrorResponse) *api.Failure {
	newFailure := func(kind api.Kind, message string) *api.Failure { return &api.Failure{Kind: kind, Message: message} }
	switch {
	case r.Status/100 == 3:
		return newFailure(api.KindOther, "the provider returned a redirect, which is not followed; check its baseUrl")
	case r.HasStatus(http.StatusNotFound, http.StatusMethodNotAllowed):
		return newFailure(api.KindOther, "the provider's endpoint was not found; check its baseUrl, which usually ends in /v1")
	case r.HasStatus(http.StatusRequestTimeout, http.StatusGatewayTimeout, statusCloudflareTimeout), r.HasCode("timeout"):
		return &api.Failure{Kind: api.KindTimeout, Billed: true, Message: "the provider timed out waiting for the model"}
	case r.HasStatus(http.StatusServiceUnavailable, statusGroqCapacity, statusOverloaded), r.hasOverloadCode():
		return newOverloadedFailure()
	case r.HasStatus(http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusNotImplemented),
		r.HasStatus(http.StatusOK) && r.HasCode("invalid_request", "invalid_request_error"):
		return api.NewBadRequest("the provider rejected the request as invalid" + r.formatDetails())
	case r.HasStatus(http.StatusOK):
		return newFailure(api.KindUnavailable, "the provider reported an error in a 200 response"+r.formatDetails())
	case r.Status >= http.StatusInternalServerError:
		return newFailure(api.KindUnavailable, fmt.Sprintf("the provider failed with status %d%s", r.Status, r.formatDetails()))
	}
	return newFailure(api.KindOther, fmt.Sprintf("the provider returned status %d%s", r.Status, r.formatDetails()))
}
