package e2e

import (
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/access"
)

// Space-separated sets of principals. A role name is a token of the tenant "default", and the prefix "other-" selects
// the tenant "other". "anonymous" sends no token, and "unknown" sends one that is not in the token file.
const (
	allTokens = "application router collector evaluator analyst admin " +
		"other-application other-router other-evaluator other-analyst other-admin"
	allPrincipals   = "anonymous unknown " + allTokens
	modelCallers    = "application admin other-application"
	liveReaders     = "analyst admin"
	registryReaders = "router collector evaluator analyst admin other-router other-evaluator other-analyst other-admin"
	answerReaders   = "evaluator analyst admin other-evaluator other-analyst other-admin"
	registryWriters = "evaluator admin other-evaluator other-admin"
)

// allowedByRoute is the expected access matrix. It is not derived from the services' rules, so that it tests them.
var allowedByRoute = map[string]string{
	"* GET /healthz":      allPrincipals,
	"* GET /readyz":       allPrincipals,
	"* GET /openapi.json": allPrincipals,
	"* GET /metrics":      liveReaders,

	"router POST /v1/chat/completions": modelCallers,
	"router POST /v1/embeddings":       modelCallers,
	"router GET /v1/models":            modelCallers,
	"router GET /v1/models/{model}":    modelCallers,
	"router GET /candidates":           liveReaders,
	"router GET /order":                liveReaders,
	"router GET /health":               liveReaders,
	"router POST /models/check":        "admin",
	"router POST /spend/caller":        "admin",

	"collector POST /attempts":      "router admin",
	"collector GET /scorecard":      liveReaders,
	"collector POST /query":         liveReaders,
	"collector GET /chart":          liveReaders,
	"collector GET /export":         liveReaders,
	"collector GET /backup":         "admin",
	"collector GET /backup/ledgers": "admin",
	"collector GET /export/days":    liveReaders,

	"registry GET /session":                         allTokens,
	"registry POST /session":                        allTokens,
	"registry DELETE /session":                      allPrincipals,
	"registry POST /scorecards":                     registryWriters + " collector",
	"registry GET /scorecards":                      registryReaders,
	"registry GET /scorecards/diff":                 registryReaders,
	"registry POST /scorecards/gate":                registryWriters,
	"registry GET /scorecards/{ref}":                registryReaders,
	"registry GET /scorecards/{ref}/record":         registryReaders,
	"registry GET /scorecards/{ref}/history":        registryReaders,
	"registry GET /decisions/{id}":                  registryReaders,
	"registry GET /labels":                          registryReaders,
	"registry GET /labels/{source}":                 registryReaders,
	"registry PUT /labels/{source}/{label}":         registryWriters,
	"registry GET /labels/{source}/{label}":         registryReaders,
	"registry GET /labels/{source}/{label}/history": registryReaders,
	"registry POST /candidates":                     registryWriters + " router other-router",
	"registry GET /candidates":                      registryReaders,
	"registry GET /candidates/diff":                 registryReaders,
	"registry GET /candidates/{ref}":                registryReaders,
	"registry GET /candidates/{ref}/record":         registryReaders,
	"registry GET /candidates/{ref}/missing":        registryReaders,
	"registry GET /feed":                            registryReaders,
	"registry GET /backup":                          "admin",
	"registry POST /order":                          registryReaders,

	"registry POST /scorecards/ingest":                registryWriters,
	"registry POST /scorecards/ingest/pull":           registryWriters,
	"registry GET /runs":                              registryReaders,
	"registry GET /scorecards/{ref}/trials":           answerReaders,
	"registry DELETE /scorecards/{ref}/trials":        registryWriters,
	"registry POST /scorecards/{ref}/cancel":          registryWriters,
	"registry POST /scorecards/{ref}/resume":          registryWriters,
	"registry POST /scorecards/{ref}/rescore":         registryWriters,
	"registry POST /scorecards/{ref}/verify-manifest": answerReaders,
	"registry GET /datasets":                          answerReaders,
	"registry PUT /datasets/{id}/{version}":           registryWriters,
	"registry GET /datasets/{id}/{version}":           answerReaders,
	"registry GET /harnesses":                         answerReaders,
	"registry PUT /harnesses/{id}/{version}":          registryWriters,
	"registry GET /harnesses/{id}/{version}":          answerReaders,
	"registry GET /judges":                            answerReaders,
	"registry PUT /judges/{id}/{version}":             registryWriters,
	"registry GET /judges/{id}/{version}":             answerReaders,
	"registry GET /schedules":                         answerReaders,
	"registry PUT /schedules/{id}":                    registryWriters,
	"registry GET /schedules/{id}":                    answerReaders,
	"registry DELETE /schedules/{id}":                 registryWriters,
	"registry GET /claims":                            registryReaders,
	"registry PUT /claims/{id}":                       registryWriters,
	"registry GET /claims/{id}":                       registryReaders,
	"registry DELETE /claims/{id}":                    registryWriters,
	"registry GET /releases":                          registryReaders,
	"registry PUT /releases/{id}":                     registryWriters,
	"registry GET /releases/{id}":                     registryReaders,
	"registry GET /views":                             registryReaders,
	"registry PUT /views/{id}":                        registryWriters,
	"registry GET /views/{id}":                        registryReaders,
	"registry DELETE /views/{id}":                     registryWriters,
	"registry POST /schedules/{id}/fire":              registryWriters,
	"registry POST /releases/{id}/override":           registryWriters,
}

// allowedByConsolePage covers the console's pages, which are not in an OpenAPI document.
var allowedByConsolePage = map[string]string{
	"routers": liveReaders, "sql": liveReaders, "sql.csv": liveReaders,
	"case": answerReaders, "run": answerReaders, "schedules": answerReaders,
	"scorecards": registryReaders, "leaderboard": registryReaders, "history": registryReaders, "cases": registryReaders,
	"decisions": registryReaders, "diff": registryReaders, "decision": registryReaders, "labels": registryReaders,
	"claims": registryReaders, "releases": registryReaders, "views": registryReaders, "view": registryReaders,
	"runs": registryReaders, "unmeasured": registryReaders,
}

var pathParameterPattern = regexp.MustCompile(`\{\w+}`)

// The routes come from /openapi.json, which each service generates from the routes that it serves.
func TestAccessControl_EveryRouteAdmitsExactlyItsRoles(t *testing.T) {
	f := startServicesWithTokens(t, startSimulator(t), twoFreeModelsYAML, listMatrixTokens()...)
	f.secrets["unknown"] = access.GenerateSecret(new(access.Token))

	servedRoutes := map[string]bool{}
	for service, baseURL := range map[string]string{"router": f.RouterURL, "collector": f.CollectorURL, "registry": f.RegistryURL} {
		for path, operations := range gjson.Get(sendGet(baseURL+"/openapi.json").body, "paths").Map() {
			for method := range operations.Map() {
				method = strings.ToUpper(method)
				route := service + " " + method + " " + path
				if commonRoute := "* " + method + " " + path; allowedByRoute[commonRoute] != "" {
					route = commonRoute
				}
				servedRoutes[route] = true
				if allowedByRoute[route] == "" {
					t.Errorf("route %q is missing from allowedByRoute", route)
					continue
				}
				f.assertRouteAccess(method, baseURL+pathParameterPattern.ReplaceAllString(path, "x"), allowedByRoute[route])
			}
		}
	}
	for route := range allowedByRoute {
		if !servedRoutes[route] {
			t.Errorf("route %q is in allowedByRoute, but not in any OpenAPI document", route)
		}
	}

	for page, allowed := range allowedByConsolePage {
		f.assertRouteAccess(http.MethodGet, f.RegistryURL+"/console/"+page, allowed)
	}
	// Every page has a template with the same name.
	for _, template := range must(os.ReadDir("../console/templates/pages")) {
		page := strings.TrimSuffix(template.Name(), ".html")
		pageURL := f.RegistryURL + "/console/" + page
		if allowedByConsolePage[page] == "" && f.sendAs("admin", "GET", pageURL, "").StatusCode != http.StatusNotFound {
			t.Errorf("console page %q is missing from allowedByConsolePage", page)
		}
	}
}

// listMatrixTokens returns allTokens except "admin", which createTokens always adds.
func listMatrixTokens() []access.Token {
	var tokens []access.Token
	for name := range strings.FieldsSeq(allTokens) {
		if name == "admin" {
			continue
		}
		role, isOtherTenant := strings.CutPrefix(name, "other-")
		token := access.Token{Name: name, Role: access.Role(role)}
		if isOtherTenant {
			token.Tenant = "other"
		}
		if token.Role == access.Evaluator {
			token.Sources = []string{"*"}
		}
		tokens = append(tokens, token)
	}
	return tokens
}

// assertRouteAccess sends a request as every principal, and asserts that only those in allowed are admitted.
func (f *authFixture) assertRouteAccess(method, url, allowed string) {
	for principal := range strings.FieldsSeq(allPrincipals) {
		switch {
		case slices.Contains(strings.Fields(allowed), principal):
			// The request has no body or parameters, so the handler may reject it with another 4xx status.
			result := f.sendAs(principal, method, url, "")
			if slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusInternalServerError}, result.StatusCode) {
				f.t.Errorf("%s %s as %s: status = %d, expected admission: %s", method, url, principal, result.StatusCode, result.body)
			}
			if allowed != allPrincipals {
				wrongTenant := "other"
				if strings.HasPrefix(principal, "other-") {
					wrongTenant = "default"
				}
				f.assertStatus(http.StatusForbidden, principal, method, url, "", "X-Tenant", wrongTenant)
			}
		case principal == "anonymous" || principal == "unknown":
			f.assertStatus(http.StatusUnauthorized, principal, method, url, "")
		default:
			f.assertStatus(http.StatusForbidden, principal, method, url, "")
		}
	}
}
