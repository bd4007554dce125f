// Command runs measures the throughput of whole runs through the library, the registry's HTTP API and `evalctl run`.
// It uses a real router and a simulated provider without latency, and writes every trial to disk.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/gateway"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/simulator"
)

var (
	caseCount      = flag.Int("cases", 20_000, "number of cases in a run")
	concurrency    = flag.Int("concurrency", 8, "number of concurrent trials")
	interfaceNames = flag.String("via", "library,http,evalctl", "comma-separated interfaces to benchmark")
	cpuProfilePath = flag.String("cpuprofile", "", "write a CPU profile to this `file`")
)

const simulatedAnswer = "Àwọn ọmọ náà ń ka ìwé ní ilé, wọ́n sì máa lọ sí ọjà lọ́la pẹ̀lú ìyá wọn."

const configTemplate = `
dataDir: %q
nats: {listen: "127.0.0.1:0"}
registry: {listen: "127.0.0.1:0", url: "http://127.0.0.1:0"}
router:
  listen: "127.0.0.1:0"
  standalone: true
  providers:
    sim: {type: openai-compatible, baseUrl: %q, prices: {paid: {promptUsdPerMTok: 1, completionUsdPerMTok: 1}}}
  fallbacks: [{provider: sim, models: [unpaid], free: true}, {provider: sim, models: [paid]}]
`

type workload struct{ model, judge string }

// A paid trial waits for a journal commit, and an unpaid trial does not.
var workloads = []workload{{"unpaid", "exact"}, {"unpaid", "chrf++"}, {"paid", "exact"}}

func main() {
	flag.Parse()
	if err := runWithServices(runBenchmarks); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runWithServices calls run while a simulated provider, a router and a registry are running.
func runWithServices(run func(fixture) error) error {
	dir, err := os.MkdirTemp("", "runs")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	sim, err := simulator.Start()
	if err != nil {
		return err
	}
	defer sim.Close()
	sim.SetModel("unpaid", simulator.Behaviour{Text: simulatedAnswer})
	sim.SetModel("paid", simulator.Behaviour{Text: simulatedAnswer, CostUSD: 1e-6})

	cfg, err := config.Parse(fmt.Appendf(nil, configTemplate, dir, sim.URL), func(string) (string, bool) { return "", false })
	if err != nil {
		return err
	}
	logger := slog.New(slog.DiscardHandler)
	router, err := gateway.Start(cfg, logger, time.Now)
	if err != nil {
		return err
	}
	defer router.Close()

	cfg.Router.URL = router.URL
	registryService, err := registry.Start(cfg, logger, time.Now)
	if err != nil {
		return err
	}
	defer registryService.Close()
	return run(fixture{dir: dir, routerURL: router.URL, registry: client.NewRegistry(registryService.URL)})
}

func runBenchmarks(f fixture) error {
	if *cpuProfilePath != "" {
		file, err := os.Create(*cpuProfilePath)
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	runFuncs := map[string]runFunc{"library": f.runWithLibrary, "http": f.runWithRegistry, "evalctl": f.runWithEvalctl}
	for name := range strings.SplitSeq(*interfaceNames, ",") {
		if runFuncs[name] == nil {
			return fmt.Errorf("-via: unknown interface %q; expected library, http or evalctl", name)
		}
		for _, w := range workloads {
			if err := measureWorkload(name, runFuncs[name], w); err != nil {
				return err
			}
		}
	}
	return nil
}

func measureWorkload(interfaceName string, run runFunc, w workload) error {
	request := buildRequest(w)
	startTime := time.Now()
	startCPUTime := readCPUTime()
	progress, err := run(context.Background(), request)
	if err != nil || progress.Done-progress.Unmeasured != *caseCount {
		return errors.Join(fmt.Errorf("%s run ended with progress %+v; expected %d measured trials", interfaceName, progress, *caseCount), err)
	}

	trialCount := float64(*caseCount)
	trialsPerSecond := trialCount / time.Since(startTime).Seconds()
	cpuMicroseconds := float64((readCPUTime() - startCPUTime).Microseconds()) / trialCount
	fmt.Printf("%-7s %-6s %-6s %6.0f trials/s, %4.0f µs of CPU per trial including the router and the provider\n",
		interfaceName, w.model, w.judge, trialsPerSecond, cpuMicroseconds)
	return nil
}

func buildRequest(w workload) []byte {
	const caseTemplate = `{"id": %d, "input": "The %[1]d children are reading at home, and go to market tomorrow.", ` +
		`"expected": "Àwọn ọmọ %[1]d ń kàwé nílé, wọn yóò sì lọ sí ọjà lọ́la."}`
	cases := make([]string, *caseCount)
	for i := range cases {
		cases[i] = fmt.Sprintf(caseTemplate, i)
	}
	return fmt.Appendf(nil, `{"dataset": {"cases": [%s]}, "judges": [%q], "concurrency": %d,
		"harness": {"type": "model", "model": "sim/%s", "prompt": "Translate: {{input}}"}}`,
		strings.Join(cases, ","), w.judge, *concurrency, w.model)
}

func readCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for an invalid argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
