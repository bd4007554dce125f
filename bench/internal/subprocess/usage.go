package subprocess

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of the CPU times in /proc/PID/stat.
const clockTick = 10 * time.Millisecond

// Usage is the total resource usage of a process and its direct children.
type Usage struct {
	CPU time.Duration
	// PeakMiB is the peak RSS since ResetPeakRSS.
	PeakMiB float64
}

// ReadUsage reads the usage of pid and its direct children from /proc. It requires Linux.
func ReadUsage(pid int) (Usage, error) {
	var total Usage
	for _, memberPID := range listProcessAndChildren(pid) {
		stat, err := os.ReadFile("/proc/" + memberPID + "/stat")
		if err != nil {
			return total, err
		}
		status, err := os.ReadFile("/proc/" + memberPID + "/status")
		if err != nil {
			return total, err
		}

		_, statAfterCommand, _ := strings.Cut(string(stat), ") ")
		statFields := strings.Fields(statAfterCommand)
		_, statusFromPeak, _ := strings.Cut(string(status), "VmHWM:")
		var userTicks, systemTicks, peakKiB int64
		if _, err := fmt.Sscan(statFields[11]+" "+statFields[12]+" "+statusFromPeak, &userTicks, &systemTicks, &peakKiB); err != nil {
			return total, fmt.Errorf("parsing /proc/%s (the process may have exited): %w", memberPID, err)
		}
		total.CPU += time.Duration(userTicks+systemTicks) * clockTick
		total.PeakMiB += float64(peakKiB) / 1024
	}
	return total, nil
}

// ResetPeakRSS resets Usage.PeakMiB of pid and its direct children to their current RSS.
func ResetPeakRSS(pid int) error {
	for _, memberPID := range listProcessAndChildren(pid) {
		if err := os.WriteFile("/proc/"+memberPID+"/clear_refs", []byte("5"), 0); err != nil {
			return err
		}
	}
	return nil
}

func listProcessAndChildren(pid int) []string {
	// If the process has exited, the caller gets an error when it accesses the process's other files.
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	return append(strings.Fields(string(children)), strconv.Itoa(pid))
}
