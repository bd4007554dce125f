package pipelines

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/judge"
)

// syncCommitThreshold is the duration above which a worker waits until its trial is durable. A faster trial that cost
// nothing is cheaper to repeat after a crash than to wait for.
const syncCommitThreshold = 10 * time.Millisecond

// trialAttempt answers and grades one trial on one worker. It implements chat.CostLog for the trial's model calls.
type trialAttempt struct {
	executor *executor
	trial    *Trial
	// uncommittedUSD is the cost since the trial's last journal entry.
	uncommittedUSD float64
	// reservedUSD is the total of the reservations for calls whose cost is unknown.
	reservedUSD float64
	// hasDurableReservation is true once the journal has a reservation, which covers the cost until that is durable.
	hasDurableReservation bool
}

// executeTrial advances the trial as far as possible, and adds its final state to the journal.
func (a *trialAttempt) executeTrial(ctx context.Context) {
	start := time.Now()
	chatClient := a.executor.chatClient.WithCostLog(a)
	answer, err := a.obtainAnswer(ctx, chatClient)
	if err == nil {
		err = a.gradeAnswer(ctx, chatClient, answer)
	}

	interrupted := err != nil && (ctx.Err() != nil || chat.IsFatal(err))
	switch {
	case interrupted:
		a.executor.stop(err)
	case err != nil:
		a.trial.Error = err.Error()
	default:
		a.trial.applyVerdictPolicy()
	}

	entry := a.takeSnapshot()
	entry.finished = !interrupted
	entry.addedUnconfirmedUSD = a.reservedUSD
	// With a durable reservation there is no need to wait: the worker's next ReserveCost also waits for this entry.
	if !a.hasDurableReservation && (entry.addedCostUSD > 0 || time.Since(start) > syncCommitThreshold) {
		_ = a.executor.committer.commitEntry(entry) // If the write fails, the committer stops the run.
	} else {
		a.executor.committer.enqueueEntry(entry)
	}
}

// obtainAnswer returns the trial's existing answer, or else calls the harness.
func (a *trialAttempt) obtainAnswer(ctx context.Context, chatClient *chat.Client) (harness.Answer, error) {
	t := a.trial
	if t.Answer != nil {
		t.Error = ""
		return a.restoreAnswer(), nil
	}
	plan := a.executor.plan
	if !plan.callsHarness() {
		return harness.Answer{}, errors.New(t.Error)
	}

	answer, err := plan.harness.GenerateAnswer(ctx, harness.Input{
		Case:        plan.FindCase(t.Case),
		TrialNumber: t.Number,
		Host:        plan.env.Host,
		Client:      chatClient,
	})
	if err != nil {
		return answer, err
	}

	t.Answer = new(answer.Text)
	t.DurationMs = answer.Duration.Milliseconds()
	if a.executor.answerBytes.Add(int64(len(answer.Text))) > MaxAnswersBytes {
		a.executor.stop(fmt.Errorf("total answer size exceeds the limit of %d GiB; split the dataset", MaxAnswersBytes>>30))
	}
	return answer, nil
}

// restoreAnswer rebuilds an answer that came from a journal or a trace.
func (a *trialAttempt) restoreAnswer() harness.Answer {
	t := a.trial
	answer := harness.Answer{Text: *t.Answer, Duration: time.Duration(t.DurationMs) * time.Millisecond}
	if traces := a.executor.tracesByCase[t.Case]; len(traces) > 0 {
		addTraceEvents(&answer, traces[t.Number-1])
	}
	return answer
}

// gradeAnswer calls each judge that has not yet graded the trial.
func (a *trialAttempt) gradeAnswer(ctx context.Context, chatClient *chat.Client, answer harness.Answer) error {
	t := a.trial
	plan := a.executor.plan
	input := judge.Input{Case: plan.FindCase(t.Case), Answer: answer, Client: chatClient}
	for _, j := range plan.judges {
		if t.findGrade(j.name) != nil {
			continue
		}
		// A model call is slow, so the answer and the earlier grades must be durable before it starts.
		if j.properties.Model != "" {
			if err := a.executor.committer.commitEntry(a.takeSnapshot()); err != nil {
				return err
			}
		}

		grade, err := j.definition.GradeAnswer(ctx, input)
		if err != nil {
			return fmt.Errorf("judge %q failed: %w", j.name, err)
		}
		t.Grades = append(t.Grades, Grade{Judge: j.name, Digest: plan.computeGradeDigest(j, t.Case), Grade: grade})
	}
	return nil
}

// takeSnapshot returns a journal entry with a copy of the trial, and moves uncommittedUSD into that entry.
func (a *trialAttempt) takeSnapshot() journalEntry {
	entry := journalEntry{trial: *a.trial, addedCostUSD: a.uncommittedUSD}
	entry.trial.Grades = slices.Clone(a.trial.Grades)
	entry.trial.UnconfirmedUSD += a.reservedUSD
	a.uncommittedUSD = 0
	return entry
}

// ReserveCost durably records a reservation of usd for a paid request. It implements chat.CostLog.
func (a *trialAttempt) ReserveCost(usd float64) error {
	a.reservedUSD += usd
	a.hasDurableReservation = true
	return a.executor.committer.commitEntry(a.takeSnapshot())
}

// ReleaseCost subtracts usd from the trial's reservations. It implements chat.CostLog.
func (a *trialAttempt) ReleaseCost(usd float64) {
	a.reservedUSD -= usd
}

// RecordCost adds usd to the trial's cost. It implements chat.CostLog.
func (a *trialAttempt) RecordCost(usd float64) {
	a.trial.CostUSD += usd
	a.uncommittedUSD += usd
}
