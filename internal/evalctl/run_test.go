package evalctl_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/gateway"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
)

// startRouter starts a router with one simulated model, openrouter/acme/large, and returns the router's URL.
func startRouter(t *testing.T, behaviour simulator.Behaviour) (string, *simulator.Server) {
	sim, err := simulator.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sim.Close)
	sim.SetModel("acme/large", behaviour)

	cfg, err := config.Parse(fmt.Appendf(nil, `
dataDir: %q
registry: {url: %q}
router:
  listen: %q
  standalone: true
  providers:
    openrouter: {type: openai-compatible, baseUrl: %q, prices: {acme/large: {promptUsdPerMTok: 1, completionUsdPerMTok: 1}}}
  fallbacks: [{provider: openrouter, models: [acme/large]}]
`, t.TempDir(), "http://"+portZeroAddress, portZeroAddress, sim.URL), func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}

	router, err := gateway.Start(cfg, testkit.NewLogger(t), time.Now)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { router.Close() })
	return router.URL, sim
}

// Each script starts with a copy of examples/run. The server at $ECHO responds with the Authorization header.
func TestRun_MatchesScriptedOutputAndExitCodes(t *testing.T) {
	if testing.Short() {
		t.Skip("starts over 40 evalctl processes")
	}
	routerURL, _ := startRouter(t, simulator.Behaviour{Text: "Paris.", CostUSD: 0.001})
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization"))
	}))
	t.Cleanup(echo.Close)

	runScripts(t, "testdata/runs", "../../examples/run", func(env *testscript.Env) {
		env.Setenv("ECHO", echo.URL)
		env.Setenv("EVALLOOP_ROUTER", routerURL)
	})
}

// startBlockingProxy starts a proxy that forwards the first allowedCount paid requests to routerURL, and blocks later
// ones until the test ends. It returns its URL and the count of paid requests that it has received.
func startBlockingProxy(t *testing.T, routerURL string, allowedCount int64) (string, *atomic.Int64) {
	var paidCount atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(routerURL, "http://")})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		// A request with a maxUsd of 0 cannot reach the paid model.
		if gjson.GetBytes(body, "evalloop.maxUsd").Num > 0 && paidCount.Add(1) > allowedCount {
			<-t.Context().Done()
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, &paidCount
}

func writeRunFile(t *testing.T, caseCount, concurrency int) string {
	t.Helper()
	text := fmt.Sprintf("concurrency: %d\nharness: {type: model, model: openrouter/acme/large}\ndataset:\n  cases:\n", concurrency)
	for i := range caseCount {
		text += fmt.Sprintf("    - {id: %d, input: %[1]d, expected: yes}\n", i)
	}
	path := filepath.Join(t.TempDir(), "run.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRun_ResumesAfterSIGKILLWithoutRepeatingCalls(t *testing.T) {
	const (
		caseCount    = 120
		concurrency  = 4
		allowedCount = 50
	)
	routerURL, sim := startRouter(t, simulator.Behaviour{Text: "yes", CostUSD: 0.001})
	proxyURL, paidCount := startBlockingProxy(t, routerURL, allowedCount)
	path := writeRunFile(t, caseCount, concurrency)
	newRunCommand := func(routerURL string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "evalctl", "run", path, "--router", routerURL)
	}

	first := newRunCommand(proxyURL)
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	testkit.WaitUntil(t, "every worker has a blocked request", func() bool { return paidCount.Load() == allowedCount+concurrency })
	output, err := newRunCommand(routerURL).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "another evalctl run is using") {
		t.Errorf("concurrent run: error %v, output %s; expected a lock error", err, output)
	}
	if err := first.Process.Kill(); err != nil || first.Wait() == nil {
		t.Fatalf("the first run exited before it was killed; Kill() = %v", err)
	}

	var stderr strings.Builder
	second := newRunCommand(routerURL)
	second.Stderr = &stderr
	card, err := second.Output()
	for _, expected := range []string{
		"Resuming: 50 of 120 trials",
		"120 passed, 0 failed, 0 unmeasured; $0.1200 spent, plus $0.0080 reserved for interrupted calls",
	} {
		if err != nil || !strings.Contains(stderr.String(), expected) {
			t.Errorf("resumed run: error %v, stderr %q; expected it to contain %q", err, &stderr, expected)
		}
	}
	if trialCount := gjson.GetBytes(card, "cases.#").Int(); trialCount != caseCount || sim.CallCount("acme/large") != caseCount {
		t.Errorf("%d provider calls and %d trials, expected %d of each", sim.CallCount("acme/large"), trialCount, caseCount)
	}
}
