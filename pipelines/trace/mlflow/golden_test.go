package mlflow_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/pipelines/trace/mlflow"
)

// The trace ID is a hash of the trial's JSON. A different ID would duplicate every trial that is exported again.
func TestExport_RequestMatchesReleasedOutput(t *testing.T) {
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/3.0/mlflow/traces" {
			body, _ := io.ReadAll(r.Body)
			bodies <- body
		}
		fmt.Fprint(w, `{"experiment": {"experiment_id": "7"}}`)
	}))
	defer server.Close()

	export, err := mlflow.Source{URL: server.URL, Experiment: "x"}.NewExporter(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	err = export(t.Context(), trace.GradedTrial{
		Source: "s", Model: "m", Task: "t", CaseID: "c", TrialNumber: 2, Input: "<é> &", Answer: "Ọ̀yọ́",
		ExportedAt: time.Date(2026, 11, 10, 12, 0, 0, 0, time.UTC), Duration: 1500 * time.Millisecond,
		Scores: []trace.Score{
			{TraceID: "tr-1", Judge: "tone", Value: 0.75, Verdict: "pass", Reason: "<fine>", IsModelGraded: true, Digest: "a/b"},
			{Judge: "wer"},
		},
	})
	if err != nil {
		t.Fatal(err)
	}

	actual := <-bodies
	expected, err := os.ReadFile("testdata/export.json")
	if err != nil || string(actual) != string(expected) {
		t.Errorf("request body = %s, error %v; expected %s", actual, err, expected)
	}
}
