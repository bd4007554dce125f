package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/bench/internal/subprocess"
)

//go:embed count.lua
var countScript []byte

const defaultConnections = 64

// A gateway is idle when it uses at most maxIdleCPU in one idlePollInterval.
const (
	maxIdleCPU       = 10 * time.Millisecond
	idlePollInterval = 50 * time.Millisecond
	maxIdlePolls     = 100
)

// gatewayResult holds one gateway's runs of one workload.
type gatewayResult struct {
	*gateway
	// throughputs holds the valid responses per second of each run.
	throughputs []float64
	// cpuMicros holds the CPU time per valid response of each run, in microseconds.
	cpuMicros    []float64
	validCount   int
	invalidCount int
	peakMiB      float64
	// skipReason is the error of the warm-up request, if it failed.
	skipReason error
}

// compareGateways runs load on each gateway in alternating rounds.
func (b *benchmark) compareGateways(ctx context.Context, load workload) ([]*gatewayResult, error) {
	gateways := b.listGateways()
	switch {
	case load.expectedHeader != "":
		gateways = []*gateway{b.router}
	case load.variant != nil:
		variantRouter, err := b.newRouter(ctx, "with "+load.variant.name, *load.variant)
		if err != nil {
			return nil, err
		}
		defer variantRouter.stopProcess()
		gateways = []*gateway{b.router, variantRouter}
	}

	var results []*gatewayResult
	b.configureUpstream(workload{})
	for _, gateway := range gateways {
		if load.restartsGateways || gateway.process == nil {
			if _, err := gateway.restartProcess(ctx); err != nil {
				return nil, err
			}
		}
		results = append(results, &gatewayResult{gateway: gateway})
	}

	b.configureUpstream(load)
	roundCount := 1
	if load.singleRunDuration == 0 {
		roundCount = b.roundCount
		// One request warms up each gateway, and excludes a gateway that does not support the workload.
		for _, result := range results {
			result.skipReason = result.sendRequest(ctx, load)
		}
	}
	for range roundCount {
		for _, result := range results {
			if result.skipReason != nil {
				continue
			}
			if err := b.measureRun(ctx, load, result); err != nil {
				return nil, fmt.Errorf("%s, %s: %w", result.name, load.name, err)
			}
		}
	}
	return results, ctx.Err()
}

// configureUpstream makes every simulated model return the response of load.
func (b *benchmark) configureUpstream(load workload) {
	response := load.response
	response.Text = cmp.Or(response.Text, generateText(20*max(load.scale, 1)))
	response.NoCost = true
	response.Images = true
	for requestedModel := range providersByModel {
		for _, model := range listFailoverModels(requestedModel) {
			b.upstream.SetModel(model, response)
		}
	}
}

// measureRun adds one run to result, with CPU and memory usage if the gateway's PID is known.
func (b *benchmark) measureRun(ctx context.Context, load workload, result *gatewayResult) error {
	if result.pid == 0 {
		_, err := b.runWrk(ctx, load, result)
		return err
	}
	if err := subprocess.ResetPeakRSS(result.pid); err != nil {
		return err
	}
	before, err := subprocess.ReadUsage(result.pid)
	if err != nil {
		return err
	}
	validCount, err := b.runWrk(ctx, load, result)
	if err != nil {
		return err
	}
	after, err := subprocess.ReadUsage(result.pid)
	if err != nil {
		return err
	}

	result.peakMiB = max(result.peakMiB, after.PeakMiB)
	if validCount > 0 {
		result.cpuMicros = append(result.cpuMicros, float64((after.CPU-before.CPU).Microseconds())/float64(validCount))
	}
	return waitUntilIdle(result.pid, before, after)
}

// waitUntilIdle waits for a gateway to finish the requests that wrk abandoned, so that they do not slow
// down the next gateway's run. previous and current are the two latest usage samples.
func waitUntilIdle(pid int, previous, current subprocess.Usage) (err error) {
	for pollCount := 0; pollCount < maxIdlePolls && err == nil && current.CPU-previous.CPU > maxIdleCPU; pollCount++ {
		time.Sleep(idlePollInterval)
		previous = current
		current, err = subprocess.ReadUsage(pid)
	}
	return err
}

// runWrk runs wrk once, and adds its throughput and response counts to result.
func (b *benchmark) runWrk(ctx context.Context, load workload, result *gatewayResult) (validCount int, err error) {
	scriptPath := filepath.Join(b.tempDir, "count.lua")
	bodyPath := filepath.Join(b.tempDir, "body.json")
	for path, content := range map[string][]byte{scriptPath: countScript, bodyPath: load.encodeRequest()} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return 0, err
		}
	}

	wrkArgs := []string{
		"-t1",
		fmt.Sprint("-c", cmp.Or(load.connections, defaultConnections)),
		fmt.Sprintf("-d%.0fs", max(load.singleRunDuration, b.runDuration).Seconds()),
		"-s", scriptPath,
	}
	for name, values := range result.buildHeaders(load) {
		wrkArgs = append(wrkArgs, "-H", name+": "+values[0])
	}
	wrkArgs = slices.Concat(wrkArgs, []string{result.url + chatPath, "--", bodyPath, load.expectedHeader}, load.listExpectedSubstrings())
	output, err := exec.CommandContext(ctx, "wrk", wrkArgs...).CombinedOutput()

	var invalidCount int
	var elapsedSeconds float64
	if err == nil {
		_, counts, _ := strings.Cut(string(output), "counted: ")
		_, err = fmt.Sscan(counts, &validCount, &invalidCount, &elapsedSeconds)
	}
	if err != nil {
		return 0, fmt.Errorf("running wrk: %w\n%s", err, output)
	}
	result.throughputs = append(result.throughputs, float64(validCount)/elapsedSeconds)
	result.validCount += validCount
	result.invalidCount += invalidCount
	return validCount, nil
}

// measureStartupTimes returns each managed gateway's startup times in milliseconds.
func (b *benchmark) measureStartupTimes(ctx context.Context) (map[*gateway][]float64, error) {
	b.configureUpstream(workload{})
	startupTimes := map[*gateway][]float64{}
	for range b.roundCount {
		for _, gateway := range b.listGateways() {
			startupTime, err := gateway.restartProcess(ctx)
			if err != nil {
				return nil, err
			}
			if startupTime > 0 {
				startupTimes[gateway] = append(startupTimes[gateway], startupTime.Seconds()*1000)
			}
		}
	}
	return startupTimes, nil
}
