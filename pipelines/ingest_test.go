package pipelines_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/trace"
)

// formatTrace returns a trace in which answer is the last assistant message, but neither the first nor the last event.
func formatTrace(caseID, answer string) string {
	return fmt.Sprintf(`{"caseId": %q, "events": [
		{"kind": "message", "role": "assistant", "text": "Let me see."}, {"kind": "tool_call", "name": "atlas"},
		{"kind": "message", "role": "assistant", "text": %q}, {"kind": "message", "role": "user", "text": "Thanks"}]}`, caseID, answer)
}

func formatTracesMember(traces ...string) string {
	return `"traces": [` + strings.Join(traces, ",") + "]"
}

func TestIngest_GradesLastAssistantMessageOfEachTrace(t *testing.T) {
	traces := formatTracesMember(
		formatTrace("fr", "Paris"),
		formatTrace("fr", "Lyon"),
		`{"caseId": "fr", "events": [{"kind": "error", "text": "timeout"}]}`,
	)
	journal := &memoryJournal{}
	result := runPlan(t, preparePlan(t, pipelines.Env{}, traces), journal)
	assertEqual(t, "scores", formatScores(result), "pass_rate=0.5/1 exact=0.5/1")
	assertEqual(t, "model", result.Scorecard.Scores[0].Model, "ingested")
	assertEqual(t, "error for a trace without an answer", result.Trials[2].Error, "trace has no assistant message: timeout")
	assertEqual(t, "error for a case without a trace", result.Trials[3].Error, "no trace matches this case")
	checks := pipelines.Verify(t.Context(), buildRequest(t, traces), result.Manifest, nil)
	assertEqual(t, "harness check", checks[2], client.Check{Subject: "harness", Status: client.CheckUnverifiable})

	request := buildRequest(t, traces, `"judges": [{"type": "regex", "pattern": "^[A-Z]"}]`)
	plan, err := pipelines.PrepareRescore(t.Context(), request, pipelines.Env{}, journal.trials)
	requireNoError(t, err)
	rescored := runPlan(t, plan, &memoryJournal{})
	assertEqual(t, "scores after rescoring", formatScores(rescored), "pass_rate=1/1 regex=1/1")
	assertEqual(t, "harness digest after rescoring", rescored.Manifest.Harness, result.Manifest.Harness)
}

func TestRun_CorpusMetricSumsCountsInsteadOfAveraging(t *testing.T) {
	result := runRequest(t, pipelines.Env{},
		`"dataset": {"cases": [{"id": "short", "input": 1, "expected": "yes"}, {"id": "long", "input": 2, "expected": "a b c d e f g h i"}]}`,
		`"judges": [{"type": "wer", "name": "errors"}]`,
		formatTracesMember(formatTrace("short", "no"), formatTrace("long", "a b c d e f g h i"), formatTrace("long", "a b c d e f g")),
	)
	score := result.Scorecard.Scores[0]
	assertEqual(t, "scores for 2 edits in 10 words", formatScores(result), "errors=0.2/2")
	assertEqual(t, "HigherIsBetter", score.HigherIsBetter, false)
	assertEqual(t, "aggregation", string(score.Extra["aggregation"]), `"corpus"`)
	assertEqual(t, "verdict", result.Scorecard.Cases[0].Verdict, "")
}

// failingSink returns three traces from Pull, and fails every write.
type failingSink struct{ pulledSince time.Time }

func (s *failingSink) Pull(_ context.Context, since time.Time) ([]trace.Trace, error) {
	s.pulledSince = since
	events := []trace.Event{{Kind: trace.KindMessage, Role: trace.RoleAssistant, Text: "Paris"}}
	return []trace.Trace{
		{ID: "1", CaseID: "fr", Events: events},
		{ID: "2", Inputs: []string{"x", "Nigeria"}, Events: events},
		{ID: "3", Events: events},
	}, nil
}

func (*failingSink) AttachScore(context.Context, trace.Score) error {
	return errors.New("sink is read-only")
}

func (*failingSink) NewExporter(context.Context) (trace.Exporter, error) {
	return func(context.Context, trace.GradedTrial) error { return errors.New("sink is full") }, nil
}

func TestRun_SinkErrorIsRecordedWithoutFailingRun(t *testing.T) {
	now := time.Now()
	source := &failingSink{}
	request, err := pipelines.ParsePull([]byte(`{"source": "prod", "publishAs": "geo", "since": "24h", "sink": "other",
		"dataset": ` + capitalsDataset + "}"))
	requireNoError(t, err)
	plan, err := pipelines.Prepare(t.Context(), request, pipelines.Env{
		Sources: map[string]trace.Source{"prod": source, "other": &failingSink{}},
		Now:     func() time.Time { return now },
	})
	requireNoError(t, err)

	result := runPlan(t, plan, &memoryJournal{})
	assertEqual(t, "scores", formatScores(result), "pass_rate=0.5/2 exact=0.5/2")
	assertEqual(t, "pull outcome", *result.Pull, client.PullOutcome{Traces: 2, Skipped: 1, SinkError: "sink is read-only"})
	assertEqual(t, "export outcome", *result.Export, client.ExportOutcome{SinkError: "sink is full"})
	assertEqual(t, "source", result.Scorecard.Source, "geo")
	assertEqual(t, "maximum trace age", now.Sub(source.pulledSince), 24*time.Hour)
}
