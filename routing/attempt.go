package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/picker"
	"github.com/evalloop/evalloop/stats"
)

var errAttemptTimeout = errors.New("attempt timeout exceeded")

// attempt is one request to one deployment. Every attempt that starts ends exactly once, in endAttempt.
type attempt struct {
	picker.Candidate
	call *call
	// position is 1 for the call's first attempt.
	position  int
	startedAt time.Time
	// timeout applies to the response or, once a stream has started, to each of its events.
	timeout           time.Duration
	firstTokenLatency time.Duration

	isStreaming      bool
	failedValidation bool
	// isTruncated marks an answer that failed validation and had reached the output limit.
	isTruncated bool
	lostHedge   bool

	permits     picker.Permits
	reservation reservation

	// observerCtx is what the observers returned. ctx derives from it, and is cancelled when the attempt ends.
	observerCtx context.Context
	ctx         context.Context
	cancel      context.CancelCauseFunc
	timer       *time.Timer
}

// startAttempt acquires breaker permits and a spend reservation for candidate, or returns the reason why it cannot.
func (c *call) startAttempt(ctx context.Context, candidate picker.Candidate, timeout time.Duration) (*attempt, *picker.SkipReason) {
	a := &attempt{Candidate: candidate, call: c, timeout: timeout}
	now := c.router.now()
	reason := a.acquirePermits(now)
	if reason == nil {
		reason = a.reserveSpend(ctx)
	}
	if reason != nil {
		a.permits.Release()
		return nil, reason
	}

	if a.Target.Order != nil {
		a.Target.Tracker.RecordRequest(now)
	}
	if a.IsProbe {
		a.Target.Tracker.RecordProbe()
	}

	c.attemptCount++
	a.position = c.attemptCount
	a.observerCtx = c.reporter.startAttempt(AttemptInfo{
		Provider: a.Deployment.Endpoint.Name,
		Model:    getPublishedModel(&a.Candidate),
		Phase:    a.Target.List.Phase,
		Position: a.position,
	})

	a.startedAt = time.Now()
	a.ctx, a.cancel = context.WithCancelCause(a.observerCtx)
	// Waiting for a spend lease may have used part of the budget.
	remaining := c.timeouts.Budget - a.startedAt.Sub(c.startedAt)
	a.timer = time.AfterFunc(min(timeout, remaining), func() { a.cancel(errAttemptTimeout) })
	return a, nil
}

func (a *attempt) acquirePermits(now time.Time) (reason *picker.SkipReason) {
	c := a.call
	for i := range c.failures {
		if a.isAffectedByAccountFailure(&c.failures[i]) {
			return picker.NewSkipReason(providers.KindNotConfigured, "the API key had an account-wide failure earlier in this request")
		}
	}
	a.permits, reason = a.AcquirePermits(picker.PermitOptions{BypassBreakers: c.bypassBreakers, Uncounted: c.isUncounted()}, now)
	return reason
}

// isAffectedByAccountFailure reports whether earlier is an account-wide failure of the API key that this attempt would
// use.
func (a *attempt) isAffectedByAccountFailure(earlier *AttemptFailure) bool {
	isInScope := earlier.Scope == providers.AllModels || (earlier.Scope == providers.FreeModels) == a.Deployment.Free
	return earlier.AccountWide && isInScope &&
		earlier.Provider == a.Deployment.Endpoint.Name && earlier.keyHash == hashCallerKey(a.CallerKey)
}

// sendRequest calls the provider. It does not modify the call, so a hedged attempt may run it on another goroutine.
func (a *attempt) sendRequest() (providers.Reply, error) {
	c := a.call
	deployment := a.Deployment
	upstreamCall := providers.Call{
		Request:      c.body,
		Model:        deployment.Model,
		Key:          cmp.Or(a.CallerKey, deployment.Endpoint.APIKey),
		CatalogEntry: deployment.CatalogEntry,
		Temperature:  c.plan.Profile.Temperature,
		Reasoning:    deployment.Reasoning,
		Private:      c.filter.private,
		MaxPrice:     deployment.Price.ComputeCeiling(a.reservation.markup),
	}
	if a.reservation.maxTokens != c.body.MaxTokens {
		upstreamCall.MaxTokens = a.reservation.maxTokens
	}

	reply, err := deployment.Endpoint.Adapter.Send(a.ctx, upstreamCall)
	if a.Target.Order != nil {
		a.Target.Tracker.RecordResponse()
	}

	timedOut := !a.timer.Stop()
	if timedOut && err == nil && reply.Stream != nil {
		// The first content arrived together with the timeout, which has already cancelled the stream.
		reply.Stream.Close()
		<-a.ctx.Done()
		return providers.Reply{}, &providers.Failure{Kind: providers.KindAborted, Billed: true}
	}
	return reply, err
}

// validateResponse applies the call's validator to the result of sendRequest. The caller must then call
// acceptReply or endWithError.
func (a *attempt) validateResponse(reply providers.Reply, err error) (providers.Reply, error) {
	if err != nil || a.call.validator == nil {
		return reply, err
	}
	body, err := a.runValidator(reply)
	if err == nil {
		reply.Body = body
		return reply, nil
	}

	failure := &providers.Failure{Kind: providers.KindBadOutput, Message: err.Error(), Billed: true, Usage: reply.Usage}
	maxTokens := a.reservation.maxTokens
	a.failedValidation = true
	a.isTruncated = maxTokens > 0 && a.call.body.Format.IsTruncated(reply.Body)
	if a.isTruncated {
		failure.Message += fmt.Sprintf(": output was truncated at the limit of %d tokens", maxTokens)
	}
	return providers.Reply{}, failure
}

// runValidator applies the call's validator to reply and returns the validated body. It ends the attempt if the
// validator, which may be application code, panics. Otherwise the panic would leak the attempt's reservation.
func (a *attempt) runValidator(reply providers.Reply) ([]byte, error) {
	c := a.call
	hasReturned := false
	defer func() {
		if !hasReturned {
			c.resolvePendingFailures(false)
			a.endAttempt(nil, reply.Usage)
			c.reporter.flushEvent(true)
		}
	}()
	body, err := c.validator.ValidateResponse(c.body.Format, reply.Body)
	hasReturned = true
	return body, err
}

// acceptReply makes reply the call's answer. The attempt of a stream ends when the stream does.
func (a *attempt) acceptReply(reply providers.Reply) *Answer {
	c := a.call
	c.resolvePendingFailures(true)
	answer := &Answer{
		Provider: a.Deployment.Endpoint.Name,
		Model:    a.Deployment.Model,
		Attempts: c.attemptCount,
		Body:     reply.Body,
		Usage:    reply.Usage,
		format:   c.body.Format,
	}
	if a.reservation.maxTokensFromSpendLimit {
		answer.MaxTokens = a.reservation.maxTokens
	}

	if reply.Stream != nil {
		c.isStreaming = true
		a.isStreaming = true
		a.firstTokenLatency = time.Since(a.startedAt)
		a.timeout = StreamIdleTimeout
		answer.Stream = &Stream{attempt: a, upstream: reply.Stream, format: c.body.StreamFormat()}
	} else {
		a.endAttempt(nil, reply.Usage)
	}
	answer.CostUSD = c.recordedUSD
	return answer
}

func (a *attempt) endWithError(err error) {
	failure := a.classifyError(err)
	a.endAttempt(failure, failure.Usage)
}

// classifyError converts an adapter's error to a Failure. An adapter sees only that its context ended,
// so the context's cause distinguishes a timeout from a cancellation by the caller.
func (a *attempt) classifyError(err error) *providers.Failure {
	failure := providers.Failure{Kind: providers.KindOther, Message: "the adapter returned an unclassified error", Billed: true}
	if adapterFailure, isFailure := errors.AsType[*providers.Failure](err); isFailure {
		failure = *adapterFailure
	}

	cause := context.Cause(a.ctx)
	if cause == nil || (failure.Kind != providers.KindAborted && failure.Kind != providers.KindOther) {
		return &failure
	}
	if errors.Is(cause, errAttemptTimeout) || errors.Is(cause, context.DeadlineExceeded) {
		failure.Kind = providers.KindTimeout
		failure.Message = fmt.Sprintf("attempt timed out after %v with no response", a.timeout.Round(time.Millisecond))
	} else {
		failure.Kind = providers.KindAborted
		failure.Message = "the caller cancelled the request"
	}
	return &failure
}

// endAttempt commits the attempt's cost, records its result with the breakers, and queues its event.
// failure is nil for a success.
func (a *attempt) endAttempt(failure *providers.Failure, usage providers.Usage) {
	c := a.call
	now := c.router.now()
	duration := time.Since(a.startedAt)
	// isModelFault reads the context's cause, so it must precede cancel.
	isCounted := failure == nil || a.isModelFault(failure)
	a.cancel(nil)

	isPending := a.failedValidation && isCounted
	if !isPending {
		a.recordBreakerResult(failure, isCounted, now)
	}

	event := c.newEvent(&a.Candidate, stats.OK, now)
	event.Status = http.StatusOK
	event.Position = a.position
	event.Uncounted = event.Uncounted || !isCounted
	event.Ms = int(duration.Milliseconds())
	event.FirstTokenMs = int(a.firstTokenLatency.Milliseconds())
	event.PromptTokens = usage.PromptTokens
	event.CompletionTokens = usage.CompletionTokens
	event.CostUSD = a.commitSpend(failure, usage, duration)
	if a.lostHedge {
		event.Outcome = stats.Skipped
		event.Status = 0
		event.Kind = kindHedgeLost
	} else if failure != nil {
		a.recordFailure(failure, isCounted, &event)
	}

	if isPending {
		c.pendingFailures = append(c.pendingFailures, pendingValidationFailure{attempt: a, event: event})
	} else {
		c.reporter.queueEvent(a.observerCtx, &event)
	}
}

func (a *attempt) recordBreakerResult(failure *providers.Failure, isCounted bool, now time.Time) {
	if failure == nil {
		a.permits.RecordSuccess(now)
		return
	}
	if isCounted {
		a.permits.RecordFailure(now)
	} else {
		a.permits.Release()
	}
	a.StartCooldowns(failure, now)
}

// recordFailure writes failure to event, to the call's failures and, for a rate limit, to the model's tracker.
func (a *attempt) recordFailure(failure *providers.Failure, isCounted bool, event *stats.Attempt) {
	if failure.Kind == providers.KindRateLimit && isCounted && a.Target.Tracker != nil {
		a.Target.Tracker.RecordRateLimit(event.At)
	}

	event.Outcome = stats.Failed
	if failure.Kind == providers.KindTimeout {
		event.Outcome = stats.Timeout
	}
	event.Status = failure.Status
	event.Kind = string(failure.Kind)

	a.call.failures = append(a.call.failures, AttemptFailure{
		Provider:              event.Provider,
		Model:                 a.Deployment.Model,
		Phase:                 event.Phase,
		Ms:                    event.Ms,
		Failure:               failure,
		keyHash:               hashCallerKey(a.CallerKey),
		countsTowardFreeLimit: a.Target.CountsTowardFreeLimit(),
		isCharged:             failure.Billed && a.Deployment.IsCharged(a.call.body),
	})
}

// isModelFault reports whether failure counts against the model, for its breaker and its live scores.
func (a *attempt) isModelFault(failure *providers.Failure) bool {
	maxTokens := a.reservation.maxTokens
	reachedOutputLimit := failure.Kind == providers.KindBadOutput && maxTokens > 0 && failure.Usage.CompletionTokens >= maxTokens
	// The quota and model access of one caller's account say nothing about other accounts.
	isAccountSpecific := failure.Kind == providers.KindModelNotFound ||
		(failure.Kind == providers.KindRateLimit && failure.Limit != providers.LimitUpstream)

	cause := context.Cause(a.ctx)
	switch {
	case a.isTruncated || reachedOutputLimit || (a.CallerKey != "" && isAccountSpecific):
		return false
	case failure.Kind != providers.KindTimeout || cause == nil:
		return failure.IsModelFault()
	case a.isStreaming:
		return errors.Is(cause, errAttemptTimeout)
	default:
		// A timeout does not count if the caller shortened the budget, or if earlier attempts left little of it.
		timeouts := &a.call.timeouts
		return timeouts.Budget >= a.call.plan.Budget*3/4 && timeouts.IsConclusive(a.timeout)
	}
}

// pendingValidationFailure is an attempt whose answer failed validation. It counts against the model only if
// another model's answer passes, because no model can match an unsatisfiable schema.
type pendingValidationFailure struct {
	attempt *attempt
	event   stats.Attempt
}

func (c *call) resolvePendingFailures(anotherModelPassed bool) {
	for i := range c.pendingFailures {
		pending := &c.pendingFailures[i]
		if anotherModelPassed {
			pending.attempt.permits.RecordFailure(c.router.now())
		} else {
			pending.attempt.permits.Release()
			pending.event.Uncounted = true
		}
		c.reporter.queueEvent(pending.attempt.observerCtx, &pending.event)
	}
	c.pendingFailures = nil
}
