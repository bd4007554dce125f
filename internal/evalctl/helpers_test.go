package evalctl_test

import (
	"os"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/collector"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/evalctl"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/testkit"
)

// portZeroAddress selects a free port for a listener, and refuses every connection from a client.
const portZeroAddress = "127.0.0.1:0"

func getFixedTime() time.Time { return time.Date(2026, 11, 10, 12, 0, 0, 0, time.UTC) }

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"evalctl": func() { cli.Main(evalctl.NewCommand(getFixedTime)) }})
}

// runScripts runs each script in scriptDir on a copy of fileDir, after calling setUp. Every service is unreachable
// until setUp or the script's "start" command sets its address.
func runScripts(t *testing.T, scriptDir, fileDir string, setUp func(*testscript.Env)) {
	testscript.Run(t, testscript.Params{
		Dir: scriptDir,
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{"EVALLOOP_REGISTRY", "EVALLOOP_COLLECTOR", "EVALLOOP_ROUTER"} {
				env.Setenv(name, "http://"+portZeroAddress)
			}
			setUp(env)
			return os.CopyFS(env.WorkDir, os.DirFS(fileDir))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": assertExitCode,
			"start": func(ts *testscript.TestScript, _ bool, args []string) { startService(t, ts, args) },
		},
	})
}

// assertExitCode implements the script command "exits CODE COMMAND...".
func assertExitCode(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("command error = %v, expected exit status %s", err, args[0])
	}
}

// startService implements the script commands "start registry" and "start collector EVENTS_FILE".
func startService(t *testing.T, ts *testscript.TestScript, args []string) {
	cfg := config.Default()
	cfg.DataDir = ts.MkAbs(args[0] + "-data")
	cfg.NATS.Listen = portZeroAddress
	cfg.Registry.Listen = portZeroAddress
	cfg.Collector.Listen = portZeroAddress

	if args[0] == "registry" {
		service, err := registry.Start(cfg, testkit.NewLogger(t), getFixedTime)
		ts.Check(err)
		ts.Defer(func() { ts.Check(service.Close()) })
		ts.Setenv("EVALLOOP_REGISTRY", service.URL)
		return
	}

	service, err := collector.Start(cfg, testkit.NewLogger(t), getFixedTime)
	ts.Check(err)
	ts.Defer(func() { ts.Check(service.Close()) })
	ts.Setenv("EVALLOOP_COLLECTOR", service.URL)
	_, err = client.NewCollector(service.URL).PostAttempts(t.Context(), "", []byte(ts.ReadFile(args[1])))
	ts.Check(err)
}
