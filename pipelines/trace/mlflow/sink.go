package mlflow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	otelcommon "go.opentelemetry.io/proto/otlp/common/v1"
	otel "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/pipelines/internal/web"
	"github.com/evalloop/evalloop/pipelines/trace"
)

// AttachScore stores score as a feedback assessment on its trace. It implements trace.Sink.
func (s Source) AttachScore(ctx context.Context, score trace.Score) error {
	path := "3.0/mlflow/traces/" + url.PathEscape(score.TraceID) + "/assessments"
	_, _, err := s.callAPI(ctx, path, map[string]any{"assessment": buildAssessment(score)})
	return err
}

func buildAssessment(score trace.Score) map[string]any {
	sourceType := "CODE"
	if score.IsModelGraded {
		sourceType = "LLM_JUDGE"
	}
	metadata := map[string]string{digestKey: score.Digest}
	if score.Verdict != "" {
		metadata["verdict"] = score.Verdict
	}
	return map[string]any{
		"assessment_name": score.Judge,
		"trace_id":        score.TraceID,
		"feedback":        map[string]float64{"value": score.Value},
		"source":          map[string]string{"source_type": sourceType, "source_id": "evalloop"},
		"rationale":       score.Reason,
		"metadata":        metadata,
	}
}

// NewExporter returns a function that stores a trial as a trace. It implements trace.Sink. Exports are idempotent
// because every ID is a hash of the trial's content, and MLflow upserts by ID.
func (s Source) NewExporter(ctx context.Context) (trace.Exporter, error) {
	experimentID, err := s.resolveExperimentID(ctx)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, trial trace.GradedTrial) error {
		hash := sha256.Sum256([]byte(experimentID + document.ComputeDigest(trial)))
		traceID, spanID := hash[:16], hash[16:24]
		if err := s.createTrace(ctx, experimentID, fmt.Sprintf("tr-%x", traceID), trial); err != nil {
			return err
		}
		return s.sendSpan(ctx, experimentID, buildRootSpan(traceID, spanID, trial))
	}, nil
}

func (s Source) createTrace(ctx context.Context, experimentID, traceID string, trial trace.GradedTrial) error {
	exportedAt := trial.ExportedAt.UTC().Format(time.RFC3339Nano)
	assessments := make([]any, len(trial.Scores))
	for i, score := range trial.Scores {
		score.TraceID = traceID
		assessment := buildAssessment(score)
		assessment["assessment_id"] = fmt.Sprint("a-", traceID, "-", i)
		assessment["create_time"] = exportedAt
		assessment["last_update_time"] = exportedAt
		assessments[i] = assessment
	}

	info := map[string]any{
		"trace_id":           traceID,
		"trace_location":     buildLocation(experimentID),
		"state":              "OK",
		"assessments":        assessments,
		"request_time":       trial.ExportedAt.Add(-trial.Duration).UTC().Format(time.RFC3339Nano),
		"execution_duration": fmt.Sprintf("%.3fs", trial.Duration.Seconds()),
		"request_preview":    fmt.Sprintf("%.1000s", trial.Input),
		"response_preview":   fmt.Sprintf("%.1000s", trial.Answer),
		"trace_metadata":     map[string]string{"mlflow.trace_schema.version": "3"},
		"tags": map[string]string{
			cmp.Or(s.CaseTag, defaultCaseTag): trial.CaseID,
			"mlflow.traceName":                trial.Task,
			sourceTag:                         trial.Source,
			"evalloop.model":                  trial.Model,
			"evalloop.trial":                  strconv.Itoa(trial.TrialNumber),
		},
	}
	_, _, err := s.callAPI(ctx, "3.0/mlflow/traces", map[string]any{"trace": map[string]any{"trace_info": info}})
	return err
}

// buildRootSpan returns the span that holds the untruncated input and answer.
func buildRootSpan(traceID, spanID []byte, trial trace.GradedTrial) *otel.Span {
	return &otel.Span{
		TraceId:           traceID,
		SpanId:            spanID,
		Name:              trial.Task,
		Status:            &otel.Status{Code: otel.Status_STATUS_CODE_OK},
		StartTimeUnixNano: uint64(trial.ExportedAt.Add(-trial.Duration).UnixNano()),
		EndTimeUnixNano:   uint64(trial.ExportedAt.UnixNano()),
		Attributes: []*otelcommon.KeyValue{
			newStringAttribute(inputsAttribute, trial.Input),
			newStringAttribute(outputsAttribute, trial.Answer),
		},
	}
}

func newStringAttribute(key, value string) *otelcommon.KeyValue {
	return &otelcommon.KeyValue{Key: key, Value: &otelcommon.AnyValue{Value: &otelcommon.AnyValue_StringValue{StringValue: value}}}
}

// sendSpan sends span to the experiment with experimentID. It uses OTLP with protobuf, the only encoding in which
// MLflow accepts spans.
func (s Source) sendSpan(ctx context.Context, experimentID string, span *otel.Span) error {
	scopeSpans := []*otel.ScopeSpans{{Spans: []*otel.Span{span}}}
	body, err := proto.Marshal(&otel.TracesData{ResourceSpans: []*otel.ResourceSpans{{ScopeSpans: scopeSpans}}})
	if err != nil {
		return err
	}

	header := map[string]string{}
	maps.Copy(header, s.Headers)
	header["Content-Type"] = "application/x-protobuf"
	header["X-Mlflow-Experiment-Id"] = experimentID
	_, err = s.sendRequest(ctx, "/v1/traces", web.Request{Method: http.MethodPost, Header: header, Body: body})
	return err
}
