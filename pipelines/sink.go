package pipelines

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/pipelines/trace"
)

// attachScores writes each grade to its pulled trace, unless the trace already has it. If that fails, the next pull
// attaches the remaining grades.
func (p *Plan) attachScores(ctx context.Context, pull *pullResult, trials []Trial) *client.PullOutcome {
	outcome := &client.PullOutcome{Traces: len(pull.traces), Skipped: pull.skippedCount}
	sink, isSink := p.env.Sources[p.request.Pull].(trace.Sink)
	if !isSink {
		return outcome
	}

	attachedDigests := map[string][]string{}
	for _, t := range pull.traces {
		attachedDigests[t.ID] = t.ScoreDigests
	}
	var newScores []trace.Score
	for _, t := range trials {
		for _, score := range p.buildTraceScores(t) {
			if !slices.Contains(attachedDigests[t.TraceID], score.Digest) {
				newScores = append(newScores, score)
			}
		}
	}
	outcome.Attached, outcome.SinkError = sendConcurrently(ctx, newScores, sink.AttachScore)
	return outcome
}

// exportTrials sends each trial that has an answer to the request's sink.
func (p *Plan) exportTrials(ctx context.Context, trials []Trial) *client.ExportOutcome {
	export, err := p.env.Sources[p.request.Sink].(trace.Sink).NewExporter(ctx)
	if err != nil {
		return &client.ExportOutcome{SinkError: err.Error()}
	}

	answered := slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool { return t.Answer == nil })
	exportedCount, errorMessage := sendConcurrently(ctx, answered, func(ctx context.Context, t Trial) error {
		return export(ctx, trace.GradedTrial{
			Source:      p.getSourceName(),
			Model:       p.getModelName(),
			Task:        p.TaskName(),
			CaseID:      t.Case,
			TrialNumber: t.Number,
			Input:       p.FindCase(t.Case).FormatInput(),
			Answer:      *t.Answer,
			Scores:      p.buildTraceScores(t),
			ExportedAt:  p.env.Now(),
			Duration:    time.Duration(t.DurationMs) * time.Millisecond,
		})
	})
	return &client.ExportOutcome{Exported: exportedCount, SinkError: errorMessage}
}

func (p *Plan) buildTraceScores(t Trial) []trace.Score {
	var scores []trace.Score
	for _, j := range p.judges {
		if grade := t.findGrade(j.name); grade != nil {
			scores = append(scores, trace.Score{
				TraceID:       t.TraceID,
				Judge:         grade.Judge,
				Value:         grade.Score,
				Verdict:       string(grade.Verdict),
				Reason:        grade.Reason,
				IsModelGraded: j.properties.Model != "",
				Digest:        grade.Digest,
			})
		}
	}
	return scores
}

// sendConcurrently calls send for each of items, and stops at the first error. It returns only that error's message,
// because a sink error never fails a run.
func sendConcurrently[T any](ctx context.Context, items []T, send func(context.Context, T) error) (sentCount int, errorMessage string) {
	var successCount atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(DefaultConcurrency)
	for _, item := range items {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			err := send(ctx, item)
			if err == nil {
				successCount.Add(1)
			}
			return err
		})
	}

	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		errorMessage = err.Error()
	}
	return int(successCount.Load()), errorMessage
}
