package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

var (
	listenURLPattern    = regexp.MustCompile(`url=(\S+)`)
	reloadResultPattern = regexp.MustCompile(`config reload.*\n`)
)

// standaloneRouter is a router with router.standalone set, in its own process.
type standaloneRouter struct {
	t           *testing.T
	sim         *simulator.Server
	dir, url    string
	httpClient  *http.Client
	command     *exec.Cmd
	reloadCount int
}

func startStandaloneRouter(t *testing.T, sim *simulator.Server, topLevelYAML, routerYAML string) *standaloneRouter {
	r := &standaloneRouter{t: t, sim: sim, dir: t.TempDir(), httpClient: http.DefaultClient}
	r.writeConfig(topLevelYAML, routerYAML)
	logFile := must(os.Create(filepath.Join(r.dir, "log")))
	defer logFile.Close()

	r.command = r.newCommand()
	r.command.Stderr = logFile
	must(0, r.command.Start())
	t.Cleanup(func() {
		_ = r.command.Process.Kill() // The process may already have exited.
		_ = r.command.Wait()
		t.Log(r.readLog())
	})

	testkit.WaitUntil(t, "the router logs its URL", func() bool { return listenURLPattern.MatchString(r.readLog()) })
	r.url = listenURLPattern.FindStringSubmatch(r.readLog())[1]
	return r
}

func (r *standaloneRouter) newCommand() *exec.Cmd {
	command := exec.CommandContext(r.t.Context(), must(os.Executable()))
	command.Dir = r.dir
	command.Env = []string{fleet.ServiceVariable + "=router"}
	return command
}

func (r *standaloneRouter) readLog() string { return readFile(filepath.Join(r.dir, "log")) }

func (r *standaloneRouter) getConfigPath() string { return filepath.Join(r.dir, "evalloop.yaml") }

// writeConfig points registry.url at the simulator, which returns 404 and so acts as an unavailable registry.
func (r *standaloneRouter) writeConfig(topLevelYAML, routerYAML string) {
	routerSection := buildRouterSection(ephemeralAddress, r.sim, "standalone: true\n"+routerYAML)
	writeFile(r.getConfigPath(), fmt.Sprintf("registry: {url: %q}\n%s\n%s", r.sim.URL, topLevelYAML, routerSection))
}

// reloadConfig sends SIGHUP, and returns the log line with the result of the reload.
func (r *standaloneRouter) reloadConfig() string {
	must(0, r.command.Process.Signal(syscall.SIGHUP))
	r.reloadCount++

	var results []string
	testkit.WaitUntil(r.t, "the router logs the result of the reload", func() bool {
		results = reloadResultPattern.FindAllString(r.readLog(), -1)
		return len(results) >= r.reloadCount
	})
	return results[r.reloadCount-1]
}

// waitForMetric waits until /metrics contains the line sample.
func (r *standaloneRouter) waitForMetric(sample string) {
	r.t.Helper()
	testkit.WaitUntil(r.t, "/metrics contains "+sample, func() bool {
		return strings.Contains(sendRequest(r.httpClient, "", "GET", r.url+"/metrics", "").body, "\n"+sample+"\n")
	})
}
