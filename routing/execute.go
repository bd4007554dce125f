package routing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/output"
	"github.com/evalloop/evalloop/routing/internal/picker"
	"github.com/evalloop/evalloop/routing/internal/plan"
	"github.com/evalloop/evalloop/routing/internal/ratelimit"
	"github.com/evalloop/evalloop/stats"
)

// unlistedModel replaces, in events, a model ID that only the request names, since it could contain anything.
const unlistedModel = "(unlisted)"

// Answer is a model's response: Body for a non-streaming request, Stream for a streaming one.
type Answer struct {
	Provider string
	Model    string
	// Attempts is the number of models that were called, including this one.
	Attempts int
	Cached   bool
	// MaxTokens is the output limit that the router set to stay within a spend limit, or 0.
	MaxTokens int
	// CostUSD is the recorded cost of all the request's attempts, except a stream that has not ended.
	CostUSD float64
	// Body is the response in the request's format, such as OpenAI's chat.completion object.
	Body  []byte
	Usage providers.Usage
	// Stream must be closed.
	Stream *Stream

	// format is nil in an Answer that the router did not create.
	format providers.Format
}

// Text returns the text of the first choice of a non-streaming answer.
func (a *Answer) Text() string {
	return cmp.Or(a.format, providers.Format(providers.ChatFormat)).ExtractText(a.Body)
}

// Do tries the request's models in order until one answers. For a streaming request it returns at the first
// content; after that there is no failover.
//
// The error is an *Error if no model answered, an *UnknownModelError, or a schema.Problems for invalid options.
func (r *Router) Do(ctx context.Context, request *Request) (*Answer, error) {
	now := r.now()
	c := &call{router: r, request: request, body: request.body, reporter: reporter{observers: r.observers}}
	err := c.prepareExecution(ctx, now)
	ctx = c.reporter.startRequest(ctx, c.describeRequest())
	if err != nil {
		c.endRequest(RequestResult{ErrorKind: providers.KindBadRequest})
		return nil, err
	}

	// The initial value is reported if the application's validator panics.
	result := RequestResult{ErrorKind: providers.KindOther}
	defer func() {
		if !c.isStreaming {
			c.endRequest(result)
		}
	}()

	answer, err := c.serveRequest(ctx, now)
	if routingErr, isRoutingErr := errors.AsType[*Error](err); isRoutingErr {
		result.ErrorKind = routingErr.Kind
	} else if err == nil {
		result = RequestResult{Answered: true, Cached: answer.Cached}
	}
	return answer, err
}

// call is the state of one request's execution. It belongs to one goroutine.
type call struct {
	router  *Router
	request *Request
	plan    *plan.Plan
	// body is what attempts send. It differs from request.body if a stream is served from a complete response.
	body      *providers.Request
	validator output.Validator
	startedAt time.Time

	filter   requestFilter
	timeouts picker.TimeoutAllocator
	reporter reporter

	// bypassBreakers is set for the final pass over the candidates that breakers blocked.
	bypassBreakers bool
	// isStreaming means that a Stream has taken over the call, and will end the request.
	isStreaming  bool
	attemptCount int
	failures     []AttemptFailure
	skipped      []picker.Candidate
	// pendingFailures are validation failures that are not yet attributed to their models.
	pendingFailures []pendingValidationFailure

	// recordedUSD is the cost of the attempts that have ended, and reservedUSD the worst case of those in flight.
	recordedUSD float64
	reservedUSD float64
}

// prepareExecution selects the plan, and derives the filter, time budget and validator from it and the request.
func (c *call) prepareExecution(ctx context.Context, now time.Time) (err error) {
	c.plan, err = c.router.selectPlan(c.request, now)
	if err != nil {
		return err
	}
	c.filter = newRequestFilter(c.request, c.plan, &c.router.config.Trust)

	c.startedAt = time.Now()
	c.timeouts.Budget = cmp.Or(c.request.Budget, c.plan.Budget)
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		c.timeouts.Budget = min(c.timeouts.Budget, deadline.Sub(c.startedAt))
	}

	c.validator, err = c.request.newValidator()
	return err
}

func (c *call) describeRequest() RequestInfo {
	info := RequestInfo{Format: c.body.Format.Name(), Stream: c.body.Stream}
	if c.plan != nil {
		info.Profile = c.plan.Profile.Name
	}
	return info
}

func (c *call) endRequest(result RequestResult) {
	result.AttemptCount = c.attemptCount
	result.CostUSD = c.recordedUSD
	c.reporter.endRequest(result)
}

// isUncounted reports whether the request is excluded from live scores, breakers and the cache.
func (c *call) isUncounted() bool {
	return c.filter.private || c.request.Evaluation
}

func (c *call) serveRequest(ctx context.Context, now time.Time) (answer *Answer, err error) {
	usesCache := c.request.CacheKey != "" && !c.isUncounted()

	// A response must be complete before it can be validated or cached.
	isReplayed := c.body.Stream && (c.validator != nil || usesCache)
	if isReplayed {
		c.body = c.body.WithoutStream()
	}

	if usesCache {
		answer, err = c.executeWithCache(ctx, now)
	} else {
		answer, err = c.executePlan(ctx, now)
	}
	if err == nil && isReplayed {
		answer.Stream = newReplayStream(answer, c.request.body)
		answer.Body = nil
	}
	return answer, err
}

func (c *call) executeWithCache(ctx context.Context, now time.Time) (*Answer, error) {
	responses := c.router.cache
	key := responses.computeKey(c.plan.Profile.Name, &c.request.CallOptions, c.body)
	if answer := responses.getAnswer(ctx, key, c.body.Format, c.validator); answer != nil {
		return answer, nil
	}
	answer, err := c.executePlan(ctx, now)
	if err == nil {
		responses.putAnswer(key, answer, c.request.CacheTTL)
	}
	return answer, err
}

// executePlan runs the failover loop: one pass over the plan, and then one over the candidates that breakers blocked.
func (c *call) executePlan(ctx context.Context, now time.Time) (*Answer, error) {
	if err := c.applyRateLimit(ctx); err != nil {
		return nil, err
	}

	// An uncounted request measures nothing, and under MaxUSD a failed probe could use up the leader's budget.
	info := picker.Info{Filter: &c.filter, Now: now, AllowsProbes: !c.isUncounted() && c.request.MaxUSD == nil}
	var buffer [8]picker.Candidate
	if answer := c.tryCandidates(ctx, c.router.selector.AppendCandidates(buffer[:0], c.filter.getTargets(), info)); answer != nil {
		return answer, nil
	}

	// A cooldown is bypassed only by a request that has attempted nothing.
	var retries []picker.Candidate
	retries, c.skipped = picker.CollectOpenCircuitCandidates(c.skipped, c.countFreeFailures(), c.attemptCount == 0)
	c.bypassBreakers = true
	if answer := c.tryCandidates(ctx, retries); answer != nil {
		return answer, nil
	}

	c.resolvePendingFailures(false)
	return nil, c.newExhaustedError(ctx)
}

// applyRateLimit rejects a caller who is over the rate limit or, if so configured, restricts them to free models.
func (c *call) applyRateLimit(ctx context.Context) error {
	limiter := c.router.rateLimiter
	if limiter == nil {
		return nil
	}
	isAllowed, retryAfter := limiter.Allow(ctx, c.request.Caller)
	if isAllowed {
		return nil
	}
	if c.router.config.RateLimit.WhenOver != ratelimit.FreeOnly {
		return c.newError(errorCause{Failure: &providers.Failure{Kind: providers.KindThrottled, RetryAfter: retryAfter}}, "")
	}
	c.filter.throttleDuration = max(retryAfter, time.Millisecond)
	return nil
}

func (c *call) countFreeFailures() int {
	count := 0
	for i := range c.failures {
		if c.failures[i].countsTowardFreeLimit {
			count++
		}
	}
	return count
}

// tryCandidates attempts candidates in order and returns the first valid answer, or nil.
func (c *call) tryCandidates(ctx context.Context, candidates []picker.Candidate) *Answer {
	if c.plan.Profile.Hedging.IsEnabled() {
		// The copy lets the candidates of requests that do not hedge stay on the stack.
		return c.tryCandidatesWithHedging(ctx, slices.Clone(candidates))
	}
	for {
		var a *attempt
		a, candidates = c.startNextAttempt(ctx, candidates, false)
		if a == nil {
			return nil
		}
		reply, err := a.validateResponse(a.sendRequest())
		if err == nil {
			return a.acceptReply(reply)
		}
		a.endWithError(err)
	}
}

// startNextAttempt starts the first candidate that is admitted, and returns the remaining candidates.
// The attempt is nil if none is. A hedge stops at a candidate that exceeds a spend limit without consuming it,
// because the attempt in flight may still release its reservation.
func (c *call) startNextAttempt(ctx context.Context, candidates []picker.Candidate, isHedge bool) (*attempt, []picker.Candidate) {
	for ; len(candidates) > 0 && ctx.Err() == nil; candidates = candidates[1:] {
		candidate := candidates[0]
		if candidate.SkipReason != nil {
			c.recordSkip(candidate)
			continue
		}

		savedTimeouts := c.timeouts
		timeout := c.timeouts.AllocateTimeout(candidates, time.Since(c.startedAt))
		if timeout <= 0 {
			continue
		}

		a, reason := c.startAttempt(ctx, candidate, timeout)
		if a != nil {
			return a, candidates[1:]
		}
		if isHedge && reason.Kind == providers.KindBudget {
			c.timeouts = savedTimeouts
			break
		}
		candidate.SkipReason = reason
		c.recordSkip(candidate)
	}
	return nil, candidates
}

func (c *call) recordSkip(candidate picker.Candidate) {
	c.skipped = append(c.skipped, candidate)
	event := c.newEvent(&candidate, stats.Skipped, c.router.now())
	event.Kind = string(candidate.SkipReason.Kind)
	event.Uncounted = true
	c.reporter.queueEvent(c.reporter.requestCtx, &event)
}

func (c *call) newEvent(candidate *picker.Candidate, outcome stats.Outcome, now time.Time) stats.Attempt {
	target := candidate.Target
	return stats.Attempt{
		At:        now,
		Provider:  candidate.Deployment.Endpoint.Name,
		Model:     getPublishedModel(candidate),
		Phase:     target.List.Phase,
		Outcome:   outcome,
		Router:    c.router.config.Name,
		Profile:   c.plan.Profile.Name,
		Uncounted: target.IsUnlisted || target.IsAutoRouter || c.isUncounted(),
	}
}

// getPublishedModel returns the model ID that observers see.
func getPublishedModel(candidate *picker.Candidate) string {
	if candidate.Target.IsUnlisted {
		return unlistedModel
	}
	return candidate.Deployment.Model
}
