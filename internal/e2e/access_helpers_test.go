package e2e

import (
	"cmp"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/loop"
	"github.com/evalloop/evalloop/internal/simulator"
)

// authFixture is all services in one process, with access control enabled.
type authFixture struct {
	*loop.Loop
	t         *testing.T
	tokenFile string
	// secrets maps a token's name to its secret.
	secrets map[string]string
}

func startServicesWithTokens(t *testing.T, sim *simulator.Server, routerYAML string, tokens ...access.Token) *authFixture {
	return startConfigWithTokens(t, newSingleProcessConfig(t, sim, routerYAML), tokens...)
}

func startConfigWithTokens(t *testing.T, cfg config.Config, tokens ...access.Token) *authFixture {
	f := newAuthFixture(t, tokens...)
	f.startServices(cfg)
	return f
}

// newAuthFixture creates the token file, but starts no service.
func newAuthFixture(t *testing.T, tokens ...access.Token) *authFixture {
	tokenFile := filepath.Join(t.TempDir(), "tokens.json")
	return &authFixture{t: t, tokenFile: tokenFile, secrets: createTokens(t, tokenFile, tokens...)}
}

func (f *authFixture) startServices(cfg config.Config) {
	cfg.TokenFile = f.tokenFile
	f.Loop = startServices(f.t, cfg)
}

// createTokens adds tokens and a token named "admin" to tokenFile, and returns their secrets by name.
func createTokens(t *testing.T, tokenFile string, tokens ...access.Token) map[string]string {
	secrets := map[string]string{}
	for _, token := range append(tokens, access.Token{Name: "admin", Role: access.Admin}) {
		token.Tenant = cmp.Or(token.Tenant, access.DefaultTenant)
		secrets[token.Name] = must(access.CreateToken(t.Context(), tokenFile, token))
	}
	return secrets
}

// sendAs sends a request with the named token, or without a token if tokenName is unknown.
func (f *authFixture) sendAs(tokenName, method, url, body string, headers ...string) httpResult {
	return sendRequest(http.DefaultClient, f.secrets[tokenName], method, url, body, headers...)
}

// assertStatus sends a request as sendAs does, and asserts the response's status.
func (f *authFixture) assertStatus(expectedStatus int, tokenName, method, url, body string, headers ...string) httpResult {
	f.t.Helper()
	result := f.sendAs(tokenName, method, url, body, headers...)
	if result.StatusCode != expectedStatus {
		f.t.Errorf("%s %s %.80s with token %q and headers %q: status = %d, expected %d: %s",
			method, url, body, tokenName, headers, result.StatusCode, expectedStatus, result.body)
	}
	return result
}

// assertChatStatus sends the router the request that buildChatJSON returns, and asserts the response's status.
func (f *authFixture) assertChatStatus(expectedStatus int, tokenName, model, extraMembers string) httpResult {
	f.t.Helper()
	return f.assertStatus(expectedStatus, tokenName, "POST", f.RouterURL+chatPath, buildChatJSON(model, extraMembers))
}

func (f *authFixture) newRegistryClient(tokenName string) *client.Registry {
	return client.NewRegistry(f.RegistryURL, client.WithToken(f.secrets[tokenName]))
}

// hasLiveScorecard reports whether the router's /health lists a version of the live scorecard.
func hasLiveScorecard(httpClient *http.Client, secret, routerURL string) bool {
	return strings.Contains(sendRequest(httpClient, secret, "GET", routerURL+"/health", "").body, `"lodestone-live@`)
}
