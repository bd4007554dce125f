//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/evalloop/evalloop/internal/testkit/runfiles"
)

const startupTimeout = 30 * time.Second

// measureGateOnRefs gates a file against a ref that has two earlier versions.
func (b *benchmark) measureGateOnRefs(caseCount int) (resourceUsage, error) {
	nats, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
	if err != nil {
		return resourceUsage{}, err
	}
	nats.Start()
	defer nats.Shutdown()
	if !nats.ReadyForConnections(startupTimeout) {
		return resourceUsage{}, fmt.Errorf("NATS did not accept connections within startupTimeout=%v", startupTimeout)
	}

	registryURL, stop, err := b.startRegistry(nats.ClientURL())
	if err != nil {
		return resourceUsage{}, err
	}
	defer stop()

	const pushedVersions = 3
	for seed := uint64(0); ; seed++ {
		path, err := runfiles.FindFormat("scorecard").Write(b.resolvePath("candidate"), runfiles.Run{Cases: caseCount, Seed: seed})
		if err != nil {
			return resourceUsage{}, err
		}
		if seed == pushedVersions {
			return b.measureGate("speed", path, "--registry", registryURL)
		}
		if output, err := b.newEvalctlCommand("push", path, "--registry", registryURL).CombinedOutput(); err != nil {
			return resourceUsage{}, fmt.Errorf("evalctl push: %w\n%s", err, output)
		}
	}
}

func (b *benchmark) startRegistry(natsURL string) (registryURL string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	configPath := b.resolvePath("config.yaml")
	config := fmt.Appendf(nil, "dataDir: %q\nregistry: {listen: %q}\nnats: {url: %q}\n",
		b.resolvePath("data"), listener.Addr(), natsURL)
	if err := errors.Join(listener.Close(), os.WriteFile(configPath, config, 0o600)); err != nil {
		return "", nil, err
	}

	var stderr strings.Builder
	registry := exec.Command(b.resolvePath("registry"), "--config", configPath)
	registry.Env = []string{}
	registry.Stderr = &stderr
	if err := registry.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = registry.Process.Kill() // The process may have exited already.
		_ = registry.Wait()
	}

	registryURL = "http://" + listener.Addr().String()
	if !waitUntilReady(registryURL) {
		stop()
		return "", nil, fmt.Errorf("registry was not ready within startupTimeout=%v:\n%s", startupTimeout, &stderr)
	}
	return registryURL, stop, nil
}

func waitUntilReady(baseURL string) bool {
	for deadline := time.Now().Add(startupTimeout); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		response, err := http.Get(baseURL + "/readyz")
		if err != nil {
			continue
		}
		response.Body.Close()
		if response.StatusCode == http.StatusOK {
			return true
		}
	}
	return false
}
