package pipelines

import (
	"cmp"
	"context"
	"fmt"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/scorecard"
)

// trialSet is all the trials of one run, in dataset order.
type trialSet struct {
	trials []Trial
	// tracesByCase has each trial's trace at index Trial.Number-1. It is nil unless the answers come from traces.
	tracesByCase map[string][]*trace.Trace
	// pull is nil unless the traces were pulled.
	pull *pullResult
}

// Run executes the trials that journal does not have, and retries those that it has as unmeasured. onProgress, which
// may be nil, is called at the start and after each journal write, never concurrently, and should return quickly.
//
// After an error, journal has all completed work, and calling Run again resumes. The error is the cause of ctx, or is
// from journal or from the trace source, or matches chat.ErrBudgetExceeded, chat.ErrRouterUnavailable or
// chat.ErrRejected.
func (p *Plan) Run(ctx context.Context, journal Journal, onProgress func(client.Progress)) (*Result, error) {
	set, err := p.buildTrials(ctx)
	if err != nil {
		return nil, err
	}
	journaled, err := journal.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	outdatedCount := p.restoreTrials(set.trials, journaled)

	progress := countProgress(set.trials)
	progress.Outdated = outdatedCount
	progress, err = executeTrials(ctx, p, set, journal, progress, onProgress)
	if err != nil {
		return nil, err
	}

	result := p.buildResult(set.trials, progress)
	if set.pull != nil {
		result.Pull = p.attachScores(ctx, set.pull, set.trials)
	}
	// Traces that were pulled from the sink get their scores attached, and are not exported back to it.
	if sink := p.request.Sink; sink != "" && sink != p.request.Pull && p.rescore == nil {
		result.Export = p.exportTrials(ctx, set.trials)
	}
	return result, nil
}

func (p *Plan) buildTrials(ctx context.Context) (trialSet, error) {
	switch {
	case p.rescore != nil:
		return trialSet{trials: p.buildRescoreTrials()}, nil
	case p.harness != nil:
		fingerprint, err := p.harness.ComputeFingerprint(p.env.Host)
		if err != nil {
			return trialSet{}, err
		}
		return trialSet{trials: p.buildHarnessTrials(fingerprint)}, nil
	case p.request.Pull == "":
		return p.buildTraceTrials(p.request.Traces), nil
	}

	pull, err := p.pullTraces(ctx)
	if err != nil {
		return trialSet{}, fmt.Errorf("pulling traces from %s: %w", p.request.Pull, err)
	}
	set := p.buildTraceTrials(pull.traces)
	set.pull = pull
	return set, nil
}

// buildHarnessTrials returns unmeasured trials for every case. If fingerprint is empty, each RequestDigest is a prefix
// of the trial's RequestDigest under any fingerprint.
func (p *Plan) buildHarnessTrials(fingerprint string) []Trial {
	harnessDigest := shortenDigest(p.harness.Digest)
	if fingerprint != "" {
		harnessDigest += "/" + shortenDigest(fingerprint)
	}

	trials := make([]Trial, 0, p.CountTrials())
	for _, c := range p.dataset.Cases {
		requestDigest := p.computeInputPrefix(c.ID) + harnessDigest
		for i := range cmp.Or(p.request.Trials, DefaultTrials) {
			trials = append(trials, Trial{Case: c.ID, Number: i + 1, RequestDigest: requestDigest, Verdict: scorecard.Unmeasured})
		}
	}
	return trials
}

// countProgress returns the progress of a run that starts with trials in their restored state.
func countProgress(trials []Trial) client.Progress {
	progress := client.Progress{Total: len(trials)}
	for i := range trials {
		t := &trials[i]
		progress.CostUSD += t.CostUSD
		progress.UnconfirmedUSD += t.UnconfirmedUSD
		if t.Verdict != scorecard.Unmeasured {
			progress.RecordTrial(t.Verdict)
		}
	}
	progress.Resumed = progress.Done
	return progress
}
