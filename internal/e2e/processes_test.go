package e2e

import (
	"fmt"
	"testing"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

func TestMain(m *testing.M) { fleet.Main(m) }

// serviceProcesses is the three services and an external NATS server, each in its own process.
type serviceProcesses map[fleet.Service]*fleet.Process

func startProcesses(t testing.TB, sim *simulator.Server, routerYAML string) serviceProcesses {
	natsAddress := fleet.ReserveAddress(t)
	addresses := map[fleet.Service]string{
		fleet.Registry:  fleet.ReserveAddress(t),
		fleet.Collector: fleet.ReserveAddress(t),
		fleet.Router:    fleet.ReserveAddress(t),
	}
	configText := fmt.Sprintf("dataDir: data\nnats: {url: \"nats://%s\"}\nregistry: {listen: %q}\ncollector: {listen: %q}\n%s",
		natsAddress, addresses[fleet.Registry], addresses[fleet.Collector], buildRouterSection(addresses[fleet.Router], sim, routerYAML))

	processes := serviceProcesses{fleet.NATS: fleet.NewNATS(t, natsAddress, "")}
	for service, address := range addresses {
		processes[service] = fleet.New(t, service, address, configText)
	}
	processes.startServices(fleet.NATS, fleet.Registry, fleet.Collector, fleet.Router)
	return processes
}

// startServices starts each service after the previous one is ready.
func (p serviceProcesses) startServices(services ...fleet.Service) {
	for _, service := range services {
		fleet.Start(p[service])
	}
}

func (p serviceProcesses) killServices(services ...fleet.Service) {
	for _, service := range services {
		p[service].Kill()
	}
}
