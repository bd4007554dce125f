package gateway

import (
	"testing"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/routing/spend"
)

// Ledger and rate limit keys are derived from these names. A changed name resets a caller's recorded spend.

func TestCallerID_MatchesStoredFormat(t *testing.T) {
	for _, test := range []struct{ tenant, user, expected string }{
		{"default", "ada", "ada"},
		{"acme", "", ""},
		{"acme", "ada", "\x00user\x00acme\x00ada"},
		{"default", "\x00ada", "\x00user\x00default\x00\x00ada"},
	} {
		if actual := formatCallerID(test.tenant, test.user); actual != test.expected {
			t.Errorf("caller ID of user %q in tenant %q = %q, expected %q", test.user, test.tenant, actual, test.expected)
		}
	}
}

func TestTokenShare_NameMatchesStoredFormat(t *testing.T) {
	for expected, token := range map[string]*access.Token{
		"acme\x00shop": {Tenant: "acme", Name: "shop", Spend: &spend.Limits{}},
		"acme\x00ada":  {Tenant: "acme", Name: "shop", Caller: "ada", Spend: &spend.Limits{}},
		"":             {Tenant: "acme", Name: "shop"},
	} {
		if actual := getTokenShare(token).Name; actual != expected {
			t.Errorf("share name = %q, expected %q", actual, expected)
		}
	}
}
