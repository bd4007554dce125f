package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/stats"
)

// UnknownModelError means that a request names a model that the router does not serve.
type UnknownModelError struct{ message string }

func (e *UnknownModelError) Error() string { return e.message }

func (r *Router) newUnknownModelError(name string) error {
	const format = "Unknown model or profile %.100q. Use one of %s, or PROVIDER/MODEL for a model in the router's lists."
	return &UnknownModelError{fmt.Sprintf(format, name, strings.Join(r.ListProfiles(), ", "))}
}

func (r *Router) newUnlistedModelError(step Step) error {
	const format = "Model %.100q is not in any list for provider %s. " +
		"Add it to a list, set anyModel: true on the provider, or use one of %s."
	return &UnknownModelError{fmt.Sprintf(format, step.Model, step.Provider, strings.Join(r.ListProfiles(), ", "))}
}

// Error says why a request got no complete answer. It contains no prompt, answer, key or caller.
type Error struct {
	// Kind is the most actionable cause among those of the attempts and skipped models.
	Kind providers.Kind
	// Limit is set for a provider's rate limit, and Scope names the spend limit that the request would exceed.
	Limit providers.Limit
	Scope string
	// Status is the provider's HTTP status for that cause, or 0.
	Status int
	// OwnKey means that the cause concerns the caller's own key.
	OwnKey bool
	// Message states the cause and the remedy, and then lists the models that were tried and skipped.
	Message string
	// RetryAfter is the delay that the cause requires before a retry, or 0.
	RetryAfter time.Duration
	// Billed means that an attempt may have cost money, so an automatic retry could pay again.
	Billed   bool
	CostUSD  float64
	Attempts []AttemptFailure
	Skipped  []Skip
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is context.Canceled and the caller cancelled the request. It supports errors.Is.
func (e *Error) Is(target error) bool {
	return e.Kind == providers.KindAborted && target == context.Canceled
}

// AttemptFailure is one failed attempt in an Error.
type AttemptFailure struct {
	Provider string
	Model    string
	Phase    stats.Phase
	// Ms is the attempt's duration in milliseconds.
	Ms int
	*providers.Failure

	keyHash               uint64
	countsTowardFreeLimit bool
	isCharged             bool
}

// Skip is a model that was not attempted.
type Skip struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Reason   string `json:"reason"`
}

var keyHashSeed = maphash.MakeSeed()

// hashCallerKey returns a hash of callerKey, or 0 for the router's key, so that an Error can distinguish API keys
// without storing them.
func hashCallerKey(callerKey string) uint64 {
	if callerKey == "" {
		return 0
	}
	return maphash.String(keyHashSeed, callerKey)
}

// errorCause is a failure or a skip reason that an Error may report as its Kind.
type errorCause struct {
	*providers.Failure
	provider      string
	model         string
	budgetScope   string
	usesCallerKey bool
}

func newAttemptCause(failure AttemptFailure) errorCause {
	return errorCause{Failure: failure.Failure, provider: failure.Provider, model: failure.Model, usesCallerKey: failure.keyHash != 0}
}

func newKindCause(kind providers.Kind) errorCause {
	return errorCause{Failure: &providers.Failure{Kind: kind}}
}

// kindsByPriority starts with the causes that someone can fix, so that a later timeout never hides a rejected key.
// KindBadRequest is late, because if any model failed for another reason, a retry of the same request may succeed.
var kindsByPriority = []providers.Kind{
	providers.KindAuth,
	providers.KindCredit,
	providers.KindBudget,
	providers.KindThrottled,
	providers.KindRateLimit,
	providers.KindTimeout,
	providers.KindBadOutput,
	providers.KindUnavailable,
	providers.KindOther,
	providers.KindModelNotFound,
	providers.KindBadRequest,
	providers.KindAborted,
	providers.KindNotConfigured,
}

// computeRank returns the cause's priority, lowest first. Within a kind, an account-wide failure comes first.
func (c errorCause) computeRank() int {
	rank := 2 * slices.Index(kindsByPriority, c.Kind)
	if c.AccountWide {
		return rank - 1
	}
	return rank
}

// newExhaustedError returns the error of a call that has no candidate left.
func (c *call) newExhaustedError(ctx context.Context) *Error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return c.newError(newKindCause(providers.KindAborted), "")
	}

	causes := c.collectCauses()
	if c.attemptCount == 0 && time.Since(c.startedAt) >= c.timeouts.Budget {
		causes = append(causes, newKindCause(providers.KindTimeout))
	} else if len(causes) == 0 {
		causes = append(causes, newKindCause(providers.KindNotConfigured))
	}
	cause := slices.MinFunc(causes, func(a, b errorCause) int { return cmp.Compare(a.computeRank(), b.computeRank()) })

	var tried, skipped []string
	for _, failure := range c.failures {
		tried = append(tried, fmt.Sprintf("%s at %s (%s)", failure.Model, failure.Provider, failure.Message))
	}
	for _, skip := range c.listSkips() {
		skipped = append(skipped, fmt.Sprintf("%s at %s (%s)", skip.Model, skip.Provider, skip.Reason))
	}
	return c.newError(cause, formatModelList("Tried", tried)+formatModelList("Skipped", skipped))
}

func (c *call) collectCauses() []errorCause {
	var causes []errorCause
	for _, failure := range c.failures {
		causes = append(causes, newAttemptCause(failure))
	}

	// If every attempted model rejected the request itself, the open breakers of other models are irrelevant.
	allRejected := len(causes) > 0 &&
		!slices.ContainsFunc(causes, func(cause errorCause) bool { return cause.Kind != providers.KindBadRequest })
	for _, candidate := range c.skipped {
		if allRejected && candidate.SkipReason.BlockedByBreaker {
			continue
		}
		causes = append(causes, errorCause{
			Failure:       &candidate.SkipReason.Failure,
			provider:      candidate.Deployment.Endpoint.Name,
			model:         candidate.Deployment.Model,
			budgetScope:   candidate.SkipReason.BudgetScope,
			usesCallerKey: candidate.CallerKey != "",
		})
	}
	return causes
}

func (c *call) listSkips() []Skip {
	var skips []Skip
	for _, candidate := range c.skipped {
		deployment := candidate.Deployment
		skips = append(skips, Skip{Provider: deployment.Endpoint.Name, Model: deployment.Model, Reason: candidate.SkipReason.Message})
	}
	return skips
}

func formatModelList(label string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return " " + label + ": " + strings.Join(items, "; ") + "."
}

// newStreamError returns the error of a stream that failed after its first content.
func (c *call) newStreamError() *Error {
	last := c.failures[len(c.failures)-1]
	err := c.newError(newAttemptCause(last), "")
	err.Message = fmt.Sprintf(
		"The stream from model %s at provider %s was interrupted (%s). The response is incomplete; retry the request.",
		last.Model, last.Provider, last.Message)
	return err
}

func (c *call) newError(cause errorCause, details string) *Error {
	return &Error{
		Kind:       cause.Kind,
		Limit:      cause.Limit,
		Scope:      cause.budgetScope,
		Status:     cause.Status,
		OwnKey:     cause.usesCallerKey,
		Message:    cause.formatMessage() + details,
		RetryAfter: cause.RetryAfter,
		Billed:     slices.ContainsFunc(c.failures, func(failure AttemptFailure) bool { return failure.isCharged }),
		CostUSD:    c.recordedUSD,
		Attempts:   c.failures,
		Skipped:    c.listSkips(),
	}
}

// formatMessage describes the cause and its remedy to a developer or operator.
func (c errorCause) formatMessage() string {
	owner := "The"
	if c.usesCallerKey {
		owner = "The caller's own"
	}
	switch c.Kind {
	case providers.KindAuth:
		return fmt.Sprintf("%s API key for provider %s was rejected. Verify or replace the key.", owner, c.provider)
	case providers.KindCredit:
		return fmt.Sprintf("%s account at provider %s has no credit, or has reached its spending cap. Add credit or raise the cap.",
			owner, c.provider)
	case providers.KindRateLimit:
		return c.formatRateLimitMessage()
	case providers.KindBudget:
		return budgetMessages[c.budgetScope]
	case providers.KindThrottled:
		roundedUp := (c.RetryAfter + time.Second - 1).Truncate(time.Second)
		return fmt.Sprintf("The caller exceeded the router's rate limit. Retry in %v.", roundedUp)
	case providers.KindTimeout:
		return "The request timed out before any model responded. Retry, enable streaming, " +
			"or increase the total timeout (evalloop.budget in the request, or budget in the config)."
	case providers.KindBadOutput:
		return "No model returned output that passed validation. Retry, or change the prompt or response_format."
	case providers.KindUnavailable:
		return "The models are overloaded or unreachable. Retry later."
	case providers.KindModelNotFound:
		return fmt.Sprintf("Provider %s does not have model %s. Verify the model ID, or replace it in the list.", c.provider, c.model)
	case providers.KindBadRequest:
		return "No model accepted the request, which is invalid or unsupported. Correct the request parameters before retrying."
	case providers.KindAborted:
		return "The caller cancelled the request."
	case providers.KindNotConfigured:
		if c.model != "" {
			return "No configured model is permitted to serve this request. Add an eligible model, or change the request."
		}
		return "No model is configured for this request. Set OPENROUTER_API_KEY, " +
			"or configure a provider with an apiKey and a model list. GET /health lists any dropped models."
	default:
		return "Every attempt to call a model failed. Retry the request."
	}
}

var budgetMessages = map[string]string{
	spend.ScopeApp: "The request would exceed the router's spend limit. " +
		"Wait until the limit resets, lower max_tokens, or raise the limit under spend in the config.",
	spend.ScopeCaller: "The request would exceed the caller's spend limit. " +
		"Wait until the limit resets, lower max_tokens, or send the caller's own key in X-Provider-Key.",
	spend.ScopeShare: "The request would exceed the token's spend limit. " +
		"Wait until the limit resets, lower max_tokens, or use a token with a higher limit.",
	spend.ScopeOwnKey: "The request would exceed spendCap on the caller's own key. Wait until the cap resets, or raise spendCap.",
	ScopeCall:         "The request's worst-case cost exceeds maxUsd. Raise maxUsd, or lower max_tokens.",
	ScopeUnconfirmed:  "Paid models are disabled while the spend ledger store is unavailable. Check NATS, and retry.",
}

func (c errorCause) formatRateLimitMessage() string {
	switch c.Limit {
	case providers.LimitDaily:
		return fmt.Sprintf("The daily quota at provider %s is exhausted. Wait until it resets, or add a paid model or a fallback.",
			c.provider)
	case providers.LimitMinute:
		return fmt.Sprintf("The per-minute rate limit at provider %s was exceeded. Retry in one minute.", c.provider)
	case providers.LimitUpstream:
		return "The models' upstream hosts are rate-limited. Retry later."
	default:
		return fmt.Sprintf("A rate limit at provider %s was exceeded. Retry later.", c.provider)
	}
}

// Wording adapts the text of Explain to an application.
type Wording struct {
	// Product is the application's name. It defaults to "This app".
	Product string
	// SettingsHint says where users enter their own key, as in "in Settings". If it is empty, no text suggests a key.
	SettingsHint string
}

// Explain describes any error of a request to the application's end user, in non-technical language that
// names no provider or model.
func Explain(err error, wording Wording) string {
	routingErr, isRoutingErr := errors.AsType[*Error](err)
	if !isRoutingErr {
		routingErr = &Error{Kind: providers.KindOther}
	}
	kind := routingErr.Kind
	scope := routingErr.Scope

	product := cmp.Or(wording.Product, "This app")
	location := ""
	if wording.SettingsHint != "" {
		location = " " + wording.SettingsHint
	}
	retryAdvice := "Come back later."
	if location != "" && !routingErr.OwnKey {
		retryAdvice = "Come back later, or add your own key" + location + "."
	}

	switch {
	case kind == providers.KindAuth && routingErr.OwnKey:
		return "Your key was rejected. Check it" + location + "."
	case kind == providers.KindCredit && routingErr.OwnKey:
		return "Your key has no credit left. Add some at your provider."
	case scope == spend.ScopeOwnKey:
		return "You have reached the cap on your own key. Wait until it resets, or raise it" + location + "."
	case scope == spend.ScopeCaller:
		return "You have used your share for now. " + retryAdvice
	case scope == spend.ScopeApp || scope == spend.ScopeShare || routingErr.Limit == providers.LimitDaily:
		return product + " has used its AI allowance for now. " + retryAdvice
	case kind == providers.KindThrottled:
		return "You have made many requests in a short time. Wait a little, and try again."
	case kind == providers.KindAuth || kind == providers.KindCredit ||
		kind == providers.KindNotConfigured || kind == providers.KindModelNotFound:
		return product + " cannot reach its AI models, and its owners need to fix that. " + retryAdvice
	case kind == providers.KindRateLimit || kind == providers.KindUnavailable || scope == ScopeUnconfirmed:
		return "The AI models are busy. Try again in a minute."
	case kind == providers.KindTimeout:
		return "The request timed out. Try again."
	case kind == providers.KindBadRequest || scope == ScopeCall:
		return "The AI models could not take this request. Try a shorter or simpler one."
	case kind == providers.KindAborted:
		return "The request was cancelled."
	default:
		return product + " got no usable answer. Try again."
	}
}
