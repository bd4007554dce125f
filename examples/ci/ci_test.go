package ci_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/evalctl"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/testkit"
)

// TestMain puts evalctl on the PATH, so the tests skip the jobs' installation steps.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"evalctl": func() { cli.Main(evalctl.NewCommand(time.Now)) }})
}

// evaluationScript writes 51 cases to $1. It fails the first $FAILING numbered cases, and the case named $BROKEN.
const evaluationScript = `#!/bin/sh
echo model,id,verdict > "$1"
for i in $(seq 50) refund-policy; do
  if [ "$i" = "$BROKEN" ] || [ "$i" -le "${FAILING:-0}" ] 2>/dev/null; then echo "m,$i,fail"; else echo "m,$i,pass"; fi
done >> "$1"
`

// repository is a user's checkout, in which the jobs' scripts run.
type repository struct {
	t   *testing.T
	dir string
	env []string
}

func newRepository(t *testing.T) repository {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"evals/run":       evaluationScript,
		"evals/gate.yaml": readFile(t, "gate.yaml"),
		"bin/gh":          "#!/bin/sh\necho \"$@\" > gh.log\n",
	} {
		path := filepath.Join(dir, name)
		requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		requireNoError(t, os.WriteFile(path, []byte(content), 0o755))
	}

	searchPath := filepath.Join(dir, "bin") + string(os.PathListSeparator) + os.Getenv("PATH")
	return repository{t: t, dir: dir, env: []string{"PATH=" + searchPath, "EVALLOOP_REGISTRY=127.0.0.1:0"}}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(data)
}

func (r repository) runScript(expectedExitCode int, script string, env ...string) {
	r.t.Helper()
	command := exec.CommandContext(r.t.Context(), "bash", "-e", "-c", script)
	command.Dir = r.dir
	command.Env = slices.Concat(r.env, env)

	output, err := command.CombinedOutput()
	if exitCode := command.ProcessState.ExitCode(); exitCode != expectedExitCode {
		r.t.Fatalf("env %v: exit code = %d (%v), expected %d\n%s\n%s", env, exitCode, err, expectedExitCode, script, output)
	}
}

func (r repository) assertFileContains(name, expected string) {
	r.t.Helper()
	if content := readFile(r.t, filepath.Join(r.dir, name)); !strings.Contains(content, expected) {
		r.t.Errorf("%s does not contain %q:\n%s", name, expected, content)
	}
}

func TestGitHubWorkflow_GatesAgainstBaselineFileAndReports(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	requireNoError(t, yaml.Unmarshal([]byte(readFile(t, "github-actions.yml")), &workflow))
	scripts := map[string]string{}
	for _, step := range workflow.Jobs["gate"].Steps {
		scripts[step.Name] = step.Run
	}
	gateScript := scripts["Evaluate"] + "\n" + scripts["Gate"]

	repo := newRepository(t)
	repo.runScript(2, gateScript)
	repo.runScript(0, "evalctl import results.json > evals/baseline.json")
	repo.runScript(0, gateScript)
	repo.runScript(3, gateScript, "FAILING=1")
	repo.runScript(0, "mkdir evals/history; cp results.json evals/history/1; cp results.json evals/history/3; evals/run evals/history/2")
	repo.runScript(0, gateScript, "FAILING=1")
	repo.runScript(1, gateScript, "BROKEN=refund-policy")

	repo.runScript(0, scripts["Report"], "NUMBER=7", "GITHUB_STEP_SUMMARY=summary.md")
	repo.assertFileContains("summary.md", "1 critical case broke: `refund-policy`")
	repo.assertFileContains("gh.log", "pr comment 7 --body-file gate.md")
}

func TestGitLabPipeline_GatesAgainstRegistryAndWritesJUnit(t *testing.T) {
	cfg := config.Default()
	cfg.DataDir = t.TempDir()
	cfg.NATS.Listen = "127.0.0.1:0"
	cfg.Registry.Listen = "127.0.0.1:0"
	service, err := registry.Start(cfg, testkit.NewLogger(t), time.Now)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, service.Close()) })

	var jobs map[string]struct {
		Variables map[string]string
		Script    []string
		Artifacts struct{ Reports map[string]string }
	}
	requireNoError(t, yaml.Unmarshal([]byte(readFile(t, "gitlab-ci.yml")), &jobs))
	gateScript := strings.Join(jobs["evalloop-gate"].Script, "\n")
	baselineScript := strings.Join(jobs["evalloop-baseline"].Script, "\n")

	repo := newRepository(t)
	repo.env = append(repo.env, "EVALLOOP_REGISTRY="+service.URL)
	for name, value := range jobs[".evalloop"].Variables {
		repo.env = append(repo.env, name+"="+value)
	}

	repo.runScript(2, gateScript)
	repo.runScript(0, baselineScript)
	repo.runScript(0, gateScript)
	repo.runScript(3, gateScript, "FAILING=1")
	repo.runScript(0, baselineScript, "FAILING=2")
	repo.runScript(0, baselineScript, "FAILING=0")
	repo.runScript(0, gateScript, "FAILING=1")
	repo.runScript(1, gateScript, "FAILING=9")
	repo.assertFileContains(jobs["evalloop-gate"].Artifacts.Reports["junit"], `<failure type="regressed"`)
}
