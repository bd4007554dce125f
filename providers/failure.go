package providers

import "github.com/evalloop/evalloop/providers/internal/api"

type (
	// Failure is the error of a failed attempt.
	Failure = api.Failure
	// Kind classifies a failure by how to handle it.
	Kind = api.Kind
	// Limit identifies the rate limit that was exceeded.
	Limit = api.Limit
	// Scope identifies the models that an account-wide failure applies to.
	Scope = api.Scope
)

// The failure kinds. After any of them except KindAborted, another model may still succeed.
const (
	KindAuth          = api.KindAuth          // the API key was rejected
	KindRateLimit     = api.KindRateLimit     // see Limit
	KindTimeout       = api.KindTimeout       // no response before the timeout
	KindCredit        = api.KindCredit        // the account has no credit, or reached its spend limit
	KindModelNotFound = api.KindModelNotFound // the provider does not have the model
	KindUnavailable   = api.KindUnavailable   // overloaded, unreachable or disconnected
	KindBadOutput     = api.KindBadOutput     // a response without usable output
	KindAborted       = api.KindAborted       // the caller cancelled the request
	KindBudget        = api.KindBudget        // the router's own spend limit
	KindThrottled     = api.KindThrottled     // the router's own rate limit
	KindNotConfigured = api.KindNotConfigured // no model is configured for the request
	KindBadRequest    = api.KindBadRequest    // this model does not accept the request
	KindOther         = api.KindOther
)

// The rate limits.
const (
	LimitDaily    = api.LimitDaily
	LimitMinute   = api.LimitMinute
	LimitUpstream = api.LimitUpstream
	LimitOther    = api.LimitOther
)

// The scopes.
const (
	AllModels  = api.AllModels
	FreeModels = api.FreeModels
	PaidModels = api.PaidModels
)
