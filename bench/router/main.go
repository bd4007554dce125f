// Command router benchmarks Evalloop's router against other gateways, and against nginx, which parses no
// bodies and is therefore the upper bound. It requires Linux, nginx and wrk. Unless -bin is given, it
// must run in the repository's root directory.
//
// Another gateway must accept requests without a key, and forward gpt-4o-mini, claude-haiku-4-5 and
// gemini-2.5-flash to the simulated provider at http://127.0.0.1:PORT/v1, which implements all three
// vendors' formats.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/evalloop/evalloop/bench/internal/subprocess"
	"github.com/evalloop/evalloop/internal/simulator"
)

type benchmark struct {
	roundCount   int
	upstreamPort int
	scale        int
	runDuration  time.Duration
	binDir       string
	tempDir      string
	// needsNamespace is set for a competitor that the benchmark starts, and needsHostNetwork for one that
	// is already running. They are mutually exclusive, because the namespace cannot reach the host.
	needsNamespace   bool
	needsHostNetwork bool

	upstream       *simulator.Server
	servicesConfig string
	nginx          *gateway
	router         *gateway
	competitors    []*gateway
	cleanups       []func()
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b := new(benchmark)
	flag.IntVar(&b.roundCount, "rounds", 3, "number of alternating runs of each gateway")
	flag.DurationVar(&b.runDuration, "duration", 5*time.Second, "duration of each run, in whole seconds")
	flag.IntVar(&b.upstreamPort, "port", 8799, "the simulated provider's port on 127.0.0.1")
	flag.StringVar(&b.binDir, "bin", "", "`directory` with prebuilt router, collector and registry programs (default: build them)")
	workloadNames := flag.String("only", defaultWorkloads,
		"all, or a comma-separated list of workloads: "+strings.Join(listWorkloadNames(buildWorkloads(1)), ","))
	flag.IntVar(&b.scale, "scale", 1, "size multiplier for every request and response")
	flag.BoolFunc("portkey", "install Portkey's gateway with npm and benchmark it too; runs everything in a network namespace",
		func(string) error { return b.addPortkey(ctx) })
	flag.Func("gateway", "`'NAME URL [PID]'` of an already running gateway; may be repeated", b.addRunningGateway)
	flag.Func("start",
		"`'NAME URL /PATH/OF/PROGRAM [ARG...]'` of a gateway to start in a network namespace, with an empty environment; may be repeated",
		func(value string) error { return b.addGatewayCommand(ctx, value) })
	flag.Parse()

	debug.SetGCPercent(400) // The simulator runs in this process, and competes with the gateways for CPU.
	err := b.run(ctx, *workloadNames)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (b *benchmark) run(ctx context.Context, workloadNames string) error {
	if err := b.validateFlags(); err != nil {
		return err
	}
	workloads, err := selectWorkloads(buildWorkloads(b.scale), workloadNames)
	if err != nil {
		return err
	}
	b.tempDir, err = os.MkdirTemp("", "evalloop-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.tempDir)
	if err := b.prepareBinaries(ctx); err != nil {
		return err
	}
	if b.needsNamespace && !subprocess.IsIsolated() {
		return subprocess.RunIsolated(ctx, "-bin", b.binDir)
	}

	defer b.runCleanups()
	if err := b.setUpServers(ctx); err != nil {
		return err
	}
	fmt.Printf("Medians of %d alternating runs of %v, at 64 connections unless stated. Only valid responses are counted.\n",
		b.roundCount, b.runDuration)
	for _, load := range workloads {
		fmt.Printf("\n%s: %s\n", load.name, load.title)
		if err := b.runWorkload(ctx, load); err != nil {
			return err
		}
	}
	return nil
}

func (b *benchmark) validateFlags() error {
	switch {
	case min(b.roundCount, b.upstreamPort, b.scale) < 1 || b.runDuration < time.Second || flag.NArg() > 0:
		return errors.New("-rounds, -port and -scale must be at least 1, -duration at least 1s, and no positional arguments are allowed")
	case b.needsNamespace && b.needsHostNetwork:
		return errors.New("-gateway cannot be combined with -portkey or -start, which run in a network namespace; use -start instead")
	}
	return nil
}

// prepareBinaries sets binDir to an absolute path, and builds the programs if -bin was not given.
func (b *benchmark) prepareBinaries(ctx context.Context) (err error) {
	if b.binDir == "" {
		b.binDir = b.tempDir
		return buildServices(ctx, b.binDir)
	}
	b.binDir, err = filepath.Abs(b.binDir)
	return err
}

// runWorkload measures load and prints the results.
func (b *benchmark) runWorkload(ctx context.Context, load workload) error {
	if load.name == startupWorkload {
		startupTimes, err := b.measureStartupTimes(ctx)
		if err != nil {
			return err
		}
		return printStartupTimes(os.Stdout, b.listGateways(), startupTimes)
	}
	results, err := b.compareGateways(ctx, load)
	if err != nil {
		return err
	}
	return printResults(os.Stdout, load, results, b.router)
}

// setUpServers starts the simulated provider and the backend services, and configures the gateways.
func (b *benchmark) setUpServers(ctx context.Context) (err error) {
	if b.upstream, err = simulator.StartOnPort(b.upstreamPort); err != nil {
		return err
	}
	b.cleanups = append(b.cleanups, b.upstream.Close)
	if err := b.startBackendServices(ctx); err != nil {
		return err
	}
	if b.nginx, err = b.newNginx(ctx); err != nil {
		return err
	}
	if b.router, err = b.newRouter(ctx, "Evalloop", routerVariant{name: "plain"}); err != nil {
		return err
	}
	for _, gateway := range b.listGateways() {
		b.cleanups = append(b.cleanups, gateway.stopProcess)
	}
	return nil
}

func (b *benchmark) listGateways() []*gateway {
	return append([]*gateway{b.nginx, b.router}, b.competitors...)
}

func (b *benchmark) runCleanups() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
}
