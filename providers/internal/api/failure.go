package api

import (
	"net/http"
	"time"
)

// Kind classifies a failure by how to handle it. Its values are stored in events and sent to callers.
type Kind string

// The failure kinds. After any of them except KindAborted, another model may still succeed.
const (
	KindAuth          Kind = "auth"           // the API key was rejected
	KindRateLimit     Kind = "rate_limit"     // see Limit
	KindTimeout       Kind = "slow"           // no response before the timeout
	KindCredit        Kind = "credit"         // the account has no credit, or reached its spend limit
	KindModelNotFound Kind = "withdrawn"      // the provider does not have the model
	KindUnavailable   Kind = "unavailable"    // overloaded, unreachable or disconnected
	KindBadOutput     Kind = "bad_output"     // a response without usable output
	KindAborted       Kind = "aborted"        // the caller cancelled the request
	KindBudget        Kind = "budget"         // the router's own spend limit
	KindThrottled     Kind = "throttled"      // the router's own rate limit
	KindNotConfigured Kind = "not_configured" // no model is configured for the request
	KindBadRequest    Kind = "bad_request"    // this model does not accept the request
	KindOther         Kind = "other"
)

// Limit identifies the rate limit that was exceeded.
type Limit string

// The rate limits.
const (
	LimitDaily    Limit = "daily"
	LimitMinute   Limit = "minute"
	LimitUpstream Limit = "upstream"
	LimitOther    Limit = "other"
)

// Scope identifies the models that an account-wide failure applies to.
type Scope string

// The scopes. On OpenRouter, one key has separate quotas for free and paid models.
const (
	AllModels  Scope = ""
	FreeModels Scope = "free"
	PaidModels Scope = "paid"
)

// Failure is the error of a failed attempt.
type Failure struct {
	Kind Kind
	// Limit is set for KindRateLimit.
	Limit Limit
	// Status is the provider's HTTP status, or 0 if there was no response. For an error inside a
	// 200 response it is the status in the error object, if that has one.
	Status int
	// Message never contains the provider's message, which may echo a key or a prompt, nor the text
	// of a transport error, which contains addresses.
	Message string
	// AccountWide means that the key's other models in Scope would fail too.
	AccountWide bool
	Scope       Scope
	// RetryAfter is the delay that the provider requested, or 0.
	RetryAfter time.Duration
	// Billed means that the provider may have charged for the attempt.
	Billed bool
	Usage  Usage
}

func (f *Failure) Error() string { return string(f.Kind) + ": " + f.Message }

// IsModelFault reports whether the failure counts against the model, not the account or the caller.
func (f *Failure) IsModelFault() bool {
	switch f.Kind {
	case KindRateLimit, KindTimeout, KindModelNotFound, KindUnavailable, KindBadOutput, KindOther:
		return !f.AccountWide && (f.Status < http.StatusUnauthorized || f.Status > http.StatusForbidden)
	default:
		return false
	}
}

// NewBadRequest returns the failure for a request that a model does not accept.
func NewBadRequest(message string) *Failure {
	return &Failure{Kind: KindBadRequest, Message: message}
}

// NewBadOutput returns the failure for a 200 response that is unusable, and may have been billed.
func NewBadOutput(message string) *Failure {
	return &Failure{Kind: KindBadOutput, Status: http.StatusOK, Billed: true, Message: message}
}
