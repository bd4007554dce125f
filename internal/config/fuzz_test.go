package config_test

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	env := environment{"KEY": "key"}
	for _, seed := range []string{
		"dataDir: \"${DIR:-data}\"\nnats: {listen: 127.0.0.1:4222}\n" +
			"collector: {window: 200, maxAge: 168h, export: {schedule: '@hourly'}}\n",
		`router:
  providers:
    openrouter: &p {apiKey: "${KEY}"}
    local: {<<: *p, type: openai-compatible, baseUrl: "http://127.0.0.1:8000/v1"}
  free: {provider: openrouter, fast: [a/b:free]}
  fallbacks:
    - {provider: local, models: [qwen3:8b], free: true}
  spend: {dailyUsd: 2, perCaller: {dailyUsd: 0.10}}
  rateLimit: {max: 20, window: 1h}
  scorecards: [eval@production]
  profiles:
    p: {quality: {task: t, metric: m}, hedgeAfter: p95}
    q: {route: [{provider: local, model: m}]}
`,
	} {
		if _, err := parseConfig(seed, env); err != nil {
			f.Fatalf("Parse() of seed %q error = %v, expected nil", seed, err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "tls") {
			t.Skip("the tls section would read files at arbitrary paths")
		}
		if _, err := parseConfig(text, env); err != nil && strings.TrimSpace(err.Error()) == "" {
			t.Fatal("Parse() returned an error with a blank message")
		}
	})
}
