package routing

import (
	"context"
	"slices"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/stats"
)

// Observer is notified of the lifecycle of requests and attempts, for metrics, events or tracing.
//
// Its methods are called on the goroutine that calls Router.Do or reads the Stream, so they must not block.
// Each Start call is followed by exactly one End call, with the context that the observers' Start methods returned.
// No argument contains a prompt, an answer, a key or a caller. Embed NopObserver to implement only some methods.
type Observer interface {
	// StartRequest returns the context for the rest of the request.
	StartRequest(ctx context.Context, info RequestInfo) context.Context
	// StartAttempt returns the context that the provider is called with.
	StartAttempt(ctx context.Context, info AttemptInfo) context.Context
	// EndAttempt is delayed until it is known whether the attempt was the request's last, so take the end time
	// from event.At.
	EndAttempt(ctx context.Context, event stats.Attempt)
	// SkipModel reports a model that was not attempted. ctx is the request's context.
	SkipModel(ctx context.Context, event stats.Attempt)
	// EndRequest is the request's last notification. For a stream it is called when the stream ends.
	EndRequest(ctx context.Context, result RequestResult)
}

// RequestInfo describes a request to an Observer.
type RequestInfo struct {
	// Profile is empty if the request names no profile, or if its model or options are invalid.
	Profile string
	// Format is the name of the request's providers.Format.
	Format string
	Stream bool
}

// AttemptInfo describes an attempt to an Observer. Its fields equal those of the attempt's event.
type AttemptInfo struct {
	Provider string
	Model    string
	Phase    stats.Phase
	// Position is 1 for the request's first attempt.
	Position int
}

// RequestResult describes the end of a request to an Observer.
type RequestResult struct {
	// Answered means that Router.Do returned an answer. A stream may have failed afterwards.
	Answered bool
	Cached   bool
	// ErrorKind is empty if the request succeeded. It is providers.KindBadRequest for an invalid request.
	ErrorKind    providers.Kind
	AttemptCount int
	CostUSD      float64
}

// NopObserver is an Observer that does nothing.
type NopObserver struct{}

// StartRequest implements Observer.
func (NopObserver) StartRequest(ctx context.Context, _ RequestInfo) context.Context { return ctx }

// StartAttempt implements Observer.
func (NopObserver) StartAttempt(ctx context.Context, _ AttemptInfo) context.Context { return ctx }

// EndAttempt implements Observer.
func (NopObserver) EndAttempt(context.Context, stats.Attempt) {}

// SkipModel implements Observer.
func (NopObserver) SkipModel(context.Context, stats.Attempt) {}

// EndRequest implements Observer.
func (NopObserver) EndRequest(context.Context, RequestResult) {}

// callbackObserver adapts Options.OnAttempt to Observer.
type callbackObserver struct {
	NopObserver
	onAttempt func(stats.Attempt)
}

func (o *callbackObserver) EndAttempt(_ context.Context, event stats.Attempt) {
	o.onAttempt(event)
}

func (o *callbackObserver) SkipModel(_ context.Context, event stats.Attempt) {
	o.onAttempt(event)
}

func collectObservers(options Options) []Observer {
	observers := slices.Clone(options.Observers)
	if options.OnAttempt != nil {
		observers = append(observers, &callbackObserver{onAttempt: options.OnAttempt})
	}
	return observers
}

// reporter delivers one request's notifications to the observers. It buffers the latest event, because an
// event's Final field is known only when the next one is queued or the request ends.
type reporter struct {
	observers  []Observer
	requestCtx context.Context

	pending stats.Attempt
	// pendingCtx is nil if no event is buffered.
	pendingCtx context.Context
}

func (r *reporter) startRequest(ctx context.Context, info RequestInfo) context.Context {
	for _, observer := range r.observers {
		ctx = observer.StartRequest(ctx, info)
	}
	r.requestCtx = ctx
	return ctx
}

func (r *reporter) startAttempt(info AttemptInfo) context.Context {
	r.flushEvent(false)
	ctx := r.requestCtx
	for _, observer := range r.observers {
		ctx = observer.StartAttempt(ctx, info)
	}
	return ctx
}

// queueEvent buffers the event of an attempt, or that of a skipped model, whose Position is 0.
func (r *reporter) queueEvent(ctx context.Context, event *stats.Attempt) {
	r.flushEvent(false)
	r.pending = *event
	r.pendingCtx = ctx
}

func (r *reporter) flushEvent(isFinal bool) {
	ctx := r.pendingCtx
	if ctx == nil {
		return
	}
	r.pendingCtx = nil
	r.pending.Final = isFinal
	for _, observer := range r.observers {
		if r.pending.Position == 0 {
			observer.SkipModel(ctx, r.pending)
		} else {
			observer.EndAttempt(ctx, r.pending)
		}
	}
}

func (r *reporter) endRequest(result RequestResult) {
	r.flushEvent(true)
	for _, observer := range r.observers {
		observer.EndRequest(r.requestCtx, result)
	}
}
