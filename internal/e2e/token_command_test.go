package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/access"
)

func TestTokenCommand_CreatesListsAndRevokesTokens(t *testing.T) {
	dir := t.TempDir()
	tokenFile := filepath.Join(dir, "new", "tokens.json")
	configFile := filepath.Join(dir, "evalloop.yaml")
	runTokenCommand := func(arguments string) (string, error) {
		return runEvalctl(t, append(strings.Fields("token "+arguments), "--config", configFile)...)
	}

	// The command must work although the config refers to a token that has not been created yet.
	const routerYAML = `router: {token: "${UNSET_ROUTER_TOKEN}"}`
	writeFile(configFile, routerYAML)
	if _, err := runTokenCommand("create ops --role admin"); !strings.Contains(fmt.Sprint(err), "tokens: tokens.json") {
		t.Errorf("config without the key tokens: error = %v, expected a hint to set it", err)
	}

	writeFile(configFile, fmt.Sprintf("tokens: \"${UNSET:-%s}\"\n%s", tokenFile, routerYAML))
	secret := must(runTokenCommand("create shop --role application --tenant acme --profiles fast,strong --caller web --daily-usd 0"))
	must(runTokenCommand("create shop --role evaluator --sources a,b-*"))
	token := must(access.OpenKeyring(tokenFile, nil)).FindToken(secret)
	if token.Tenant != "acme" || *token.Spend.DailyUSD != 0 || token.Spend.MonthlyUSD != nil {
		t.Errorf("token = %+v, expected tenant acme, a daily limit of 0 and no monthly limit", token)
	}

	for arguments, expectedError := range map[string]string{
		"create x":                                "role: must be application, router",
		"create x --role evaluator":               "sources: must list",
		"create x --role analyst --daily-usd 1":   "must be application",
		"create x --role application --caller=":   "--caller is empty",
		"create x --role admin --tenant=":         "tenant: must be",
		"create shop --role admin":                `has a token named "shop"`,
		"revoke shop --tenant nobody":             "has no token with that name",
		"revok shop":                              "unknown command",
		"create x --role application --profiles=": "profiles: must not be empty",
	} {
		if _, err := runTokenCommand(arguments); !strings.Contains(fmt.Sprint(err), expectedError) {
			t.Errorf("token %s: error = %v, expected it to contain %q", arguments, err, expectedError)
		}
	}

	must(runTokenCommand("revoke shop"))
	const expectedRow = `shop,acme,application,"caller web; profiles fast, strong; $0 a day"`
	if list := must(runTokenCommand("list --format csv")); !strings.Contains(list, expectedRow) || strings.Contains(list, "evaluator") {
		t.Errorf("token list = %s, expected the row %s and no evaluator token", list, expectedRow)
	}
}
