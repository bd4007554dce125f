// Command realtime sends the same requests through Evalloop and through Portkey's gateway, with the same
// fallback list, and slows down the list's first model during the run.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/evalloop/evalloop/bench/internal/subprocess"
	"github.com/evalloop/evalloop/internal/simulator"
)

// Each model's latency is uniform within 50% of its mean.
var (
	modelNames    = []string{"first", "second", "third"}
	meanLatencies = []time.Duration{900 * time.Millisecond, 1200 * time.Millisecond, 1800 * time.Millisecond}
)

// slowdownFactor multiplies the first model's latency after a quarter of the run.
const slowdownFactor = 4

func main() {
	duration := flag.Duration("duration", 3*time.Minute, "duration of the run")
	interval := flag.Duration("every", 100*time.Millisecond, "interval between requests to each gateway")
	flag.Parse()
	if *interval <= 0 || *duration < *interval {
		log.Fatalf("-every must be positive and at most -duration; got -every=%v and -duration=%v", *interval, *duration)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := runBenchmark(ctx, *duration, *interval)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func runBenchmark(ctx context.Context, duration, interval time.Duration) error {
	portkeyScriptPath, err := subprocess.InstallPortkey(ctx)
	if err != nil {
		return err
	}
	if !subprocess.IsIsolated() {
		return subprocess.RunIsolated(ctx)
	}
	dir, err := os.MkdirTemp("", "evalloop-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	upstream, err := simulator.Start()
	if err != nil {
		return err
	}
	defer upstream.Close()
	for i, model := range modelNames {
		setMeanLatency(upstream, model, meanLatencies[i])
	}

	portkey, err := startPortkey(ctx, dir, portkeyScriptPath, upstream.URL)
	if err != nil {
		return err
	}
	defer portkey.stop()
	evalloop, err := startEvalloop(dir, upstream.URL)
	if err != nil {
		return err
	}
	defer evalloop.stop()

	slowdownTimer := time.AfterFunc(duration/4, func() { setMeanLatency(upstream, modelNames[0], slowdownFactor*meanLatencies[0]) })
	defer slowdownTimer.Stop()
	gateways := []*gateway{evalloop, portkey}
	sendRequests(ctx, gateways, int(duration/interval), interval)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return printReport(gateways)
}

func setMeanLatency(upstream *simulator.Server, model string, mean time.Duration) {
	upstream.SetModel(model, simulator.Behaviour{Latency: mean / 2, Jitter: mean})
}

// sendRequests sends requestCount requests to each gateway, one per interval, and waits for the responses.
func sendRequests(ctx context.Context, gateways []*gateway, requestCount int, interval time.Duration) {
	var requests sync.WaitGroup
	ticks := time.Tick(interval)
	for i := 0; i < requestCount && ctx.Err() == nil; i++ {
		for _, gateway := range gateways {
			requests.Go(func() { gateway.measureRequest(ctx) })
		}
		<-ticks
	}
	requests.Wait()
}

func printReport(gateways []*gateway) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "gateway\trequests\tfailures\tmean ms\tp50 ms\tp95 ms")
	for _, g := range gateways {
		slices.Sort(g.latenciesMs)
		count := len(g.latenciesMs)
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n",
			g.name, count, g.failureCount, g.totalMs/int64(count), g.latenciesMs[count/2], g.latenciesMs[count*95/100])
	}
	return table.Flush()
}
