package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
)

const (
	promptfooCaseCount  = 8
	promptfooRepeats    = 3
	promptfooTrialCount = promptfooCaseCount * promptfooRepeats
)

// buildPromptfooConfig returns a config in which case N expects "MARKERN". Only even-numbered cases have a description.
func buildPromptfooConfig(routerURL, prompt string) string {
	var config strings.Builder
	fmt.Fprintf(&config, `prompts: [%q]
providers: [{id: "openai:chat:app", config: {apiBaseUrl: %q, apiKey: none, maxRetries: 0}}]
defaultTest: {assert: [{type: contains, value: "{{word}}"}]}
tests:
`, prompt, routerURL+"/v1")
	for i := range promptfooCaseCount {
		fmt.Fprintf(&config, "- vars: {word: MARKER%d}\n", i)
		if i%2 == 0 {
			fmt.Fprintf(&config, "  description: case %d\n", i)
		}
	}
	return config.String()
}

// runPromptfoo runs an evaluation with the node on the PATH, and returns the path of its output.
func runPromptfoo(t *testing.T, program, config string) string {
	dir := t.TempDir()
	writeFile(filepath.Join(dir, "promptfooconfig.yaml"), config)
	// promptfoo sends a request even to report that telemetry is disabled. The proxy drops that connection.
	proxyURL := testkit.StartDroppingServer(t, "http")

	command := exec.CommandContext(t.Context(), program, "eval", "--repeat", fmt.Sprint(promptfooRepeats), "--max-concurrency", "1",
		"--no-cache", "--no-share", "--no-table", "--no-progress-bar", "--output", "output.json")
	command.Dir = dir
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + dir,
		"PROMPTFOO_CONFIG_DIR=" + filepath.Join(dir, "config"),
		"PROMPTFOO_DISABLE_TELEMETRY=1",
		"PROMPTFOO_DISABLE_UPDATE=1",
		"PROMPTFOO_DISABLE_SHARING=1",
		"PROMPTFOO_DISABLE_REMOTE_GENERATION=1",
		"PROMPTFOO_CACHE_ENABLED=false",
		"PROMPTFOO_FAILED_TEST_EXIT_CODE=0",
		"HTTP_PROXY=" + proxyURL,
		"HTTPS_PROXY=" + proxyURL,
		"NO_PROXY=127.0.0.1",
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("promptfoo eval: %v\n%s", err, output)
	}
	return filepath.Join(dir, "output.json")
}

func runGate(t *testing.T, arguments ...string) (report string, exitCode int) {
	report, err := runEvalctl(t, append([]string{"gate"}, arguments...)...)
	if exitErr, ok := errors.AsType[*cli.Error](err); ok {
		return report, exitErr.Code
	}
	return must(report, err), 0
}

func TestPromptfoo_ResultsThroughRouterImportAndGate(t *testing.T) {
	program := os.Getenv("EVALLOOP_PROMPTFOO")
	if program == "" {
		t.Skip("set EVALLOOP_PROMPTFOO to the path of promptfoo")
	}
	sim := startSimulator(t)
	requireNode(t)
	services := startServices(t, newSingleProcessConfig(t, sim, "profiles: {app: {route: [{provider: sim, model: m}]}}"))
	// runEvaluation makes the model pass the first passingCount cases.
	runEvaluation := func(prompt string, passingCount int, behaviour simulator.Behaviour) string {
		for i := range passingCount {
			behaviour.Text += fmt.Sprintf("MARKER%d ", i)
		}
		sim.SetModel("m", behaviour)
		return runPromptfoo(t, program, buildPromptfooConfig(services.RouterURL, prompt))
	}

	baseline := runEvaluation("Say {{word}}", 7, simulator.Behaviour{})
	if callCount := sim.CallCount("m"); callCount != promptfooTrialCount {
		t.Errorf("the provider received %d calls, expected %d", callCount, promptfooTrialCount)
	}
	withErrors := runEvaluation("Please say {{word}}", 7, simulator.Behaviour{FailEvery: 4, Status: http.StatusBadRequest})
	regressed := runEvaluation("Say {{word}}", 1, simulator.Behaviour{})

	for path, expectedUnmeasured := range map[string]int{baseline: 0, withErrors: promptfooTrialCount / 4} {
		imported := must(runEvalctl(t, "import", path))
		card := must(scorecard.Parse([]byte(imported), time.Now()))
		score := card.Scores[0]
		if score.Model != "openai:chat:app" || score.Metric != scorecard.PassRate ||
			score.Value != 7.0/promptfooCaseCount || score.N != promptfooCaseCount {
			t.Errorf("imported score = %+v, expected a pass_rate of 7/%d for openai:chat:app", score, promptfooCaseCount)
		}
		unmeasured := strings.Count(imported, `"unmeasured"`)
		if len(card.Cases) != promptfooTrialCount || unmeasured != expectedUnmeasured {
			t.Errorf("imported %d trials, %d unmeasured; expected %d and %d",
				len(card.Cases), unmeasured, promptfooTrialCount, expectedUnmeasured)
		}
		if strings.Contains(imported, "MARKER") {
			t.Errorf("the imported scorecard contains prompt or answer text:\n%s", imported)
		}
	}

	// Editing the prompt keeps the cases comparable, and a failed call is not counted as a wrong answer.
	if report, code := runGate(t, baseline, withErrors); code != 0 {
		t.Errorf("gate exit code = %d, expected 0:\n%s", code, report)
	}
	if report, code := runGate(t, baseline, regressed, "--format", "json"); code != 1 || gjson.Get(report, "cases.broke.#").Int() != 6 {
		t.Errorf("gate exit code = %d, expected 1 with 6 cases in cases.broke:\n%s", code, report)
	}
}
