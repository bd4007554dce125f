package console_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/scorecard"
)

func TestRoutersPage_CallsOnlyConfiguredRoutersAndSendsTokenOnlyAfterChallenge(t *testing.T) {
	var requestCount, tokenCount atomic.Int32
	otherProgram := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		requestCount.Add(1)
		tokenCount.Add(int32(len(request.Header["Authorization"])))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer otherProgram.Close()
	secrets, withTokens := createTokens(t, "default admin")

	f := startRegistry(t, withTokens).withToken(secrets["default admin"])
	f.getPage(buildPath("routers", "router", otherProgram.Listener.Addr().String())).assertResponse(http.StatusBadRequest)
	if requestCount.Load() != 0 {
		t.Fatal("the console sent a request to the address in the parameter router")
	}

	f = startRegistry(t, withTokens, func(cfg *config.Config) { cfg.Router.URL = otherProgram.URL }).withToken(f.token)
	f.getPage(buildPath("routers")).assertResponse(http.StatusBadGateway)
	if requestCount.Load() != 1 || tokenCount.Load() != 0 {
		t.Errorf("the server at router.url received %d requests and %d tokens, expected 1 and 0", requestCount.Load(), tokenCount.Load())
	}
}

func TestRoutersPage_RejectedTokenIsForbiddenNotUnavailable(t *testing.T) {
	_, withRouterTokens := createTokens(t, "default admin")
	secrets, withRegistryTokens := createTokens(t, "default admin")
	routerURL := startAllServices(t, withRouterTokens).services.RouterURL
	f := startRegistry(t, withRegistryTokens, func(cfg *config.Config) { cfg.Router.URL = routerURL })

	response := f.withToken(secrets["default admin"]).getPage(buildPath("routers"))
	response.assertResponse(http.StatusForbidden, "the same token file").assertOmits("is unavailable")
}

func TestPageCache_IsolatesTenants(t *testing.T) {
	secrets, withTokens := createTokens(t, "red admin", "blue admin")
	f := startRegistry(t, withTokens)
	red := f.withToken(secrets["red admin"])
	blue := f.withToken(secrets["blue admin"])
	baseline := red.pushCases("suite", newTrial("m", "red-secret", scorecard.Pass))
	candidate := red.pushCases("suite", newTrial("m", "red-secret", scorecard.Fail))
	blue.pushCases("suite", newTrial("m", "own", scorecard.Pass))
	blue.pushCases("suite", newTrial("m", "own", scorecard.Fail))

	for path, expectedStatus := range map[string]int{
		buildPath("cases", "ref", "suite"):                                        http.StatusOK,
		buildPath("diff", "baseline", "suite@1", "candidate", "suite@2"):          http.StatusOK,
		buildPath("cases", "ref", candidate.ID()):                                 http.StatusNotFound,
		buildPath("diff", "baseline", baseline.ID(), "candidate", candidate.ID()): http.StatusNotFound,
		buildPath("cases", "ref", "suite", "tenant", "red"):                       http.StatusForbidden,
	} {
		red.getPage(path).assertOK("red-secret")
		blue.getPage(path).assertResponse(expectedStatus).assertOmits("red-secret")
	}
}

func TestPages_EnforceTokenRoleAndTenant(t *testing.T) {
	secrets, withTokens := createTokens(t, "default admin", "default application", "other analyst")
	anonymous := startAllServices(t, withTokens)
	admin := anonymous.withToken(secrets["default admin"])
	application := anonymous.withToken(secrets["default application"])
	otherTenant := anonymous.withToken(secrets["other analyst"])
	baseline := admin.pushCases("suite", newTrial("m", "secret-case", scorecard.Pass))
	candidate := admin.pushCases("suite", newTrial("m", "secret-case", scorecard.Fail))

	for _, path := range []string{
		buildPath("cases", "ref", candidate.ID()),
		buildPath("diff", "baseline", baseline.ID(), "candidate", candidate.ID()),
	} {
		// The admin's request populates the page cache.
		admin.getPage(path).assertOK("secret-case")
		otherTenant.getPage(path).assertResponse(http.StatusNotFound).assertOmits("secret-case")
		otherTenant.getPage(path + "&tenant=default").assertResponse(http.StatusForbidden).assertOmits("secret-case")
		application.getPage(path).assertResponse(http.StatusForbidden).assertOmits("secret-case")
		anonymous.getPage(path).assertResponse(http.StatusUnauthorized, "Sign in").assertOmits("secret-case")
	}
	for _, path := range []string{buildPath("routers"), buildPath("sql", "q", "select 1"), buildPath("sql.csv", "q", "select 1")} {
		admin.getPage(path).assertOK()
		otherTenant.getPage(path).assertResponse(http.StatusForbidden)
		anonymous.getPage(path).assertResponse(http.StatusUnauthorized)
	}

	otherTenant.getPage("/").assertOK("No scorecards yet").assertOmits("Routers")
	anonymous.getPage("/console/static/console.css").assertOK()
	anonymous.getPage("/scorecards").assertResponse(http.StatusUnauthorized, `{"error":`)
}
