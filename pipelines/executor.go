package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/scorecard"
)

// executor holds the state that the workers of one Plan.Run call share.
type executor struct {
	plan         *Plan
	tracesByCase map[string][]*trace.Trace
	chatClient   *chat.Client
	committer    *committer
	// stop prevents further trials from starting. Trials in flight are already paid for, so they finish.
	stop context.CancelCauseFunc
	// answerBytes is the total size of the run's answers.
	answerBytes atomic.Int64
}

// executeTrials completes the unmeasured trials of set in place, and returns the updated progress.
func executeTrials(
	ctx context.Context, plan *Plan, set trialSet, journal Journal, progress client.Progress, onProgress func(client.Progress),
) (client.Progress, error) {
	dispatchCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	e := &executor{plan: plan, tracesByCase: set.tracesByCase, stop: stop}

	var pending []*Trial
	for i := range set.trials {
		t := &set.trials[i]
		if t.Answer != nil {
			e.answerBytes.Add(int64(len(*t.Answer)))
		}
		if t.Verdict == scorecard.Unmeasured {
			pending = append(pending, t)
		}
	}

	maxUSD := *cmp.Or(plan.request.MaxUSD, new(float64(DefaultMaxUSD)))
	workerCount := min(cmp.Or(plan.request.Concurrency, DefaultConcurrency), len(pending))
	e.chatClient = chat.NewClient(plan.env.Router, computeRemainingUSD(maxUSD, progress), workerCount)
	e.committer = startCommitter(context.WithoutCancel(ctx), journal, progress, onProgress, stop)
	e.runWorkers(ctx, dispatchCtx, pending, workerCount)

	progress = e.committer.closeQueue()
	if progress.Done == progress.Total {
		return progress, nil
	}
	return progress, addSpendDetails(context.Cause(dispatchCtx), maxUSD, progress)
}

// runWorkers starts the pending trials in order until dispatchCtx is cancelled. Each trial runs under ctx.
func (e *executor) runWorkers(ctx, dispatchCtx context.Context, pending []*Trial, workerCount int) {
	var nextIndex atomic.Int64
	var workers sync.WaitGroup
	for range workerCount {
		workers.Go(func() {
			for dispatchCtx.Err() == nil {
				index := nextIndex.Add(1) - 1
				if index >= int64(len(pending)) {
					return
				}
				attempt := trialAttempt{executor: e, trial: pending[index]}
				attempt.executeTrial(ctx)
			}
		})
	}
	workers.Wait()
}

// computeRemainingUSD returns the budget for the remaining trials. Unconfirmed costs can reduce it to 0, but only
// confirmed costs make it negative, because a negative budget also stops calls to free models.
func computeRemainingUSD(maxUSD float64, progress client.Progress) float64 {
	remainingUSD := maxUSD - progress.CostUSD
	return max(remainingUSD-progress.UnconfirmedUSD, min(remainingUSD, 0))
}

// addSpendDetails adds the amounts spent to err if it matches chat.ErrBudgetExceeded.
func addSpendDetails(err error, maxUSD float64, progress client.Progress) error {
	switch {
	case !errors.Is(err, chat.ErrBudgetExceeded):
		return err
	case progress.UnconfirmedUSD > 0:
		return fmt.Errorf("spent $%.4g of maxUsd $%v, with $%.4g reserved for interrupted calls: %w",
			progress.CostUSD, maxUSD, progress.UnconfirmedUSD, err)
	}
	return fmt.Errorf("spent $%.4g of maxUsd $%v: %w", progress.CostUSD, maxUSD, err)
}
