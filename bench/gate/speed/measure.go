//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"syscall"
	"time"
)

// resourceUsage has the times of the median round, and the maximum wall time and memory of all rounds.
type resourceUsage struct {
	wallTime, cpuTime, maxWallTime time.Duration
	peakMiB                        int64
}

func (b *benchmark) newEvalctlCommand(arguments ...string) *exec.Cmd {
	command := exec.Command(b.resolvePath("evalctl"), arguments...)
	command.Env = []string{}
	return command
}

func (b *benchmark) measureGate(arguments ...string) (resourceUsage, error) {
	// On Linux, a child's peak RSS starts at this process's peak, so reset that first.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return resourceUsage{}, err
	}

	rounds := make([]resourceUsage, max(1, *roundCount))
	var peakMiB int64
	for i := range rounds {
		command := b.newEvalctlCommand(append([]string{"gate"}, arguments...)...)
		start := time.Now()
		output, err := command.CombinedOutput()
		state := command.ProcessState
		// Random data may give any verdict except not_comparable.
		if code := state.ExitCode(); code < 0 || code == 2 {
			return resourceUsage{}, fmt.Errorf("%w\n%.1000s", err, output)
		}
		rounds[i] = resourceUsage{wallTime: time.Since(start), cpuTime: state.UserTime() + state.SystemTime()}
		peakMiB = max(peakMiB, state.SysUsage().(*syscall.Rusage).Maxrss>>10)
	}

	slices.SortFunc(rounds, func(a, b resourceUsage) int { return cmp.Compare(a.wallTime, b.wallTime) })
	usage := rounds[len(rounds)/2]
	usage.maxWallTime = rounds[len(rounds)-1].wallTime
	usage.peakMiB = peakMiB
	return usage, nil
}
