package registry

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/config"
)

func TestDocs_RegistryExamplesSucceed(t *testing.T) {
	skipInShortMode(t)
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	f := newFixture(t)
	f.elapsed.Store(int64(time.Since(epoch)))
	page, err := os.ReadFile("../../docs/registry.md")
	requireNoError(t, err)
	script := `curl() { command curl --disable --fail --silent --show-error "$@"; }` + "\n"
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		script += block[1]
	}
	address := config.Default().Registry.BaseURL()
	if !strings.Contains(script, "R="+address) {
		t.Fatalf("docs/registry.md does not set R=%s", address)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-ec",
		strings.NewReplacer(address, f.URL, "wait=2s", "wait=1ms").Replace(script))
	shell.Dir = t.TempDir()
	shell.Env = []string{"PATH=" + os.Getenv("PATH")}
	shell.Stderr = t.Output()
	output, err := shell.Output()
	requireNoError(t, err)
	for _, expected := range []string{
		`"models":[{"id":"acme/new"`, `"models":["acme/large","acme/new","acme/small"]`, `"missing":["not-there-yet"]`,
	} {
		f.assertContains(string(output), expected)
	}
}
