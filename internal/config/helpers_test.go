package config_test

import (
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/config"
)

// environment is a fake process environment.
type environment map[string]string

func (e environment) lookupEnv(name string) (string, bool) {
	value, isSet := e[name]
	return value, isSet
}

func parseConfig(text string, env environment) (config.Config, error) {
	return config.Parse([]byte(text), env.lookupEnv)
}

func mustParseConfig(t *testing.T, text string, env environment) config.Config {
	t.Helper()
	cfg, err := parseConfig(text, env)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// assertParseError checks that parsing text with an empty environment fails with expectedSubstring.
func assertParseError(t *testing.T, text, expectedSubstring string) {
	t.Helper()
	if _, err := parseConfig(text, nil); err == nil || !strings.Contains(err.Error(), expectedSubstring) {
		t.Errorf("Parse(%q) error = %v\nexpected it to contain %s", text, err, expectedSubstring)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
