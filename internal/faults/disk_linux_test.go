package faults

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

// tmpfsDisk is a 64 MiB file system that the test can fill.
type tmpfsDisk struct {
	t          *testing.T
	fillerPath string
}

// mountTmpfs mounts a disk at path, relative to the directory of process, which must not have started.
func mountTmpfs(t *testing.T, process *fleet.Process, path string) tmpfsDisk {
	dir := filepath.Join(process.Dir, path)
	must(0, os.MkdirAll(dir, 0o700))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64m"); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() {
		process.Kill()
		must(0, syscall.Unmount(dir, syscall.MNT_DETACH))
	})
	return tmpfsDisk{t: t, fillerPath: filepath.Join(dir, "filler")}
}

// fillUntil fills the disk, and refills any space that the service frees, until condition returns true.
func (d tmpfsDisk) fillUntil(description string, condition func() bool) {
	d.t.Helper()
	file := must(os.OpenFile(d.fillerPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer file.Close()

	block := make([]byte, 1<<20)
	testkit.WaitUntil(d.t, description, func() bool {
		var err error
		for err == nil {
			_, err = file.Write(block)
		}
		if !errors.Is(err, syscall.ENOSPC) {
			d.t.Fatal(err)
		}
		return condition()
	})
}

func (d tmpfsDisk) freeSpace() { must(0, os.Remove(d.fillerPath)) }

func TestFullDisk_RejectsWritesWithCauseAndLosesNoData(t *testing.T) {
	setUpFaultTest(t)
	getRegistry := func(d *deployment) *fleet.Process { return d.registries[0] }
	getCollector := func(d *deployment) *fleet.Process { return d.collector }

	for name, test := range map[string]struct {
		topology   topology
		getProcess func(*deployment) *fleet.Process
		mountPath  string
		// isRejectingWrites receives what the process has logged since the disk was filled.
		isRejectingWrites func(d *deployment, log string) bool
	}{
		"registry":      {topology{}, getRegistry, "data", isRejectingVersions},
		"collector":     {topology{natsNodeCount: 1}, getCollector, "data", isRejectingEvents},
		"embedded NATS": {topology{}, getCollector, "data/nats", hasNATSStopped},
		"collector and NATS": {topology{}, getCollector, "data", func(d *deployment, log string) bool {
			return isRejectingEvents(d, log) && hasNATSStopped(d, log)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDeployment(t, test.topology)
			process := test.getProcess(d)
			disk := mountTmpfs(t, process, test.mountPath)
			w := d.startWorkload()
			random := newSeededRand()

			for round := range selectByRunLength(2, 12) {
				logOffset := len(process.ReadLog())
				disk.fillUntil("writes are rejected", func() bool { return test.isRejectingWrites(d, process.ReadLog()[logOffset:]) })
				sleepRandomly(random, selectByRunLength(time.Second, 5*time.Second))
				// In even rounds the process must recover without a restart.
				if round%2 == 1 {
					restartOnFullDisk(t, process)
					sleepRandomly(random, time.Second)
				}
				disk.freeSpace()
				fleet.Start(process)
				w.waitForProgress()
			}

			w.stopAndAudit()
		})
	}
}

// restartOnFullDisk kills process and starts it again. It may fail to start, but must then log the cause.
func restartOnFullDisk(t *testing.T, process *fleet.Process) {
	process.Kill()
	if !process.TryStart() && !strings.Contains(strings.ToLower(process.ReadLogTail(3)), "space") {
		t.Errorf("%s failed to start, but its log does not mention disk space: %s", process, process.ReadLogTail(3))
	}
}

func isRejectingVersions(d *deployment, _ string) bool {
	card := buildScorecardJSON("probe", "probe", int(time.Now().UnixMilli()), time.Now().UTC().Format(time.DateOnly))
	if !isDiskFullResponse(d.t, postJSON(d.registries[0].URL+"/scorecards", card)) {
		return false
	}
	if result := sendGet(fmt.Sprintf("%s/scorecards/%s@1", d.registries[0].URL, versionedSource)); result.status != http.StatusOK {
		d.t.Fatalf("read on a full disk: status = %d, expected 200: %s", result.status, result.body)
	}
	return true
}

func isRejectingEvents(d *deployment, _ string) bool {
	const event = `{"provider":"probe","model":"probe","phase":"free","outcome":"ok","ms":1}`
	return isDiskFullResponse(d.t, postJSON(d.collector.URL+"/attempts", event))
}

// isDiskFullResponse returns false for a successful response, and fails the test for any error other than a full disk.
func isDiskFullResponse(t *testing.T, result httpResult) bool {
	if result.status/100 == 2 {
		return false
	}
	if result.status != http.StatusInsufficientStorage || !strings.Contains(result.body, "is full") {
		t.Fatalf("write on a full disk: status = %d, expected 507 with the cause: %s", result.status, result.body)
	}
	return true
}

func hasNATSStopped(_ *deployment, log string) bool {
	return strings.Contains(log, "NATS server failed to write") && strings.Contains(log, "no space left on device")
}
