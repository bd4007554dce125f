package config_test

import (
	"slices"
	"testing"

	"github.com/evalloop/evalloop/internal/config"
)

func TestParse_AcceptsNonLoopbackListenAddressWithCredentials(t *testing.T) {
	mustParseConfig(t, "tokens: t.json\nrouter: {listen: '0.0.0.0:1'}\nregistry: {listen: ':2'}\ncollector: {listen: '[::]:3'}", nil)
	mustParseConfig(t, "nats: {listen: ':4222', user: u, password: p}", nil)
}

func TestParse_RejectsInsecureOrIncompleteServerSettings(t *testing.T) {
	for _, test := range []struct{ text, expected string }{
		{"tokens: '${UNSET:-}'\nrouter: {listen: '0.0.0.0:1'}", "router.listen"},
		{"nats: {listen: ':4222', user: u, password: ''}", "set nats.user and nats.password"},
		{"tokens: t.json\nnats: {listen: ':4222'}", "set nats.user and nats.password"},
		{"nats: {credentials: a.creds}", "nats.credentials"},
		{"tls: {cert: a.pem}", "line 1: tls: cert and key must be set together"},
		{"limits: {stall: 0s}", "limits.stall"},
	} {
		assertParseError(t, test.text, test.expected)
	}
}

func TestAddress_BaseURLMapsWildcardHostToLoopback(t *testing.T) {
	for listen, expected := range map[string]string{
		":1":                 "http://127.0.0.1:1",
		"[::]:1":             "http://127.0.0.1:1",
		"registry.example:1": "http://registry.example:1",
	} {
		if actual := (config.Address{Listen: listen}).BaseURL(); actual != expected {
			t.Errorf("BaseURL() for listen=%s = %s, expected %s", listen, actual, expected)
		}
	}
}

func TestFindRestartKeys_ReturnsOnlyChangedKeysThatCannotBeReloaded(t *testing.T) {
	running := mustParseConfig(t, "tokens: t.json", nil)
	next := mustParseConfig(t, `
limits: {connections: 5}
collector: {window: 9}
router: {listen: '127.0.0.1:1', budget: 9s, token: x, scorecards: [a]}`, nil)

	expected := []string{"collector.window", "limits.connections", "router.listen", "tokens"}
	if actual := running.FindRestartKeys(next); !slices.Equal(actual, expected) {
		t.Errorf("FindRestartKeys() = %q, expected %q", actual, expected)
	}
}
