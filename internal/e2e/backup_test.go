package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/backup/restore"
	"github.com/evalloop/evalloop/internal/testkit"
)

func requireErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Fatalf("error = %v, expected it to contain %q", err, expected)
	}
}

func (f *authFixture) countSuccessfulAttempts() int {
	collector := client.NewCollector(f.CollectorURL, client.WithToken(f.secrets["admin"]))
	return len(must(collector.RunQuery(f.t.Context(), "from attempts where outcome = 'ok'")).Rows)
}

func TestBackup_RestoresAttemptsScorecardsAndSpend(t *testing.T) {
	t.Parallel()
	const routerYAML = paidModelYAML + "\nspend: {dailyUsd: 50, perCaller: {dailyUsd: 0.25}}"
	sim := startPricedSimulator(t)
	original := startServicesWithTokens(t, sim, routerYAML, access.Token{Name: "analyst", Role: access.Analyst})
	original.assertStatus(201, "admin", "POST", original.RegistryURL+"/scorecards", buildScorecardJSON("eval", "first", "second"))
	for _, expectedStatus := range []int{200, 200, 429} {
		original.assertChatStatus(expectedStatus, "admin", "fast", `"user": "a",`)
	}
	testkit.WaitUntil(t, "both successful attempts are stored", func() bool { return original.countSuccessfulAttempts() == 2 })

	backupDir := filepath.Join(t.TempDir(), "backup")
	runBackup := func(tokenName string) error {
		_, err := runEvalctl(t, "backup", "--out", backupDir,
			"--registry", original.RegistryURL, "--collector", original.CollectorURL, "--token", original.secrets[tokenName])
		return err
	}
	requireErrorContains(t, runBackup("analyst"), "requires admin")
	must(0, runBackup("admin"))
	requireErrorContains(t, runBackup("admin"), "is not empty")

	cfg := newSingleProcessConfig(t, sim, routerYAML)
	configFile := filepath.Join(t.TempDir(), "evalloop.yaml")
	writeFile(configFile, "dataDir: "+cfg.DataDir)
	runRestore := func() error {
		_, err := executeCommand(t, restore.NewCommand(), backupDir, "--config", configFile)
		return err
	}
	for _, corruption := range []struct{ file, content, expectedError string }{
		{"attempts-0.duckdb", "truncated", "attempts-0.duckdb is corrupt"},
		{"backup.json", `{"format": 7, "sha256": []}`, "has format 7"},
		{"backup.json", `{"format": 1, "sha256": {"attempts-0.duckdb": "0", "attempts-1.duckdb": "1"}}`, "the events of 2 collectors"},
	} {
		path := filepath.Join(backupDir, corruption.file)
		validContent := readFile(path)
		writeFile(path, corruption.content)
		requireErrorContains(t, runRestore(), corruption.expectedError)
		writeFile(path, validContent)
	}
	if entries := must(os.ReadDir(cfg.DataDir)); len(entries) > 0 {
		t.Errorf("a failed restore wrote %v to dataDir", entries)
	}
	must(0, runRestore())
	requireErrorContains(t, runRestore(), "registry.db already exists")

	restored := startConfigWithTokens(t, cfg)
	if count := restored.countSuccessfulAttempts(); count != 2 {
		t.Errorf("restored successful attempts = %d, expected 2", count)
	}
	expected := original.assertStatus(200, "admin", "GET", original.RegistryURL+"/scorecards/eval@1", "").body
	if actual := restored.assertStatus(200, "admin", "GET", restored.RegistryURL+"/scorecards/eval@1", "").body; actual != expected {
		t.Errorf("restored scorecard = %s, expected %s", actual, expected)
	}
	restored.assertChatStatus(429, "admin", "fast", `"user": "a",`)
	restored.assertChatStatus(200, "admin", "fast", `"user": "b",`)
}
