//go:build linux

// Speed measures the time and memory of "evalctl gate" on large runs, in every input format and through a registry.
// Run it from the repository root on an idle machine. It exits with status 1 if a target is missed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/evalloop/evalloop/internal/testkit/runfiles"
)

// The targets.
const (
	maxDuration = 2 * time.Second
	maxPeakMiB  = 500
	// maxGrowthFactor limits the growth of time and memory for ten times the cases.
	maxGrowthFactor = 12
)

var (
	caseCount    = flag.Int("cases", 100_000, "number of cases per side, each with 5 trials")
	roundCount   = flag.Int("rounds", 3, "number of rounds for each row; every round must meet the targets")
	rowFilter    = flag.String("only", "", "run only the rows whose name matches this `regexp`")
	checkScaling = flag.Bool("tenfold", false, "also run each format on ten times the cases, which takes 5 GB of disk")
)

type benchmark struct {
	dir      string
	failures []error
}

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp("", "gate-speed")
	if err != nil {
		log.Fatal(err)
	}
	b := &benchmark{dir: dir}
	if err := errors.Join(b.runRows(), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func (b *benchmark) resolvePath(name string) string { return filepath.Join(b.dir, name) }

func (b *benchmark) runRows() error {
	filter, err := regexp.Compile(*rowFilter)
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-o", b.dir, "./cmd/evalctl", "./cmd/registry")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building evalctl and registry: %w\n%s", err, output)
	}

	fmt.Print("| Input | Wall time | Max wall time | CPU time | Peak MiB |\n|---|---|---|---|---|\n")
	for _, format := range runfiles.Formats {
		if filter.MatchString(format.Name) {
			if err := b.runFormat(format); err != nil {
				b.failures = append(b.failures, fmt.Errorf("%s: %w", format.Name, err))
			}
		}
	}
	if filter.MatchString("registry") {
		usage, err := b.measureGateOnRefs(*caseCount)
		if err != nil {
			return fmt.Errorf("registry: %w", err)
		}
		b.reportRow("registry", usage)
	}
	return errors.Join(b.failures...)
}

func (b *benchmark) runFormat(format runfiles.Format) error {
	base, err := b.measureGateOnFiles(format, *caseCount)
	if err != nil {
		return err
	}
	b.reportRow(format.Name, base)
	if !*checkScaling {
		return nil
	}

	large, err := b.measureGateOnFiles(format, *caseCount*10)
	if err != nil {
		return err
	}
	wallGrowth := large.wallTime.Seconds() / base.wallTime.Seconds()
	cpuGrowth := large.cpuTime.Seconds() / base.cpuTime.Seconds()
	memoryGrowth := float64(large.peakMiB) / float64(base.peakMiB)
	fmt.Printf("| Growth for 10x cases | %.1fx | | %.1fx | %.1fx |\n", wallGrowth, cpuGrowth, memoryGrowth)
	if max(wallGrowth, cpuGrowth, memoryGrowth) > maxGrowthFactor {
		b.failures = append(b.failures,
			fmt.Errorf("missed target: time or memory of %s grew by a factor above %d", format.Name, maxGrowthFactor))
	}
	return nil
}

func (b *benchmark) reportRow(name string, usage resourceUsage) {
	fmt.Printf("| %s | %.2f s | %.2f s | %.2f s | %d |\n",
		name, usage.wallTime.Seconds(), usage.maxWallTime.Seconds(), usage.cpuTime.Seconds(), usage.peakMiB)
	if usage.maxWallTime >= maxDuration || usage.peakMiB >= maxPeakMiB {
		b.failures = append(b.failures, fmt.Errorf("missed target: %s exceeds %s or %d MiB", name, maxDuration, maxPeakMiB))
	}
}

func (b *benchmark) measureGateOnFiles(format runfiles.Format, caseCount int) (resourceUsage, error) {
	var paths []string
	for seed, side := range []string{"baseline", "candidate"} {
		defer os.RemoveAll(b.resolvePath(side))
		path, err := format.Write(b.resolvePath(side), runfiles.Run{Cases: caseCount, Seed: uint64(seed)})
		if err != nil {
			return resourceUsage{}, err
		}
		paths = append(paths, path)
	}
	return b.measureGate(paths...)
}
