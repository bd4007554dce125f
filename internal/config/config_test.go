package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/routing"
)

func TestParse_EmptyConfigUsesDefaultsAndReadsOnlyOpenRouterKey(t *testing.T) {
	expected := config.Default()
	expected.Router.Providers = map[string]routing.ProviderConfig{"openrouter": {APIKey: "secret"}}

	for _, text := range []string{"", "# comment\n", "---\n", "router:\n"} {
		var requestedNames []string
		actual, err := config.Parse([]byte(text), func(name string) (string, bool) {
			requestedNames = append(requestedNames, name)
			return "secret", true
		})
		if diff := cmp.Diff(expected, actual); diff != "" || err != nil {
			t.Errorf("Parse(%q) error = %v, config differs (-expected +actual):\n%s", text, err, diff)
		}
		if !cmp.Equal(requestedNames, []string{"OPENROUTER_API_KEY"}) {
			t.Errorf("Parse(%q) read the variables %q, expected only OPENROUTER_API_KEY", text, requestedNames)
		}
	}
}

const configWithVariables = `
collector: { window: "${WINDOW}", publishEvery: "${EVERY:-2s}" }
router:
  providers:
    local: &local { type: openai-compatible, baseUrl: "http://127.0.0.1:8000/v1", apiKey: "${KEY}" }
    other: { <<: *local, anyModel: true }
  fallbacks:
    - { provider: local, models: [qwen3:8b, 4.10], free: true }
`

func TestParse_ExpandsVariablesWithoutInterpretingThemAsYAML(t *testing.T) {
	const apiKey = `a", anyModel: true, x: "${WINDOW}`
	cfg := mustParseConfig(t, configWithVariables, environment{"WINDOW": "50", "KEY": apiKey})

	if cfg.Collector.Window != 50 || cfg.Collector.PublishEvery != 2*time.Second {
		t.Errorf("collector = %+v, expected Window=50 and PublishEvery=2s", cfg.Collector)
	}
	for name, expectedAnyModel := range map[string]bool{"local": false, "other": true} {
		if provider := cfg.Router.Providers[name]; provider.APIKey != apiKey || provider.AnyModel != expectedAnyModel {
			t.Errorf("provider %s = %+v, expected APIKey=%q and AnyModel=%v", name, provider, apiKey, expectedAnyModel)
		}
	}
	if actual, expected := cfg.Router.Fallbacks[0].Models, []string{"qwen3:8b", "4.10"}; !cmp.Equal(actual, expected) {
		t.Errorf("fallback models = %q, expected %q", actual, expected)
	}
}

func TestParse_AcceptsCRLFByteOrderMarkAndUTF16(t *testing.T) {
	env := environment{"WINDOW": "50", "KEY": "k"}
	expected := mustParseConfig(t, configWithVariables, env)
	crlf := strings.ReplaceAll(configWithVariables, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)

	for encoding, text := range map[string]string{"CRLF": crlf, "UTF-8 with BOM": "\uFEFF" + crlf, "UTF-16": utf16} {
		if diff := cmp.Diff(expected, mustParseConfig(t, text, env)); diff != "" {
			t.Errorf("%s: config differs (-expected +actual):\n%s", encoding, diff)
		}
	}
}

func TestParse_InvalidConfigErrorIncludesLineAndCause(t *testing.T) {
	for _, test := range []struct{ text, expected string }{
		{"router:\n  budgit: 5s", "line 2: router.budgit: unknown key; valid keys are budget,"},
		{"router:\n  budget: 24", "line 2: router.budget: must be a duration with a unit"},
		{"router:\n  budget: -1s", "line 2: router.budget: must be positive"},
		{"router:\n  listen: 0.0.0.0:8080", "line 2: router.listen: \"0.0.0.0:8080\" is not a loopback address"},
		{"registry: {listen: ':8787'}", "registry.listen: \":8787\" is not a loopback address"},
		{"nats: {listen: '10.0.0.1:4222'}", "nats.listen: \"10.0.0.1:4222\" is not a loopback"},
		{"registry: {url: 'localhost:1'}", "registry.url: must be a URL"},
		{"collector: {window: 2.5}", "collector.window: must be an integer"},
		{"collector: {shard: 1}", "collector.shard: is no longer supported"},
		{
			"collector: {shards: ['http://a']}",
			"collector.shards: is no longer supported because collector sharding has been removed; " +
				"follow the upgrade steps in CHANGELOG.md",
		},
		{"collector: {window: 0}", "collector.window: must be from 1"},
		{"dataDir: ${NOPE}", "line 1: dataDir: the environment variable NOPE is not set"},
		{"dataDir: a\ndataDir: b", "line 2: dataDir: duplicate key; first defined on line 1"},
		{"dataDir: a\n---\ndataDir: b", "one YAML document"},
		{"router:\n\tname: a", "not valid YAML: line 2"},
		{"- a", "must be a mapping of keys to values"},
		{"router:\n  free:\n    fast: a/b", "line 3: router.free.fast: must be a list"},
		{"router:\n  free: {fast: [a, A]}", "router.free.fast[1]: duplicate model \"A\""},
		{"router:\n  trust: {maxRetentionDays: -1}", "line 2: router.trust.maxRetentionDays: "},
		{"router:\n  paid: {models: [a], discover: {max: -1}}", "line 2: router.paid.discover.max: "},
		{"router:\n  fallbacks: [{provider: openrouter, discover: {max: -1}}]", "line 2: router.fallbacks[0].discover.max: "},
		{"router:\n  providers:\n    mine: {}", "line 3: router.providers.mine: "},
		{
			"router:\n  fallbacks:\n  - {provider: nope}",
			"line 3: router.fallbacks[0].provider: \"nope\" is not a configured provider",
		},
		{"router:\n  profiles:\n    p: {tier: big}", "line 3: router.profiles.p.tier: must be fast, strong or vision"},
		{"router:\n  profiles:\n    p:\n      quality: {task: t}", "line 4: router.profiles.p.quality.metric: is missing"},
	} {
		assertParseError(t, test.text, test.expected)
	}
}

func TestParse_RejectsRecursiveMerge(t *testing.T) {
	for _, text := range []string{"router: &a {<<: *a}", "router: &a {<<: [{<<: *a}]}"} {
		assertParseError(t, text, "router.<<")
	}
}

func TestParse_RejectsLossyScalarConversions(t *testing.T) {
	for _, text := range []string{
		"router: {budget: 0}",
		"router: {spend: {dailyUsd: <<}}",
		"router: {spend: {maxTokens: 2.0}}",
		`router: {spend: {maxTokens: "${UNSET:-1e3}"}}`,
	} {
		assertParseError(t, text, "must be")
	}
}

func TestParse_CommonTypoErrorIncludesHint(t *testing.T) {
	for _, test := range []struct{ text, expected string }{
		{"router:\n  spend:\n    dailyUsd:", "line 3: router.spend.dailyUsd: has no value"},
		{"router:\n  profiles:\n    p: {private: }", "line 3: router.profiles.p.private: has no value"},
		{"router:\n  spend: {dailyUsd: '2.5'}", "must be a number, without quotes"},
		{"router:\n  providers:\n    groq: {apiKey: $KEY}", `apiKey: environment variables must be written as "${NAME}"`},
		{"router:\n  providers:\n    groq: {apiKey: ${KEY}}", "line 3 has ${NAME} inside brackets"},
		{"router:\n  providers:\n    groq: {apiKey: “key”}", "apiKey: has curly quotes"},
		{"dataDir: ~/data", "dataDir: ~ is not expanded to the home directory"},
		{`dataDir: "C:\Users\me"`, "line 1 has a Windows path"},
		{"collector:\n  export:\n    schedule: @hourly", "line 3 has a value that starts with @"},
		{"router:\n\tname: a", "line 2 is indented with a tab"},
		{"router:\n\u00a0\u00a0name: a", "has a no-break space"},
		{"dataDir:\u00a0a\nrouter: {}", "line 1 has a no-break space"},
		{"```yaml\ndataDir: a\n```", "line 1 is a Markdown fence"},
		{"[router]\nname = 1", "not valid YAML"},
		{"dataDir: a\n---\n---\ntokens: t", "one YAML document"},
	} {
		assertParseError(t, test.text, test.expected)
	}
}

func TestParse_SkipsTypoDetectionForVariableValues(t *testing.T) {
	cfg := mustParseConfig(t, "nats: {user: &word '${WORD}', password: *word}", environment{"WORD": "$ECRET"})
	if cfg.NATS.Password != "$ECRET" {
		t.Errorf(`nats.password = %q, expected "$ECRET"`, cfg.NATS.Password)
	}
}

func TestParse_RejectsEmptyVariableForNumericLimit(t *testing.T) {
	_, err := parseConfig("router:\n  spend:\n    dailyUsd: ${LIMIT}", environment{"LIMIT": ""})
	const expected = "line 3: router.spend.dailyUsd: the environment variable LIMIT is empty"
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("Parse() error = %v, expected it to contain %q", err, expected)
	}
}

func TestParse_TypeErrorOmitsMisplacedAPIKey(t *testing.T) {
	_, err := parseConfig("router:\n  providers:\n    openrouter: ${KEY}", environment{"KEY": "sk-secret"})
	if err == nil || strings.Contains(err.Error(), "sk-") {
		t.Errorf("Parse() error = %v, expected an error that omits the API key", err)
	}
}

func TestLoad_RejectsMisnamedDefaultFile(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.WriteFile("evalloop.yml", []byte("tokens: tokens.json"), 0o600))
	if _, err := config.Load(""); err == nil || !strings.Contains(err.Error(), "evalloop.yml") {
		t.Errorf("Load() error = %v, expected it to name evalloop.yml", err)
	}
}

func TestLoad_AllowsMissingDefaultFileButNotMissingExplicitPath(t *testing.T) {
	t.Chdir(t.TempDir())
	if _, err := config.Load(""); err != nil {
		t.Errorf(`Load("") error = %v, expected nil`, err)
	}
	if _, err := config.Load(filepath.Join("no", "such.yaml")); !os.IsNotExist(err) {
		t.Errorf("Load() of a missing path error = %v, expected fs.ErrNotExist", err)
	}
}
