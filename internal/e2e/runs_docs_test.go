package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/simulator"
)

// extractExamples concatenates the code blocks of a page in docs/ that start with prefixPattern, and points them at
// registryURL and the provider "sim".
func extractExamples(page, prefixPattern, registryURL string) string {
	blockPattern := regexp.MustCompile("(?s)```\\w+\n(" + prefixPattern + ".*?)```")
	var text strings.Builder
	for _, match := range blockPattern.FindAllStringSubmatch(readFile(filepath.Join(repositoryRoot, "docs", page)), -1) {
		text.WriteString(match[1])
	}
	return strings.NewReplacer(client.DefaultRegistryURL, registryURL, "openrouter/acme/", "sim/").Replace(text.String())
}

// runCurlExamples runs the curl examples of a page in docs/, and returns their output. Any HTTP error fails the test.
func runCurlExamples(t *testing.T, page, registryURL string) string {
	const strictCurl = `curl() { command curl --disable --fail --silent --show-error "$@"; }` + "\n"
	shell := exec.CommandContext(t.Context(), "sh", "-ec", strictCurl+extractExamples(page, "(?:R=|curl)", registryURL))
	shell.Env = []string{"PATH=" + os.Getenv("PATH")}
	shell.Stderr = t.Output()
	return string(must(shell.Output()))
}

func TestDocs_RunScheduleAndClaimExamplesSucceed(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not on the PATH")
	}
	sim := startSimulator(t)
	sim.SetModel("large", simulator.Behaviour{Text: "Paris."})
	registryURL := startServices(t, newSingleProcessConfig(t, sim, buildSingleModelYAML("large"))).RegistryURL
	registry := client.NewRegistry(registryURL)

	runCurlExamples(t, "registry-runs.md", registryURL)
	waitForRun(t, registry, must(registry.ListRuns(t.Context(), client.RunFilter{})).Items[0].ID())

	output := runCurlExamples(t, "claims.md", registryURL)
	for _, expected := range []string{`"status":"holding"`, `"mean":1`} {
		if !strings.Contains(output, expected) {
			t.Errorf("the output of the examples in claims.md does not contain %s: %s", expected, output)
		}
	}

	scheduleFile := filepath.Join(t.TempDir(), "measure.yaml")
	writeFile(scheduleFile, extractExamples("schedules.md", "# measure.yaml", registryURL))
	must(runEvalctl(t, "schedules", "put", "measure", scheduleFile, "--registry", registryURL))
}
