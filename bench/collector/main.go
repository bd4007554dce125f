// Command collector measures events per second from the publisher through JetStream
// into DuckDB, alternating between Evalloop and a naive baseline. With -history it
// measures queries, charts, memory and disk over a long history instead.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime/pprof"
	"slices"
	"strconv"
	"syscall"
	"time"
)

var (
	rounds         = flag.Int("rounds", 5, "number of alternating rounds")
	events         = flag.Int("events", 3_000_000, "number of events per run of Evalloop")
	baselineEvents = flag.Int("baseline-events", 200_000, "number of events per run of the baseline")
	history        = flag.Int("history", 0, "measure a history of this many `events` instead, such as 100000000")
	fill           = flag.Bool("fill", false, "with -dir: only store the history")
	historyDir     = flag.String("dir", "", "with -history: store the history in this `directory`, or reuse an existing one")
	only           = flag.String("only", "", "run `evalloop` or baseline once in this process, and print JSON")
	full           = flag.Bool("full", false, "with -only: generate events with every optional field")
	profile        = flag.String("cpuprofile", "", "with -only: write a CPU profile to this `file`")
)

// measurement is the result of one run. Elapsed ends when a SQL query counts every event.
type measurement struct {
	Events    int
	Elapsed   time.Duration
	CPU       time.Duration
	PeakRSS   int64
	FileBytes int64
	Restart   time.Duration
	// RollUp and RollUpCPU are the additional time until the rollups count every event. They are 0 for the baseline.
	RollUp, RollUpCPU time.Duration
}

func main() {
	flag.Parse()
	run := compareWithBaseline
	switch {
	case *only != "":
		run = runSingleMeasurement
	case *fill && *historyDir != "":
		run = fillHistory
	case *history > 0:
		run = measureHistory
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func compareWithBaseline() error {
	for _, full := range []bool{false, true} {
		var evalloopRuns, baselineRuns []measurement
		for range *rounds {
			baselineRun, err := runInSubprocess("baseline", full, *baselineEvents)
			if err != nil {
				return err
			}
			evalloopRun, err := runInSubprocess("evalloop", full, *events)
			if err != nil {
				return err
			}
			evalloopRuns = append(evalloopRuns, evalloopRun)
			baselineRuns = append(baselineRuns, baselineRun)
		}
		fmt.Printf("\nEvents with %s fields: median (min to max) of %d rounds\n",
			map[bool]string{false: "the basic", true: "all"}[full], *rounds)
		printRow := func(name, format string, getValue func(measurement) float64) {
			printResult(name, "evalloop %-32s baseline %s",
				formatMedianAndRange(format, collectValues(evalloopRuns, getValue)),
				formatMedianAndRange(format, collectValues(baselineRuns, getValue)))
		}
		printRow("events per second", "%.0f", measurement.computeEventRate)
		printRow("  with rollups", "%.0f", func(m measurement) float64 { return m.addRollupCost().computeEventRate() })
		printRow("CPU µs per event", "%.2f", measurement.computeCPUPerEvent)
		printRow("  with rollups", "%.2f", func(m measurement) float64 { return m.addRollupCost().computeCPUPerEvent() })
		printRow("peak RSS, MiB", "%.0f", func(m measurement) float64 { return float64(m.PeakRSS) / (1 << 20) })
		printRow("bytes per event on disk", "%.1f", func(m measurement) float64 { return float64(m.FileBytes) / float64(m.Events) })
		restartSeconds := collectValues(evalloopRuns, func(m measurement) float64 { return m.Restart.Seconds() })
		printResult("restart, s", "%s", formatMedianAndRange("%.2f", restartSeconds))
		printRatio := func(name string, adjust func(measurement) measurement) {
			var byTime, byCPU []float64
			for i, baselineRun := range baselineRuns {
				evalloopRun := adjust(evalloopRuns[i])
				byTime = append(byTime, evalloopRun.computeEventRate()/baselineRun.computeEventRate())
				byCPU = append(byCPU, baselineRun.computeCPUPerEvent()/evalloopRun.computeCPUPerEvent())
			}
			printResult(name, "by time  %-32s by CPU   %s", formatMedianAndRange("%.1f", byTime), formatMedianAndRange("%.1f", byCPU))
		}
		printRatio("speedup over baseline", func(m measurement) measurement { return m })
		printRatio("  with rollups", measurement.addRollupCost)
	}
	return nil
}

func (m measurement) computeEventRate() float64 { return float64(m.Events) / m.Elapsed.Seconds() }

func (m measurement) computeCPUPerEvent() float64 {
	return float64(m.CPU.Microseconds()) / float64(m.Events)
}

func (m measurement) addRollupCost() measurement {
	m.Elapsed, m.CPU = m.Elapsed+m.RollUp, m.CPU+m.RollUpCPU
	return m
}

func collectValues(runs []measurement, getValue func(measurement) float64) (values []float64) {
	for _, run := range runs {
		values = append(values, getValue(run))
	}
	return values
}

func formatMedianAndRange(format string, values []float64) string {
	slices.Sort(values)
	n := len(values)
	return fmt.Sprintf(format+" ("+format+" to "+format+")", (values[(n-1)/2]+values[n/2])/2, values[0], values[n-1])
}

// runInSubprocess measures implementation on eventCount events in a child process, so that its peak RSS is measured separately.
func runInSubprocess(implementation string, hasAllFields bool, eventCount int) (m measurement, err error) {
	self, err := os.Executable()
	if err != nil {
		return m, err
	}
	child := exec.Command(self, "-only", implementation, "-full="+strconv.FormatBool(hasAllFields), "-events", strconv.Itoa(eventCount))
	child.Stderr = os.Stderr
	output, err := child.Output()
	if err != nil {
		return m, fmt.Errorf("%s: %w", implementation, err)
	}
	return m, json.Unmarshal(output, &m)
}

func runSingleMeasurement() error {
	measure := map[string]func(string, *trafficGenerator) (measurement, error){"evalloop": runEvalloop, "baseline": runBaseline}[*only]
	if measure == nil {
		return fmt.Errorf("-only must be evalloop or baseline, not %q", *only)
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	dir, err := os.MkdirTemp("", "evalloop-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	m, err := measure(dir, newTrafficGenerator(*events, *full))
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(m)
}

// measureRun returns the duration, CPU time and peak RSS of work. It fails unless work returns expectedEventCount.
func measureRun(expectedEventCount int, work func() (storedCount int, err error)) (measurement, error) {
	cpuBefore, _ := getResourceUsage()
	start := time.Now()
	storedCount, err := work()
	m := measurement{Events: storedCount, Elapsed: time.Since(start)}
	m.CPU, m.PeakRSS = getResourceUsage()
	m.CPU -= cpuBefore
	if err == nil && storedCount != expectedEventCount {
		err = fmt.Errorf("stored row count is %d, expected %d", storedCount, expectedEventCount)
	}
	return m, err
}

// getResourceUsage returns this process's CPU time and its peak RSS in bytes. It assumes Linux, where Maxrss is in KiB.
func getResourceUsage() (cpu time.Duration, peakRSS int64) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // Only an invalid argument causes an error.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), usage.Maxrss << 10
}

func getFileSize(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
