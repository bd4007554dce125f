package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

// slowStreamBehaviour streams for about 3 s.
var slowStreamBehaviour = simulator.Behaviour{Text: strings.Repeat("word ", 20), ChunkInterval: 150 * time.Millisecond}

func buildSingleModelYAML(model string) string {
	return fmt.Sprintf("fallbacks: [{provider: sim, models: [%s], free: true}]", model)
}

func openStream(routerURL string) io.ReadCloser {
	return must(http.Post(routerURL+chatPath, "application/json", strings.NewReader(buildChatJSON("fast", `"stream": true,`)))).Body
}

func assertStreamCompletes(t *testing.T, stream io.ReadCloser) {
	t.Helper()
	defer stream.Close()
	if events, err := io.ReadAll(stream); err != nil || !bytes.HasSuffix(events, []byte("data: [DONE]\n\n")) {
		t.Errorf("the stream did not end with [DONE]: error = %v, events = %s", err, events)
	}
}

func TestReload_DropsNoCallOrStream(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	sim.SetModel("slow", slowStreamBehaviour)
	router := startStandaloneRouter(t, sim, "", buildSingleModelYAML("slow"))
	switchModel := func(model string) {
		sim.SetModel(model, simulator.Behaviour{})
		router.writeConfig("", buildSingleModelYAML(model))
		router.reloadConfig()
	}
	stream := openStream(router.url)
	switchModel("quick")

	var callers sync.WaitGroup
	var isDone atomic.Bool
	for range 4 {
		callers.Go(func() {
			for !isDone.Load() {
				if result := postJSON(router.url+chatPath, buildChatJSON("fast", "")); result.StatusCode != http.StatusOK {
					t.Errorf("call during reloads: status = %d, expected 200: %s", result.StatusCode, result.body)
				}
			}
		})
	}
	for i := range 10 {
		model := fmt.Sprint("model-", i)
		switchModel(model)
		assertAnsweringModel(t, router.url, "fast", model)
	}
	isDone.Store(true)
	callers.Wait()

	assertStreamCompletes(t, stream)
	router.waitForMetric("evalloop_config_reloads_total 11")
}

func TestReload_KeepsSpendAndReportsRestartKeys(t *testing.T) {
	t.Parallel()
	sim := startPricedSimulator(t)
	router := startStandaloneRouter(t, sim, "", fiveCallBudgetYAML)
	for i := range 4 {
		sendPaidCall(router.url)
		sendPaidCall(router.url)
		router.writeConfig("dataDir: elsewhere", fmt.Sprintf("%s\nname: renamed\nbudget: %ds", fiveCallBudgetYAML, 30+i))
		router.reloadConfig()
	}
	if callCount := sim.CallCount("paid"); callCount != 5 {
		t.Errorf("paid calls = %d, expected 5", callCount)
	}
	if expected := `keys="dataDir, router.name"`; !strings.Contains(router.readLog(), expected) {
		t.Errorf("the log does not contain %s", expected)
	}
	router.waitForMetric("evalloop_config_restart_needed 1")

	router.writeConfig("", strings.Replace(fiveCallBudgetYAML, "0.55", "0.65", 1))
	router.reloadConfig()
	for _, expectedStatus := range []int{http.StatusOK, http.StatusTooManyRequests} {
		if result := sendPaidCall(router.url); result.StatusCode != expectedStatus {
			t.Errorf("after raising the limit by one call: status = %d, expected %d: %s", result.StatusCode, expectedStatus, result.body)
		}
	}
	router.waitForMetric("evalloop_config_restart_needed 0")
}

func TestReload_InvalidConfigKeepsPreviousConfig(t *testing.T) {
	t.Parallel()
	router := startStandaloneRouter(t, startSimulator(t), "", buildSingleModelYAML("old"))
	newYAML := buildSingleModelYAML("new")

	for _, test := range []struct {
		corruptConfig func()
		expectedError string
	}{
		{func() { router.writeConfig("colour: red", newYAML) }, "colour: unknown key"},
		{func() { router.writeConfig("", newYAML+"\nscorecards: [absent.json]") }, "absent.json"},
		{func() { router.writeConfig("tls: {ca: absent.pem}", newYAML) }, "absent.pem"},
		{func() { must(0, os.Remove(router.getConfigPath())) }, "missing or empty"},
		{func() { writeFile(router.getConfigPath(), "") }, "or empty"},
	} {
		test.corruptConfig()
		if result := router.reloadConfig(); !strings.Contains(result, test.expectedError) {
			t.Errorf("reload result = %q, expected it to contain %q", result, test.expectedError)
		}
		assertAnsweringModel(t, router.url, "fast", "old")
		router.waitForMetric("evalloop_config_reload_failed 1")

		router.writeConfig("", buildSingleModelYAML("old"))
		router.reloadConfig()
		router.waitForMetric("evalloop_config_reload_failed 0")
	}
}

// newTLSConfig returns a tls section with a certificate of a new CA, and a client that trusts only that CA.
func newTLSConfig(t *testing.T) (tlsYAML string, httpClient *http.Client) {
	ca := testkit.NewCertificateAuthority(t)
	cert, key := ca.IssueCertificate("127.0.0.1")
	certificates := must(access.TLSFiles{CA: ca.File}.Load())
	return fmt.Sprintf("tls: {cert: %q, key: %q}", cert, key), certificates.NewHTTPClient("https://127.0.0.1")
}

func TestReload_RotatesCertificateButNeverDisablesTLS(t *testing.T) {
	t.Parallel()
	routerYAML := buildSingleModelYAML("m")
	tlsYAML, httpClient := newTLSConfig(t)
	router := startStandaloneRouter(t, startSimulator(t), tlsYAML, routerYAML)
	router.httpClient = httpClient
	router.waitForMetric("evalloop_config_reloads_total 0")

	tlsYAML, router.httpClient = newTLSConfig(t)
	router.writeConfig(tlsYAML, routerYAML)
	router.reloadConfig()
	router.waitForMetric("evalloop_config_reloads_total 1")
	router.waitForMetric("evalloop_config_restart_needed 0")

	router.writeConfig("", routerYAML)
	router.reloadConfig()
	router.httpClient.CloseIdleConnections()
	router.waitForMetric("evalloop_config_restart_needed 1")
}

func TestShutdown_FailsReadinessWhileStillServing(t *testing.T) {
	t.Parallel()
	router := startStandaloneRouter(t, startSimulator(t), "shutdown: {notice: 1h}", buildSingleModelYAML("m"))

	must(0, router.command.Process.Signal(syscall.SIGTERM))

	testkit.WaitUntil(t, "/readyz returns 503", func() bool {
		return sendGet(router.url+"/readyz").StatusCode == http.StatusServiceUnavailable
	})
	callProfile(t, router.url, "fast")
}

func TestShutdown_DrainsStreamsAndFlushesEvents(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	sim.SetModel("slow", slowStreamBehaviour)
	processes := startProcesses(t, sim, buildSingleModelYAML("slow"))
	router := processes[fleet.Router]
	stream := openStream(router.URL)

	router.Signal(syscall.SIGTERM)

	assertStreamCompletes(t, stream)
	if state := router.Wait(); !state.Success() {
		t.Errorf("the router ended with %v, expected exit code 0", state)
	}
	waitForRows(t, processes[fleet.Collector].URL, "select outcome, count(*) from attempts group by all", "[[ok 1]]")
}

func TestStartup_SecondRouterOnSameDataDirFails(t *testing.T) {
	t.Parallel()
	router := startStandaloneRouter(t, startSimulator(t), "", buildSingleModelYAML("m"))

	const expected = "is in use by another collector, standalone router"
	if output, err := router.newCommand().CombinedOutput(); err == nil || !bytes.Contains(output, []byte(expected)) {
		t.Errorf("second router: error = %v, output = %q; expected a failure that contains %q", err, output, expected)
	}
	callProfile(t, router.url, "fast")
}
