package setup

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/config"
)

func TestInit_WritesConfigAndSchemaAndNeverOverwrites(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "staging.yaml")
	if output, code := runEvalloop(t, "init", "--config", path); code != 0 {
		t.Fatalf("exit code = %d, expected 0: %s", code, output)
	}

	content := readFile(path)
	if _, err := config.Parse([]byte(content), func(string) (string, bool) { return "", false }); err != nil {
		t.Errorf("parsing the starter config with an empty environment: %v", err)
	}
	schemaPath := regexp.MustCompile(`^# yaml-language-server: \$schema=(.+)\n`).FindStringSubmatch(content)[1]
	if expected, _ := runEvalloop(t, "schema"); readFile(filepath.Join(dir, schemaPath)) != expected {
		t.Errorf("the $schema file %s differs from the output of evalloop schema", schemaPath)
	}

	writeFile(path, "edited")
	output, code := runEvalloop(t, "init", "--config", path)
	if content := readFile(path); code != 2 || content != "edited" || !strings.Contains(output, "exists") {
		t.Errorf("second init: exit code = %d, output = %q, file = %q; expected 2 and an unmodified file", code, output, content)
	}
}

func TestStarterConfig_CommentedKeysAreValid(t *testing.T) {
	uncommented := regexp.MustCompile(`(?m)^( +)# ( *[a-z]\w*:)`).ReplaceAllString(starterConfig, "$1$2")
	cfg := must(config.Parse([]byte(uncommented), func(string) (string, bool) { return "key", true })).Router

	if cfg.Paid == nil || len(cfg.Fallbacks) != 1 || len(cfg.Profiles) != 1 || len(cfg.Providers["anthropic"].Prices) != 1 {
		t.Errorf("paid, fallbacks, profiles or prices is unset after uncommenting:\n%s", uncommented)
	}
}
