package routing

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/picker"
)

// kindHedgeLost is the stored event kind of an attempt that was cancelled because another answered first.
const kindHedgeLost = "outrun"

const maxConcurrentAttempts = 2

var errHedgeLost = errors.New("attempt cancelled: a hedged attempt responded first")

// hedgeGroup holds the attempts in flight of a call that hedges.
type hedgeGroup struct {
	call *call
	// inFlight is oldest first. Each attempt sends exactly one value to results.
	inFlight []*attempt
	results  chan attemptResult
}

type attemptResult struct {
	attempt *attempt
	reply   providers.Reply
	err     error
}

// tryCandidatesWithHedging attempts candidates in order, starts a concurrent attempt when the hedge delay elapses, and
// returns the first valid answer, or nil.
func (c *call) tryCandidatesWithHedging(ctx context.Context, candidates []picker.Candidate) *Answer {
	group := hedgeGroup{call: c, results: make(chan attemptResult, maxConcurrentAttempts)}
	defer func() {
		// An attempt is still in flight only if the validator panicked.
		if len(group.inFlight) > 0 {
			group.cancelLosingAttempt(false)
			c.reporter.flushEvent(false)
		}
	}()

	for {
		var next *attempt
		isHedge := len(group.inFlight) > 0
		next, candidates = c.startNextAttempt(ctx, candidates, isHedge)
		if next != nil {
			group.startBackgroundAttempt(next)
		}
		if len(group.inFlight) == 0 {
			return nil
		}
		if answer := group.awaitAnswer(next != nil && len(candidates) > 0); answer != nil {
			return answer
		}
	}
}

func (g *hedgeGroup) startBackgroundAttempt(a *attempt) {
	g.inFlight = append(g.inFlight, a)
	results := g.results
	go func() {
		reply, err := a.sendRequest()
		results <- attemptResult{attempt: a, reply: reply, err: err}
	}()
}

// awaitAnswer returns the first valid answer, or nil when another attempt should start.
func (g *hedgeGroup) awaitAnswer(canHedge bool) *Answer {
	for len(g.inFlight) > 0 {
		result, delayElapsed := g.awaitResult(canHedge)
		if delayElapsed {
			return nil
		}
		finished := result.attempt
		wasOldest := finished == g.inFlight[0]
		g.inFlight = slices.DeleteFunc(g.inFlight, func(a *attempt) bool { return a == finished })
		if wasOldest {
			finished.recordHedgeResult(false)
		}

		reply, err := finished.validateResponse(result.reply, result.err)
		if err == nil {
			if len(g.inFlight) > 0 {
				g.cancelLosingAttempt(!wasOldest)
			}
			return finished.acceptReply(reply)
		}
		finished.endWithError(err)
		if !wasOldest {
			return nil
		}
	}
	return nil
}

// awaitResult waits until an attempt finishes or, if only one is in flight and canHedge is set, until its
// hedge delay elapses.
func (g *hedgeGroup) awaitResult(canHedge bool) (result attemptResult, delayElapsed bool) {
	oldest := g.inFlight[0]
	hedging := g.call.plan.Profile.Hedging
	delay := hedging.ComputeDelay(oldest.Target, g.call.body.Stream)
	if !canHedge || len(g.inFlight) >= maxConcurrentAttempts || delay == 0 {
		return <-g.results, false
	}

	timer := time.NewTimer(delay - time.Since(oldest.startedAt))
	defer timer.Stop()
	select {
	case result = <-g.results:
	case <-timer.C:
		delayElapsed = true
	}
	if hedging.AtP95 {
		oldest.Target.Tracker.AdjustHedgeDelay(delayElapsed)
	}
	return result, delayElapsed
}

// cancelLosingAttempt ends the attempt that is still in flight. It is billed, but does not count as a failure.
func (g *hedgeGroup) cancelLosingAttempt(startedFirst bool) {
	loser := g.inFlight[0]
	loser.cancel(errHedgeLost)
	result := <-g.results
	g.inFlight = nil

	failure := &providers.Failure{Kind: providers.KindAborted, Billed: true}
	switch {
	case result.err != nil:
		failure = loser.classifyError(result.err)
	case result.reply.Stream != nil:
		failure.Usage = result.reply.Stream.Usage()
		result.reply.Stream.Close()
	default:
		// The response was complete before the cancellation took effect.
		loser.endAttempt(nil, result.reply.Usage)
		return
	}

	// Any other kind is a real failure that preceded the cancellation.
	loser.lostHedge = failure.Kind == providers.KindAborted
	if startedFirst {
		loser.recordHedgeResult(loser.lostHedge)
	}
	loser.endAttempt(failure, failure.Usage)
}

func (a *attempt) recordHedgeResult(lost bool) {
	if tracker := a.Target.Tracker; tracker != nil && !a.call.isUncounted() {
		tracker.RecordHedgeResult(lost, time.Since(a.startedAt))
	}
}
