package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/pipelines/dataset"
)

func parseMembers(t *testing.T, members string) *Definition {
	t.Helper()
	definition, err := Parse([]byte("{"+members+"}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return definition
}

func TestModelHarness_BuildsMessagesFromTemplatesOrConversation(t *testing.T) {
	for _, test := range []struct{ members, input, expected string }{
		{``, `"Hi"`, "[{user Hi}]"},
		{
			`, "system": "To {{ input.to }}", "prompt": "{{id}}: {{input.texts.1}} \\{{x}}"`,
			`{"to": "yo", "texts": ["", "{{id}}"]}`,
			"[{system To yo} {user a: {{id}} {{x}}}]",
		},
		{``, `[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]`, "[{user Hi} {assistant Yes?}]"},
		{``, `[{"n": 1}]`, `[{user [{"n":1}]}]`},
	} {
		h := parseMembers(t, `"type": "model", "model": "p/m"`+test.members).Harness.(*modelHarness)
		actual := fmt.Sprint(h.buildMessages(&dataset.Case{ID: "a", Input: json.RawMessage(test.input)}))
		if actual != test.expected {
			t.Errorf("messages = %s, expected %s", actual, test.expected)
		}
	}
}

// assertAnswers runs trial 2 of one case on each harness in expectedByMembers. "error: " prefixes an expected error.
func assertAnswers(t *testing.T, host Host, expectedByMembers map[string]string) {
	t.Helper()
	input := Input{Case: &dataset.Case{ID: "a", Input: json.RawMessage(`"$(echo hi)"`)}, TrialNumber: 2, Host: host}
	for members, expected := range expectedByMembers {
		definition := parseMembers(t, members)
		if err := definition.ValidateHost(host); err != nil {
			t.Errorf("%s: ValidateHost() = %v, expected nil", members, err)
		}

		answer, err := definition.GenerateAnswer(t.Context(), input)
		actual := answer.Text
		if err != nil {
			actual = "error: " + err.Error()
		}
		if actual != expected {
			t.Errorf("%s: answer = %q, expected %q", members, actual, expected)
		}
	}
}

func TestHTTPHarness_ReturnsAnswerOrErrorForEachResponseType(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/json", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"answer": %q, "request": %s}`, r.Header.Get("X-Key"), body)
	})
	mux.HandleFunc("/text", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "plain")
	})
	mux.HandleFunc("/long", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Repeat("a", MaxAnswerBytes+1))
	})
	mux.Handle("/moved", http.RedirectHandler("/text", http.StatusTemporaryRedirect))
	server := httptest.NewServer(mux)
	defer server.Close()

	host := Host{Targets: map[string]Target{}}
	for _, name := range []string{"json", "text", "long", "moved"} {
		host.Targets[name] = Target{URL: server.URL + "/" + name, Headers: map[string]string{"X-Key": "key"}}
	}
	const target = `"type": "http", "target": `
	assertAnswers(t, host, map[string]string{
		target + `"json"`:  "key",
		target + `"text"`:  "plain",
		target + `"long"`:  "error: answer size exceeds the limit of 1 MiB",
		target + `"moved"`: `error: target "moved" returned HTTP 307`,

		target + `"json", "answerPath": "request"`: `{"id":"a","input":"$(echo hi)","trial":2}`,
		target + `"json", "answerPath": "x"`: `error: response of target "json" has no value at "x"; ` +
			"set answerPath to the answer's JSON path",
	})
}

func TestCommandHarness_ReturnsStdoutOrError(t *testing.T) {
	const shell = `"type": "command", "command": ["sh", "-c", `
	assertAnswers(t, Host{CommandDir: t.TempDir()}, map[string]string{
		shell + `"cat; echo \" $EVALLOOP_CASE_ID $EVALLOOP_TRIAL\""]`: "$(echo hi) a 2",
		shell + `"echo half; echo broken >&2; exit 3"]`:               "error: sh: exit status 3: broken",
		shell + `"sleep 600; :"], "timeout": "50ms"`:                  "error: harness timed out after 50ms",
		shell + `"yes"]`: "error: answer size exceeds the limit of 1 MiB",
	})
}
