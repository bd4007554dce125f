// Package fleet runs Evalloop's services and NATS as real processes, for tests that kill them.
package fleet

import (
	"os"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/collector"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/gateway"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/serve"
)

// Service is what a process runs.
type Service string

// The services. NATS is the stock server, as an operator would run it.
const (
	Router    Service = "router"
	Collector Service = "collector"
	Registry  Service = "registry"
	NATS      Service = "nats"
)

// ServiceVariable is the environment variable that makes the test binary run a service.
const ServiceVariable = "EVALLOOP_TEST_SERVICE"

// Main implements TestMain: it runs the service that ServiceVariable names, or the tests if it is unset. Reusing the test
// binary avoids linking four more binaries.
func Main(m *testing.M) {
	command := new(cobra.Command)
	switch Service(os.Getenv(ServiceVariable)) {
	case Router:
		cli.Main(serve.NewCommand(command, gateway.Start))
	case Collector:
		cli.Main(serve.NewCommand(command, collector.Start))
	case Registry:
		cli.Main(serve.NewCommand(command, registry.Start))
	case NATS:
		command.RunE = runNATS
		cli.Main(command)
	default:
		m.Run()
	}
}

func runNATS(*cobra.Command, []string) error {
	options, err := server.ProcessConfigFile(config.DefaultFile)
	if err != nil {
		return err
	}
	node, err := server.NewServer(options)
	if err != nil {
		return err
	}
	node.ConfigureLogger()
	node.Start()
	node.WaitForShutdown()
	return nil
}
