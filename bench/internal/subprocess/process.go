// Package subprocess starts the child processes of the benchmarks, measures their resource usage, and
// isolates third-party gateways in a network namespace.
package subprocess

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	startTimeout      = time.Minute
	stopTimeout       = 3 * time.Second
	readyPollInterval = 2 * time.Millisecond
	// outputTailBytes is how much of a failed program's output is included in the error.
	outputTailBytes = 2 << 10
)

// Process is a running child process.
type Process struct {
	PID int

	terminate context.CancelFunc
	exited    chan struct{}
}

// Start runs program in dir, and returns once isReady returns true. The program gets an empty
// environment, so it cannot read a provider's API key.
func Start(ctx context.Context, dir string, isReady func() bool, program string, args ...string) (*Process, error) {
	outputFile, err := os.CreateTemp(dir, "output-")
	if err != nil {
		return nil, err
	}
	defer outputFile.Close()

	processCtx, terminate := context.WithCancel(ctx)
	command := exec.CommandContext(processCtx, program, args...)
	command.Dir = dir
	command.Env = []string{}
	command.Stdout = outputFile
	command.Stderr = outputFile
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = stopTimeout
	if err := command.Start(); err != nil {
		terminate()
		return nil, err
	}
	process := &Process{PID: command.Process.Pid, terminate: terminate, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // The program's output explains an early exit.
		terminate()
		close(process.exited)
	}()

	deadline := time.Now().Add(startTimeout)
	for processCtx.Err() == nil && time.Now().Before(deadline) {
		if isReady() {
			return process, nil
		}
		time.Sleep(readyPollInterval)
	}
	process.Stop()
	output, _ := os.ReadFile(outputFile.Name()) // A read error must not hide the startup failure.
	return nil, fmt.Errorf("%s exited or timed out before it was ready; output:\n%s", program, output[max(0, len(output)-outputTailBytes):])
}

// Stop terminates the process and waits for it to exit. It is a no-op on a nil Process.
func (p *Process) Stop() {
	if p != nil {
		p.terminate()
		<-p.exited
	}
}

// FindFreeAddresses returns count loopback addresses with distinct unused ports.
func FindFreeAddresses(count int) ([]string, error) {
	var addresses []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
