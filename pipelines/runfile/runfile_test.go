package runfile_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/pipelines/runfile"
	"github.com/evalloop/evalloop/schema"
)

// newReadFunc returns a runfile.ReadFunc for in-memory files, keyed by slash-separated paths.
func newReadFunc(files map[string]string) runfile.ReadFunc {
	return func(path string) ([]byte, error) {
		content, found := files[filepath.ToSlash(path)]
		if !found {
			return nil, fs.ErrNotExist
		}
		return []byte(content), nil
	}
}

func TestLoad_InlinesDatasetAndAppliesPins(t *testing.T) {
	t.Setenv("AGENT_KEY", "secret")
	file, err := runfile.Load("evals/run.yaml", []string{"timeout=5s", "trial=2"}, newReadFunc(map[string]string{
		"evals/cases.csv": "id,input\na,${AGENT_KEY}\n",
		"evals/run.yaml": `
dataset: cases.csv
harness: {type: http, target: agent}
targets: {agent: {url: "${AGENT_URL_UNSET:-http://127.0.0.1:0}", headers: {Key: "${AGENT_KEY}"}}}`,
	}))
	if err != nil {
		t.Fatal(err)
	}

	actual, err := schema.Marshal(file.Request)
	const expected = `{"dataset":{"cases":[{"id":"a","input":"${AGENT_KEY}"}]},"harness":{"target":"agent","type":"http"},` +
		`"pins":{"timeout":"5s","trial":2}}`
	if err != nil || string(actual) != expected {
		t.Errorf("request = %s, error %v; expected %s", actual, err, expected)
	}
	if target := file.Env.Targets["agent"]; target.URL != "http://127.0.0.1:0" || target.Headers["Key"] != "secret" {
		t.Errorf("target = %+v, expected the default URL and the value of AGENT_KEY", target)
	}
	if file.Env.CommandDir != "evals" {
		t.Errorf(`CommandDir = %q, expected "evals"`, file.Env.CommandDir)
	}
}

func TestLoad_InvalidFileErrorIncludesPathAndCause(t *testing.T) {
	for content, expected := range map[string]string{
		"dataset: absent.csv":             "run.yaml: dataset: file does not exist",
		"targets: {a: {address: x}}":      `targets: unknown field "address"`,
		"sources: {a: {type: other}}":     `sources.a.type: must be mlflow, not "other"`,
		"trials: 1\n---\ntrials: 2":       "one YAML document",
		"dataset: &a {cases: [*a]}\n":     "run.yaml: ",
		"trials: 1\ntrials: 2\n":          `mapping key "trials" already defined`,
		"harness: {type: model}\nurl: x ": "dataset: ",
	} {
		_, err := runfile.Load("run.yaml", nil, newReadFunc(map[string]string{"run.yaml": content}))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error for %q = %v, expected it to contain %q", content, err, expected)
		}
	}
}
