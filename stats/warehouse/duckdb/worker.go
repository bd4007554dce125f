package duckdb

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/evalloop/evalloop/stats/warehouse"
)

// workerProcessName is argv[0] of a worker.
const workerProcessName = "evalloop-query"

// workerEnvAllowlist lists the environment variables that a worker inherits. Others may contain keys and tokens.
var workerEnvAllowlist = []string{"GOMAXPROCS", "GOCOVERDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"}

// worker is a subprocess that runs one query at a time. DuckDB cannot limit or interrupt every step of a query, but a
// process can be measured and killed.
type worker struct {
	command *exec.Cmd
	stdin   *gob.Encoder
	stdout  *gob.Decoder
	tempDir string
}

func startWorkerProcess(config workerConfig) (*worker, error) {
	executable, err := findExecutable()
	if err != nil {
		return nil, err
	}
	command := &exec.Cmd{
		Path:   executable,
		Args:   []string{workerProcessName},
		Env:    buildWorkerEnv(),
		Stderr: os.Stderr,
		// In its own process group, the worker gets no terminal signals. It exits when it is killed or its stdin closes.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}

	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the query worker process: %w", err)
	}

	started := &worker{command: command, stdin: gob.NewEncoder(stdin), stdout: gob.NewDecoder(stdout), tempDir: config.TempDir}
	_ = started.stdin.Encode(config) // If the process has exited, awaitResponse reports it.
	return started, nil
}

func findExecutable() (string, error) {
	if runtime.GOOS == "linux" {
		// This path still refers to the running program after an upgrade has replaced its file.
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// buildWorkerEnv returns the environment variables in workerEnvAllowlist. It never returns nil, which exec.Cmd would interpret
// as the whole environment.
func buildWorkerEnv() []string {
	env := []string{}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains(workerEnvAllowlist, name) {
			env = append(env, entry)
		}
	}
	return env
}

// awaitResponse returns the worker's next response, calling checkLimits every pollInterval while it waits. On any error it
// stops the worker.
func (w *worker) awaitResponse(ctx context.Context, checkLimits func() error) (workerResponse, error) {
	var response workerResponse
	decoded := make(chan error, 1)
	go func() { decoded <- w.stdout.Decode(&response) }()

	var err error
	for ticks := time.Tick(pollInterval); err == nil; {
		select {
		case decodeErr := <-decoded:
			if decodeErr == nil {
				return response, nil
			}
			w.stop()
			return workerResponse{}, warehouse.NewQueryError("the query worker process exited (%v), probably because it ran out of memory; %s",
				w.command.ProcessState, warehouse.RollupHint)
		case <-ticks:
			err = checkLimits()
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	w.stop()
	<-decoded //nolint:errcheck // The error only reports that the pipe was closed.
	return workerResponse{}, err
}

// measureResidentBytes returns the worker's anonymous resident memory, or 0 on a system without /proc.
func (w *worker) measureResidentBytes() uint64 {
	return readProcessStatus(w.command.Process.Pid).RssAnon
}

func readProcessStatus(pid int) (status procfs.ProcStatus) {
	if process, err := procfs.NewProc(pid); err == nil {
		status, _ = process.NewStatus()
	}
	return status
}

func (w *worker) stop() {
	// The process may have exited already, and the next Open removes any remaining temporary files.
	_ = w.command.Process.Kill()
	_ = w.command.Wait()
	_ = os.RemoveAll(w.tempDir)
}
