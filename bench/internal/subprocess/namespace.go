package subprocess

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
)

const isolatedEnvVar = "EVALLOOP_BENCH_ISOLATED"

// IsIsolated reports whether this process was started by RunIsolated.
func IsIsolated() bool {
	return os.Getenv(isolatedEnvVar) != ""
}

// RunIsolated re-executes this program, with extraArgs appended, in a new network namespace that has
// only a loopback interface. It requires Linux, unshare and ip.
func RunIsolated(ctx context.Context, extraArgs ...string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	unshareArgs := []string{"-rn", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", executable}
	command := exec.CommandContext(ctx, "unshare", slices.Concat(unshareArgs, os.Args[1:], extraArgs)...)
	command.Env = append(os.Environ(), isolatedEnvVar+"=1")
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	if err := command.Run(); err != nil {
		return fmt.Errorf("running the benchmark in a network namespace: %w", err)
	}
	return nil
}

// StartIsolated is like Start, for a program that may listen on all interfaces or make outbound
// connections. It fails unless this process was started by RunIsolated and only loopback is up.
func StartIsolated(ctx context.Context, dir string, isReady func() bool, program string, args ...string) (*Process, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	if !IsIsolated() || slices.ContainsFunc(interfaces, isExternalInterface) {
		return nil, errors.New(program + " must run in a network namespace with only a loopback interface")
	}
	return Start(ctx, dir, isReady, program, args...)
}

func isExternalInterface(networkInterface net.Interface) bool {
	return networkInterface.Flags&net.FlagUp != 0 && networkInterface.Flags&net.FlagLoopback == 0
}
