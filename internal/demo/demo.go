// Package demo runs a scripted scenario on all services with simulated providers, without API keys or network access.
package demo

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/loop"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/routing"
)

const (
	providerName     = "simulated"
	ephemeralAddress = "127.0.0.1:0"
)

// Options configures Run.
type Options struct {
	// Out receives the description of each step.
	Out io.Writer
	// Log receives the services' logs.
	Log *slog.Logger
	// EphemeralPorts selects ephemeral ports even if the default ports are available.
	EphemeralPorts bool
	// Exit makes Run return after the last step, instead of when its context is cancelled.
	Exit bool
}

// Run starts the services in a temporary data directory, runs the scenario, and serves until ctx is cancelled.
func Run(ctx context.Context, options Options) (err error) {
	dataDir, err := os.MkdirTemp("", "evalloop-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dataDir)

	sim, err := simulator.Start()
	if err != nil {
		return err
	}
	defer sim.Close()

	cfg := newBaseConfig(dataDir, sim.URL, options.EphemeralPorts)
	configureFreeModels(&cfg, sim)
	configurePaidModels(&cfg, sim)
	configureDiscovery(&cfg, sim)
	services, err := loop.Start(cfg, options.Log, time.Now)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, services.Close()) }()

	script := startScenario(options.Out, services, sim)
	defer script.load.Close()
	if err := script.runSteps(ctx); err != nil && ctx.Err() == nil {
		return err
	}

	if !options.Exit && ctx.Err() == nil {
		script.printExampleCommands()
		<-ctx.Done()
	}
	return nil
}

func newBaseConfig(dataDir, simulatorURL string, ephemeralPorts bool) config.Config {
	cfg := config.Default()
	cfg.DataDir = dataDir
	cfg.NATS.Listen = ephemeralAddress
	for _, address := range []*string{&cfg.Router.Listen, &cfg.Registry.Listen, &cfg.Collector.Listen} {
		if ephemeralPorts || !isAddressAvailable(*address) {
			*address = ephemeralAddress
		}
	}

	cfg.Router.Config = routing.Config{
		Providers: map[string]routing.ProviderConfig{providerName: {Type: "openai-compatible", BaseURL: simulatorURL}},
		Profiles:  map[string]routing.Profile{},
	}
	return cfg
}

func isAddressAvailable(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}
