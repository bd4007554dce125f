package compat

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/loop"
	"github.com/evalloop/evalloop/internal/testkit"
)

const releaseDirectory = "testdata/4768d9d"

var (
	// releaseTime is shortly after the data was written, so that no retention period or spend window has ended.
	releaseTime = time.Date(2027, 1, 7, 20, 0, 0, 0, time.UTC)
	startTime   = time.Now()
)

func getTestTime() time.Time {
	return releaseTime.Add(time.Since(startTime))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readJSONFile[T any](path string) (value T) {
	must(0, json.Unmarshal(must(os.ReadFile(path)), &value))
	return value
}

func extractArchive(t *testing.T, name string) (directory string) {
	archive := must(zip.OpenReader(filepath.Join(releaseDirectory, name)))
	defer archive.Close()
	directory = t.TempDir()
	must(0, os.CopyFS(directory, archive))
	return directory
}

func runCommand(t *testing.T, command *cobra.Command, arguments ...string) {
	t.Helper()
	command.SetArgs(arguments)
	command.SetOut(t.Output())
	command.SetErr(t.Output())
	if err := command.ExecuteContext(t.Context()); err != nil {
		t.Fatalf("%q failed: %v", arguments, err)
	}
}

// deployment runs the current services on released data.
type deployment struct {
	*loop.Loop
	t       *testing.T
	secrets map[string]string
	// completionCount is the number of chat requests that reached the provider.
	completionCount atomic.Int64
}

// startDeployment uses the release's config and token file. databaseURL is empty for SQLite.
func startDeployment(t *testing.T, dataDirectory, databaseURL string) *deployment {
	d := &deployment{t: t, secrets: readJSONFile[map[string]string](filepath.Join(releaseDirectory, "secrets.json"))}
	environment := map[string]string{
		"DATA_DIRECTORY": dataDirectory,
		"DATABASE_URL":   databaseURL,
		"TOKEN_FILE":     filepath.Join(releaseDirectory, "tokens.json"),
		"PROVIDER_URL":   d.startProvider(),
	}
	d.startServices(must(os.ReadFile(filepath.Join(releaseDirectory, "evalloop.yaml"))), environment)
	return d
}

func (d *deployment) startServices(configText []byte, environment map[string]string) {
	cfg := must(config.Parse(configText, func(name string) (string, bool) {
		value, isSet := environment[name]
		return value, isSet
	}))
	d.Loop = must(loop.Start(cfg, testkit.NewLogger(d.t), getTestTime))
	d.t.Cleanup(func() { must(0, d.Close()) })
}

// startProvider serves the same completions as the provider that the release's data came from.
func (d *deployment) startProvider() (baseURL string) {
	contents := map[string]string{"alpha": "Paris 12", "grader": `{"score": 0.9, "reason": "correct"}`}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": [{"id": "alpha"}, {"id": "grader"}]}`)
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Model string }
		must(0, json.NewDecoder(r.Body).Decode(&request))
		d.completionCount.Add(1)
		fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": %q}}],
			"usage": {"prompt_tokens": 10, "completion_tokens": 10}}`, contents[request.Model])
	})
	server := httptest.NewServer(mux)
	d.t.Cleanup(server.Close)
	return server.URL + "/v1"
}
