package console_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/loop"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

const ephemeralAddress = "127.0.0.1:0"

// injectionPayload is significant in HTML, in a template and in a spreadsheet formula.
const injectionPayload = `=1+1"><img/src=x/onerror='alert(1)'>&amp;{{.}}`

// fixture is a running console, and the token that requests to it use.
type fixture struct {
	t          testing.TB
	url, token string
	// services is nil if only the registry is running.
	services *loop.Loop
}

type configOption func(*config.Config)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func skipIfShort(t testing.TB, reason string) {
	if testing.Short() {
		t.Skip("skipped with -short: " + reason)
	}
}

func newConfig(t testing.TB, options ...configOption) config.Config {
	cfg := config.Default()
	cfg.DataDir = t.TempDir()
	cfg.NATS.Listen = ephemeralAddress
	cfg.Registry.Listen = ephemeralAddress
	cfg.Collector.Listen = ephemeralAddress
	cfg.Router.Listen = ephemeralAddress
	cfg.Router.Providers = map[string]routing.ProviderConfig{
		"sim": {Type: "openai-compatible", BaseURL: testkit.StartDroppingServer(t, "http")},
	}
	cfg.Router.Fallbacks = []routing.Fallback{{Provider: "sim", Models: []string{"lab/only"}, Free: true}}
	for _, apply := range options {
		apply(&cfg)
	}
	return cfg
}

func startAllServices(t testing.TB, options ...configOption) fixture {
	skipIfShort(t, "the test starts NATS, DuckDB and a router")
	services := must(loop.Start(newConfig(t, options...), testkit.NewLogger(t), time.Now))
	t.Cleanup(func() { services.Close() })
	return fixture{t: t, url: services.RegistryURL, services: services}
}

// startRegistry starts only the registry. The other services are unavailable unless an option sets their URLs.
func startRegistry(t testing.TB, options ...configOption) fixture {
	withoutBackends := func(cfg *config.Config) {
		cfg.NATS.URL = testkit.StartDroppingServer(t, "nats")
		cfg.Collector.URL = testkit.StartDroppingServer(t, "http")
		cfg.Router.URL = testkit.StartDroppingServer(t, "http")
	}
	cfg := newConfig(t, slices.Insert(options, 0, withoutBackends)...)
	service := must(registry.Start(cfg, testkit.NewLogger(t), time.Now))
	t.Cleanup(func() { service.Close() })
	return fixture{t: t, url: service.URL}
}

func startSimulator(t testing.TB) *simulator.Server {
	sim := must(simulator.Start())
	t.Cleanup(sim.Close)
	return sim
}

// createTokens creates a token for each "TENANT ROLE" in principals. It returns their secrets by principal, and the
// option that enables access control with them.
func createTokens(t testing.TB, principals ...string) (map[string]string, configOption) {
	path := filepath.Join(t.TempDir(), "tokens.json")
	secrets := map[string]string{}
	for _, principal := range principals {
		tenant, role, _ := strings.Cut(principal, " ")
		token := access.Token{Name: "the-" + role, Tenant: tenant, Role: access.Role(role)}
		secrets[principal] = must(access.CreateToken(t.Context(), path, token))
	}
	return secrets, func(cfg *config.Config) { cfg.TokenFile = path }
}

func (f fixture) withToken(token string) fixture {
	f.token = token
	return f
}

func (f fixture) newRegistryClient() *client.Registry {
	return client.NewRegistry(f.url, client.WithToken(f.token))
}

func (f fixture) pushScorecard(card *scorecard.Scorecard) client.DocumentInfo {
	return must(f.newRegistryClient().PushScorecard(f.t.Context(), card, client.PushOptions{}))
}

// pushCases pushes a scorecard whose scores are derived from cases.
func (f fixture) pushCases(source string, cases ...scorecard.Case) client.DocumentInfo {
	return f.pushScorecard(&scorecard.Scorecard{
		Source:      source,
		GeneratedAt: schema.NewTimestamp(time.Now()),
		Cases:       cases,
		Scores:      scorecard.DeriveScores(cases, schema.NewDay(time.Now())),
	})
}

// pushSuite pushes a version of the source "suite" in which every tenth case has tenthVerdict, and all others pass.
func (f fixture) pushSuite(caseCount, trialsPerCase int, tenthVerdict scorecard.Verdict) {
	var cases []scorecard.Case
	for caseIndex := range caseCount {
		trial := newTrial("m", fmt.Sprintf("case-%06d", caseIndex), scorecard.Pass)
		if caseIndex%10 == 0 {
			trial.Verdict = tenthVerdict
		}
		for trialIndex := range trialsPerCase {
			trial.Trial = trialIndex + 1
			cases = append(cases, trial)
		}
	}
	f.pushCases("suite", cases...)
}

func newTrial(model, id string, verdict scorecard.Verdict) scorecard.Case {
	return scorecard.Case{Model: model, Task: "code", ID: id, Trial: 1, Verdict: verdict}
}

// postAttempt sends the collector one successful attempt of model, which costs $0.002.
func (f fixture) postAttempt(model string) {
	attempt := stats.Attempt{
		At: time.Now(), Provider: "sim", Model: model, Phase: stats.PhasePaid, Outcome: stats.OK, Status: 200, Ms: 800, CostUSD: 0.002,
	}
	collector := client.NewCollector(f.services.CollectorURL, client.WithToken(f.token))
	must(collector.PostAttempts(f.t.Context(), "", attempt.AppendLine(nil)))
}

// sendChat sends a chat request to the router, and ignores the response.
func (f fixture) sendChat(model, user string) {
	body := fmt.Appendf(nil, `{"model": %q, "user": %q, "messages": [{"role": "user", "content": "Hello"}]}`, model, user)
	must(client.NewRouter(f.services.RouterURL).CreateChatCompletion(f.t.Context(), body))
}

// buildPath returns the path of a console page. params alternates names and values.
func buildPath(page string, params ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(params, 2) {
		query.Set(pair[0], pair[1])
	}
	return "/console/" + page + "?" + query.Encode()
}

type pageResponse struct {
	t          testing.TB
	path, body string
	status     int
	header     http.Header
}

// getPage sends a GET request. headers alternates names and values.
func (f fixture) getPage(path string, headers ...string) pageResponse {
	request := must(http.NewRequestWithContext(f.t.Context(), http.MethodGet, f.url+path, nil))
	if f.token != "" {
		request.Header.Set("Authorization", "Bearer "+f.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}

	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.t.Fatal(err)
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	return pageResponse{t: f.t, path: path, body: string(body), status: response.StatusCode, header: response.Header}
}

// assertResponse asserts the status, and that the body contains each of expectedTexts.
func (r pageResponse) assertResponse(expectedStatus int, expectedTexts ...string) pageResponse {
	r.t.Helper()
	_, content, _ := strings.Cut(r.body, "<main")
	if r.status != expectedStatus {
		r.t.Errorf("GET %s: status = %d, expected %d:\n%.3000s", r.path, r.status, expectedStatus, content)
	}
	for _, text := range expectedTexts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("GET %s: body does not contain %q:\n%.3000s", r.path, text, content)
		}
	}
	return r
}

func (r pageResponse) assertOK(expectedTexts ...string) pageResponse {
	r.t.Helper()
	return r.assertResponse(http.StatusOK, expectedTexts...)
}

func (r pageResponse) assertOmits(texts ...string) pageResponse {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			r.t.Errorf("GET %s: body unexpectedly contains %q", r.path, text)
		}
	}
	return r
}

func (r pageResponse) containsText(text string) bool { return strings.Contains(r.body, text) }

func (r pageResponse) findNextPagePath() string {
	_, rest, _ := strings.Cut(r.body, `rel="next" href="`)
	href, _, _ := strings.Cut(rest, `"`)
	return html.UnescapeString(href)
}

// findExecutable returns the value of the environment variable envName, or else the first of names that is on the PATH.
// If there is none, it skips the test, or fails it if EVALLOOP_REQUIRE_DATA is set.
func findExecutable(t *testing.T, envName string, names ...string) string {
	skipIfShort(t, "the test runs "+names[0])
	if path := os.Getenv(envName); path != "" {
		return path
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}

	if os.Getenv("EVALLOOP_REQUIRE_DATA") != "" {
		t.Fatalf("%s is not on the PATH, and EVALLOOP_REQUIRE_DATA is set", names[0])
	}
	t.Skipf("install %s, or set %s to its path", names[0], envName)
	return ""
}
