//go:build unix

package mlflow_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/testkit/mlflowtest"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/journal"
	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/pipelines/trace/mlflow"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runRequest runs request with source configured as "prod".
func runRequest(t *testing.T, request pipelines.Request, source mlflow.Source) (*pipelines.Result, error) {
	t.Helper()
	plan, err := pipelines.Prepare(t.Context(), request, pipelines.Env{Sources: map[string]trace.Source{"prod": source}})
	requireNoError(t, err)
	file, err := journal.Open(filepath.Join(t.TempDir(), "1.jsonl"))
	requireNoError(t, err)
	defer file.Close()
	return plan.Run(t.Context(), file, nil)
}

func fetchBody(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	requireNoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	requireNoError(t, err)
	return string(body)
}

func TestSource_PullsAttachesAndExportsWithRealServer(t *testing.T) {
	if testing.Short() {
		t.Skip("starts an MLflow server")
	}
	url, readScores := mlflowtest.Start(t)
	assertPullResults(t, url)
	assertExportIsIdempotent(t, url)

	const (
		passed = "[('exact', 1.0, 'pass')]\n"
		failed = "[('exact', 0.0, 'fail')]\n"
	)
	expected := passed + failed + passed + passed + "[]\n[]\n" + failed
	if actual := readScores(); actual != expected {
		t.Errorf("scores read by the MLflow client:\n%sexpected:\n%s", actual, expected)
	}
}

func assertPullResults(t *testing.T, url string) {
	request, err := pipelines.ParsePull(fmt.Appendf(nil, `{"source": "prod", "since": "1h", "dataset": {"cases": [
		{"id": "fr", "input": "France", "expected": "Paris"}, {"id": "ng", "input": "Nigeria", "expected": "Abuja"},
		{"id": "greet", "input": "Greet me", "expected": [%q, "Hello"]}]}}`, strings.Repeat("Ẹ káàárọ̀ ", 100)))
	requireNoError(t, err)

	for _, test := range []struct {
		source   mlflow.Source
		expected string
	}{
		{
			mlflow.Source{URL: url, Experiment: "support desk"},
			"{5 1 4 } 3 passed, 1 failed; trace has no assistant message: ValueError: the atlas is closed",
		}, {
			mlflow.Source{URL: url, Experiment: "1", Filter: "tags.caseId = 'fr'"},
			"{1 0 0 } 1 passed, 0 failed; no trace matches this case",
		}, {
			mlflow.Source{URL: url, Experiment: "nope"},
			"server returned HTTP 404: Could not find experiment with name 'nope'",
		},
	} {
		result, err := runRequest(t, request, test.source)
		actual := fmt.Sprint(err)
		if err == nil {
			actual = fmt.Sprintf("%v %d passed, %d failed; %s",
				*result.Pull, result.Progress.Passed, result.Progress.Failed, result.Trials[2].Error)
		}
		if !strings.HasSuffix(actual, test.expected) {
			t.Errorf("pull result = %q, expected suffix %q", actual, test.expected)
		}
	}
}

// assertExportIsIdempotent checks that two exports create one trace, which has the whole answer and is not pulled.
func assertExportIsIdempotent(t *testing.T, url string) {
	source := mlflow.Source{URL: url, Experiment: "support desk"}
	longAnswer := strings.Repeat("Lyon ", 500)
	request, err := pipelines.ParseRequest(fmt.Appendf(nil, `{"sink": "prod",
		"dataset": {"cases": [{"id": "fr", "input": "France", "expected": "Paris"}]},
		"traces": [{"caseId": "fr", "events": [{"kind": "message", "role": "assistant", "text": %q}]}]}`, longAnswer))
	requireNoError(t, err)
	for range 2 {
		result, err := runRequest(t, request, source)
		requireNoError(t, err)
		if expected := (client.ExportOutcome{Exported: 1}); *result.Export != expected {
			t.Fatalf("export outcome = %+v, expected %+v", *result.Export, expected)
		}
	}

	if traces, err := source.Pull(t.Context(), time.Time{}); err != nil || len(traces) != 6 {
		t.Errorf("Pull() returned %d traces, error %v; expected 6", len(traces), err)
	}
	traceID := gjson.Get(fetchBody(t, url+"/api/2.0/mlflow/traces?experiment_ids=1&max_results=1"), "traces.0.request_id").Str
	if exported := fetchBody(t, url+"/api/3.0/mlflow/traces/get?trace_id="+traceID); !strings.Contains(exported, longAnswer) {
		t.Errorf("exported trace does not contain the whole answer: %s", exported)
	}
}

func TestPull_PaginatesAndDetectsAnswerFormats(t *testing.T) {
	pages := []string{
		`"yes"`,
		`{"output": [{"type": "reasoning"}, {"type": "message", "content": [{"text": "yes"}]}]}`,
		`{"content": [{"type": "thinking"}, {"type": "text", "text": "yes"}]}`,
		`{"messages": [{"type": "ai", "content": "no"}, {"type": "ai", "content": "yes"}, {"type": "tool", "content": "no"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		index := int(gjson.GetBytes(body, "page_token").Int())
		nextPageToken := ""
		if index+1 < len(pages) {
			nextPageToken = fmt.Sprint(index + 1)
		}
		fmt.Fprintf(w, `{"next_page_token": %q, "traces": [{"state": "IN_PROGRESS"},
			{"state": "OK", "trace_metadata": {"mlflow.traceInputs": "{}", "mlflow.traceOutputs": %q}}]}`, nextPageToken, pages[index])
	}))
	defer server.Close()

	traces, err := mlflow.Source{URL: server.URL, Experiment: "x"}.Pull(t.Context(), time.Time{})
	if err != nil || len(traces) != len(pages) {
		t.Fatalf("Pull() returned %d traces, error %v; expected %d", len(traces), err, len(pages))
	}
	for i, pulled := range traces {
		if answer, _ := pulled.FindAnswer(); answer != "yes" {
			t.Errorf(`answer in %s = %q, expected "yes"`, pages[i], answer)
		}
	}
}
