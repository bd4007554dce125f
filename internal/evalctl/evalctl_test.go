package evalctl_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/evalloop/evalloop/internal/evalctl"
	"github.com/evalloop/evalloop/scorecard/importer"
)

// serveWorkDir serves a script's working directory at $WEB.
func serveWorkDir(env *testscript.Env) {
	server := httptest.NewServer(http.FileServer(http.Dir(env.WorkDir)))
	env.Defer(server.Close)
	env.Setenv("WEB", server.URL)
}

func TestCommands_MatchScriptedOutputAndExitCodes(t *testing.T) {
	if testing.Short() {
		t.Skip("starts over 100 evalctl processes")
	}
	runScripts(t, "testdata/scripts", "testdata/files", serveWorkDir)
}

// findDocExamples returns the matches of pattern in a page under docs/. It requires at least two.
func findDocExamples(t *testing.T, page, pattern string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
	examples := regexp.MustCompile(pattern).FindAllString(string(text), -1)
	if err != nil || len(examples) < 2 {
		t.Fatalf("%s has %d examples, error %v; expected at least 2", page, len(examples), err)
	}
	return examples
}

func TestDocs_ExampleCommandsSucceed(t *testing.T) {
	script := "start registry\nstart collector events.jsonl\n"
	for _, command := range findDocExamples(t, "evalctl.md", `(?m)^evalctl [^>\n]*`) {
		script += "exec " + strings.ReplaceAll(command, `"`, "'") + "\nstdout .\n"
	}
	documents := findDocExamples(t, "scorecards.md", `(?ms)^\{$.*?^\}\n`)
	script += "-- scorecard.json --\n" + documents[0] + "-- candidates.json --\n" + documents[1] +
		"-- events.jsonl --\n" + `{"provider":"p","model":"a","phase":"free","outcome":"ok","ms":10}`

	scriptDir := t.TempDir()
	if err := os.WriteFile(filepath.Join(scriptDir, "docs.txtar"), []byte(script), 0o644); err != nil {
		t.Fatal(err)
	}
	runScripts(t, scriptDir, t.TempDir(), serveWorkDir)
}

func TestHelp_EveryCommandHasExample(t *testing.T) {
	root := evalctl.NewCommand(getFixedTime)
	for _, command := range append(root.Commands(), root) {
		if !strings.Contains(command.Example, command.CommandPath()+" ") {
			t.Errorf("Example of %q does not contain the command: %q", command.CommandPath(), command.Example)
		}
	}
}

func TestHelp_ImportListsEveryRegisteredFormat(t *testing.T) {
	command, _, err := evalctl.NewCommand(getFixedTime).Find([]string{"import"})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range importer.ListFormatNames() {
		if !strings.Contains(command.Long, name) {
			t.Errorf("help of import does not list the format %q: %s", name, command.Long)
		}
	}
}
