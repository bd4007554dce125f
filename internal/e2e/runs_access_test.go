package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
)

// executeRun submits a run with the named token, and waits until it is finished.
func (f *authFixture) executeRun(tokenName, request string) client.Record {
	f.t.Helper()
	response := f.assertStatus(202, tokenName, "POST", f.RegistryURL+"/scorecards", request).body
	return waitForRun(f.t, f.newRegistryClient(tokenName), gjson.Get(response, "scorecardId").Str)
}

func TestRuns_UseTenantTokenAndHideTextFromRouterRole(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	sim.SetModel("first", simulator.Behaviour{Text: "Paris"})
	sim.SetModel("second", simulator.Behaviour{Text: "PRIVATE, and no grade"})
	f := newAuthFixture(t,
		access.Token{Name: "router", Role: access.Router},
		access.Token{Name: "acme", Role: access.Admin, Tenant: "acme"},
		access.Token{Name: "other", Role: access.Admin, Tenant: "other"},
		access.Token{Name: "acme-runs", Role: access.Application, Tenant: "acme", Profiles: []string{"sim/second"}})
	cfg := newSingleProcessConfig(t, sim, twoFreeModelsYAML)
	cfg.Registry.TenantTokens = map[string]string{"acme": f.secrets["acme-runs"]}
	f.startServices(cfg)

	const rubricFormat = `"judges": [{"type": "rubric", "model": %q, "rubric": "?"}]`
	scheduleWithUnknownJudge := fmt.Sprintf(
		`{"cron": "@daily", "measure": {"source": "s", "harness": {"type": "model"}, "dataset": %s, `+rubricFormat+`}}`,
		buildDatasetJSON(1), "sim/unknown")
	for _, test := range []struct {
		tokenName, method, path, body string
		expectedStatus                int
		expectedText                  string
	}{
		{"other", "POST", "/scorecards", buildRunJSON("sim/first", 1, ""), 403, "registry.tenantTokens"},
		{"acme", "POST", "/scorecards", buildRunJSON("sim/first", 1, ""), 400, "does not allow"},
		{"admin", "POST", "/scorecards", buildRunJSON("sim/unknown", 1, ""), 400, "harness.model"},
		{"admin", "PUT", "/schedules/s", scheduleWithUnknownJudge, 400, "measure.judges[0].model"},
	} {
		result := f.assertStatus(test.expectedStatus, test.tokenName, test.method, f.RegistryURL+test.path, test.body)
		if !strings.Contains(result.body, test.expectedText) {
			t.Errorf("%s %s as %s: body = %s, expected it to contain %q",
				test.method, test.path, test.tokenName, result.body, test.expectedText)
		}
	}
	record := f.executeRun("acme", buildRunJSON("sim/second", 1, ""))
	if record.Status != client.StatusSucceeded || sim.CallCount("first") != 0 {
		t.Errorf("run = %+v with %d calls to model first, expected success and 0 calls", record, sim.CallCount("first"))
	}

	// One run has private text in a pinned prompt, and the other in an error that quotes the judge's response.
	pinnedID := f.executeRun("admin", buildRunJSON("sim/first", 1, `"pins": {"prompt": "PRIVATE {{input}}", "temperature": 0.25},`)).ID()
	judgeErrorID := f.executeRun("admin", buildRunJSON("sim/first", 1, fmt.Sprintf(rubricFormat+",", "sim/second"))).ID()
	for path, isVisibleToAdmin := range map[string]bool{
		"/runs":                               true,
		"/scorecards/" + pinnedID + "/record": true,
		"/scorecards/" + judgeErrorID + "/record": true,
		"/scorecards/" + pinnedID:                 false,
	} {
		for tokenName, expected := range map[string]bool{"admin": isVisibleToAdmin, "router": false} {
			body := f.assertStatus(200, tokenName, "GET", f.RegistryURL+path, "").body
			if actual := strings.Contains(body, "PRIVATE"); actual != expected {
				t.Errorf("GET %s as %s: contains private text = %v, expected %v: %s", path, tokenName, actual, expected, body)
			}
		}
	}
}

func TestRuns_EvaluatorWritesOnlyItsSources(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	sim.SetModel("first", simulator.Behaviour{Text: "Paris"})
	cfg := newSingleProcessConfig(t, sim, twoFreeModelsYAML)
	var target config.Endpoint
	target.URL = testkit.StartDroppingServer(t, "http")
	cfg.Registry.Targets = map[string]config.Endpoint{"agent": target}
	f := startConfigWithTokens(t, cfg,
		access.Token{Name: "mine", Role: access.Evaluator, Sources: []string{"mine"}},
		access.Token{Name: "collector", Role: access.Collector},
		access.Token{Name: "other-tenant", Role: access.Admin, Tenant: "other"})
	buildRun := func(source string) string { return buildRunJSON("sim/first", 1, fmt.Sprintf(`"source": %q,`, source)) }
	buildSchedule := func(source string) string { return `{"cron": "@yearly", "run": ` + buildRun(source) + `}` }

	for tokenName, source := range map[string]string{"mine": "mine", "admin": "theirs"} {
		if record := f.executeRun(tokenName, buildRun(source)); record.Version != 1 {
			t.Fatalf("run = %+v, expected version 1 of source %s", record, source)
		}
		f.assertStatus(201, tokenName, "PUT", f.RegistryURL+"/schedules/"+source, buildSchedule(source))
		f.assertStatus(201, tokenName, "PUT", f.RegistryURL+"/claims/"+source, `{"scorecard": "`+source+`", "cases": ["c0"]}`)
		f.assertStatus(201, tokenName, "PUT", f.RegistryURL+"/releases/"+source,
			`{"gates": [{"baseline": "`+source+`", "candidate": "`+source+`", "policy": {"floors": {"pass_rate": 2}}}]}`)
	}
	const judge = `{"type": "exact"}`
	f.assertStatus(201, "admin", "PUT", f.RegistryURL+"/judges/theirs/1", judge)
	f.assertStatus(201, "mine", "PUT", f.RegistryURL+"/judges/mine/1", judge)
	f.assertStatus(201, "admin", "PUT", f.RegistryURL+"/judges/mine/2", judge)
	f.assertStatus(201, "mine", "PUT", f.RegistryURL+"/judges/mine/3", judge)

	for _, request := range []struct{ method, path, body string }{
		{"POST", "/scorecards", buildRun("theirs")},
		{"PUT", "/judges/theirs/2", judge},
		{"POST", "/scorecards/ingest/pull", `{"source": "any", "publishAs": "theirs", "dataset": {"id": "d"}}`},
		{"POST", "/scorecards/theirs/rescore", ""},
		{"POST", "/scorecards/theirs/cancel", ""},
		{"POST", "/scorecards/theirs/resume", ""},
		{"PUT", "/schedules/new", buildSchedule("theirs")},
		{"PUT", "/schedules/theirs", buildSchedule("mine")},
		{"POST", "/schedules/theirs/fire", ""},
		{"DELETE", "/schedules/theirs", ""},
		{"PUT", "/claims/theirs", `{"scorecard": "mine", "cases": ["c0"]}`},
		{"DELETE", "/claims/theirs", ""},
		{"PUT", "/releases/theirs", `{"gates": [{"baseline": "mine", "candidate": "mine"}]}`},
		{"POST", "/releases/theirs/override", `{"reason": "late"}`},
	} {
		f.assertStatus(403, "mine", request.method, f.RegistryURL+request.path, request.body)
	}

	targetRun := `{"dataset": ` + buildDatasetJSON(1) + `, "harness": {"type": "http", "target": "agent"}}`
	f.assertStatus(403, "collector", "POST", f.RegistryURL+"/scorecards", targetRun)
	f.assertStatus(400, "other-tenant", "POST", f.RegistryURL+"/scorecards", targetRun)
	f.assertStatus(202, "mine", "POST", f.RegistryURL+"/scorecards", targetRun)
}

func TestRuns_CallRouterWithPrivateCA(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	tokenFile := filepath.Join(t.TempDir(), "tokens.json")
	secret := createTokens(t, tokenFile)["admin"]
	ca := testkit.NewCertificateAuthority(t)
	cert, key := ca.IssueCertificate("127.0.0.1")
	cfg := parseConfig(fmt.Sprintf(`
dataDir: %q
tokens: %q
tls: {cert: %q, key: %q, ca: %q}
nats: {listen: %[6]q}
registry: {listen: %[6]q}
collector: {listen: %[6]q}
%s`, t.TempDir(), tokenFile, cert, key, ca.File, ephemeralAddress, buildRouterSection(ephemeralAddress, sim, twoFreeModelsYAML)))
	services := startServices(t, cfg)
	request := buildRunJSON("sim/first", 1, "")

	httpClient := cfg.Certificates.NewHTTPClient(services.RegistryURL)
	registry := client.NewRegistry(services.RegistryURL, client.WithToken(secret), client.WithHTTPClient(httpClient))
	runID := must(registry.SubmitRun(t.Context(), []byte(request), client.PushOptions{})).ScorecardID
	if record := waitForRun(t, registry, runID); record.Status != client.StatusSucceeded {
		t.Errorf("run = %+v, expected the status %s", record, client.StatusSucceeded)
	}

	runFile := filepath.Join(t.TempDir(), "run.yaml")
	writeFile(runFile, request)
	args := []string{"run", runFile, "--router", services.RouterURL, "--token", secret}
	if _, err := runEvalctl(t, args...); !strings.Contains(fmt.Sprint(err), "--ca") {
		t.Errorf("evalctl run without --ca: error = %v, expected it to name the flag", err)
	}
	if output, err := runEvalctl(t, append(args, "--ca", ca.File)...); err != nil || !strings.Contains(output, "pass_rate") {
		t.Errorf("evalctl run: output = %q, error = %v; expected a pass_rate", output, err)
	}
}
