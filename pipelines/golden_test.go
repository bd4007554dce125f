package pipelines_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/journal"
	"github.com/evalloop/evalloop/schema"
)

// The files in testdata/golden are the output of the released code. Never regenerate them: a difference means that
// stored baselines become not_comparable, or that stored journals are paid for again.

func readGoldenFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", "golden", name))
	requireNoError(t, err)
	return string(content)
}

func assertGolden(t *testing.T, name, actual string) {
	t.Helper()
	if difference := cmp.Diff(readGoldenFile(t, name), actual); difference != "" {
		t.Errorf("%s (-expected +actual):\n%s", name, difference)
	}
}

// recordingRouter is a fake router that charges $0.125 for each call and records the request bodies.
type recordingRouter struct {
	mu     sync.Mutex
	bodies strings.Builder
}

func (r *recordingRouter) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(&r.bodies, "%s\n", body)

	provider, model, _ := strings.Cut(gjson.GetBytes(body, "model").Str, "/")
	content := "<Ọ̀yọ́> & 4\u2028."
	if model == "grader" {
		content = `{"reason": "<é> & fine", "score": 0.75}`
	}
	w.Header().Set("X-Evalloop-Provider", provider)
	w.Header().Set("X-Evalloop-Model", model)
	w.Header().Set("X-Evalloop-Cost-Usd", "0.125")
	fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}]}`, content)
}

func startRecordingRouter(t *testing.T) (pipelines.Env, *recordingRouter) {
	router := &recordingRouter{}
	server := httptest.NewServer(router)
	t.Cleanup(server.Close)
	now := func() time.Time { return time.Date(2026, 11, 10, 12, 0, 0, 0, time.UTC) }
	return pipelines.Env{Router: chat.Router{URL: server.URL}, Now: now}, router
}

// runGoldenRequest runs NAME.request.json on a journal file that starts with journalText. It returns the journal's
// final content without the durations, which vary.
func runGoldenRequest(t *testing.T, env pipelines.Env, name, journalText string) (*pipelines.Result, string) {
	t.Helper()
	request, err := pipelines.ParseRequest([]byte(readGoldenFile(t, name+".request.json")))
	requireNoError(t, err)
	plan, err := pipelines.Prepare(t.Context(), request, env)
	requireNoError(t, err)
	pinned, err := schema.Marshal(plan.PinnedRequest())
	requireNoError(t, err)
	assertGolden(t, name+".pinned.json", string(pinned))

	path := filepath.Join(t.TempDir(), "1.jsonl")
	requireNoError(t, os.WriteFile(path, []byte(journalText), 0o600))
	file, err := journal.Open(path)
	requireNoError(t, err)
	defer file.Close()
	result, err := plan.Run(t.Context(), file, nil)
	requireNoError(t, err)

	content, err := os.ReadFile(path)
	requireNoError(t, err)
	return result, regexp.MustCompile(`,"ms":\d+`).ReplaceAllString(string(content), "")
}

func assertGoldenScorecard(t *testing.T, name string, result *pipelines.Result) {
	t.Helper()
	card, err := schema.Marshal(result.Scorecard)
	requireNoError(t, err)
	assertGolden(t, name+".scorecard.txt", fmt.Sprintf("%s\n%s\n", result.ScoresDigest, card))
}

func TestGolden_ModelRunMatchesReleasedOutput(t *testing.T) {
	env, router := startRecordingRouter(t)
	result, journalText := runGoldenRequest(t, env, "model", "")
	assertGolden(t, "model.journal.jsonl", journalText)
	assertGolden(t, "model.calls.jsonl", router.bodies.String())
	assertGoldenScorecard(t, "model", result)
}

func TestGolden_ReleasedJournalResumesWithoutCalls(t *testing.T) {
	env, router := startRecordingRouter(t)
	result, _ := runGoldenRequest(t, env, "model", readGoldenFile(t, "model.journal.jsonl"))
	if calls := router.bodies.String(); calls != "" {
		t.Errorf("expected no router calls, got:\n%s", calls)
	}
	assertGoldenScorecard(t, "model", result)
}

func TestGolden_TraceRunMatchesReleasedOutput(t *testing.T) {
	env, _ := startRecordingRouter(t)
	result, journalText := runGoldenRequest(t, env, "traces", "")
	assertGolden(t, "traces.journal.jsonl", journalText)
	assertGoldenScorecard(t, "traces", result)
}

func TestGolden_CommandRunMatchesReleasedOutput(t *testing.T) {
	env, _ := startRecordingRouter(t)
	env.CommandDir = t.TempDir()
	requireNoError(t, os.WriteFile(filepath.Join(env.CommandDir, "agent.sh"), []byte("#!/bin/sh\ncat\n"), 0o700))
	requireNoError(t, os.WriteFile(filepath.Join(env.CommandDir, "tools.py"), []byte("# <é> &\n"), 0o600))
	result, journalText := runGoldenRequest(t, env, "command", "")
	assertGolden(t, "command.journal.jsonl", journalText)
	assertGoldenScorecard(t, "command", result)
}

// The request digest covers the target's URL, so the test uses port 0, which is constant and refuses connections.
func TestGolden_HTTPRequestDigestMatchesReleasedOutput(t *testing.T) {
	env, _ := startRecordingRouter(t)
	env.Targets = map[string]harness.Target{"agent": {URL: "http://127.0.0.1:0/ask?a=<é>&b"}}
	result, journalText := runGoldenRequest(t, env, "http", "")
	assertGolden(t, "http.digest.txt", gjson.Get(journalText, "asked").Str+"\n")
	assertGoldenScorecard(t, "http", result)
}

func TestGolden_CanonicalDefinitionsMatchReleasedOutput(t *testing.T) {
	request := readGoldenFile(t, "model.request.json")
	var actual strings.Builder
	for _, definition := range []struct {
		kind pipelines.Kind
		path string
	}{{"dataset", "dataset"}, {"harness", "harness"}, {"judge", "judges.7"}} {
		canonical, err := pipelines.Canonicalize(definition.kind, []byte(gjson.Get(request, definition.path).Raw))
		requireNoError(t, err)
		fmt.Fprintf(&actual, "%s\n", canonical)
	}
	assertGolden(t, "definitions.jsonl", actual.String())
}
