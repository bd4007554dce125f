package access

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/scorecard"
)

// MaxNameBytes bounds the name of a tenant, a token or a caller.
const MaxNameBytes = 128

// Token is the identity and permissions of a secret. It is immutable after a service has loaded it.
type Token struct {
	// Name is unique within the tenant.
	Name   string `json:"name"`
	Tenant string `json:"tenant"`
	Role   Role   `json:"role"`
	// Sources are the sources that an evaluator, or a router's candidates, may write. A trailing * matches any suffix.
	Sources []string `json:"sources,omitempty"`

	// Caller replaces the "user" of an application's calls.
	Caller string `json:"caller,omitempty"`
	// Profiles, if any, are the only models that an application may name.
	Profiles []string `json:"profiles,omitempty"`
	// Spend limits all of an application's calls together.
	Spend *spend.Limits `json:"spend,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	// SHA256 is the secret's hash, in hex.
	SHA256 string `json:"sha256,omitempty"`
}

// Anonymous is the caller when tokens are disabled. It has every permission.
var Anonymous = &Token{Name: "anyone", Tenant: DefaultTenant, Role: Admin}

// AuthorizeWrite returns an error if the token may not store a version, merge or draft of source.
func (t *Token) AuthorizeWrite(source string) error {
	switch isLive := source == scorecard.LiveSource; {
	case t == Anonymous, isLive && t.Role == Collector:
		return nil
	case isLive:
		return fmt.Errorf("only a collector's token may write %s", scorecard.LiveSource)
	}
	return t.AuthorizeLabel(source)
}

// AuthorizeLabel returns an error if the token may not write a label or a gate decision for source. Unlike the writes of
// AuthorizeWrite, these do not change the source's versions.
func (t *Token) AuthorizeLabel(source string) error {
	matchesSource := func(pattern string) bool {
		prefix, isPrefix := strings.CutSuffix(pattern, "*")
		return pattern == source || (isPrefix && strings.HasPrefix(source, prefix) && source != scorecard.LiveSource)
	}
	switch {
	case t.Role == Admin, t.Role == Router && len(t.Sources) == 0, slices.ContainsFunc(t.Sources, matchesSource):
		return nil
	case t.Role == Collector:
		return fmt.Errorf("a collector's token may write only %s", scorecard.LiveSource)
	}
	return fmt.Errorf("the token may not write the source %.80q; its allowed sources are %q", source, t.Sources)
}

// IsValidName reports whether text can name a tenant, a token or a caller.
func IsValidName(text string) bool {
	return text != "" && len(text) <= MaxNameBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
