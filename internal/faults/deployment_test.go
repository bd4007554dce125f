package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

// paidCallUSD is both the reservation and the actual cost of a call to the model "paid".
const paidCallUSD = 0.01

// topology selects the engines of a deployment.
type topology struct {
	// natsNodeCount is the number of external NATS servers. With 0, the collector embeds NATS.
	natsNodeCount int
	// postgresURL selects two registry replicas on PostgreSQL. With "", there is one registry on SQLite.
	postgresURL string
}

// deployment is a router, a collector, the registry replicas and NATS. Each process has its own directory, as if it
// ran on its own machine.
type deployment struct {
	t                     *testing.T
	sim                   *simulator.Server
	router, collector     *fleet.Process
	registries, natsNodes []*fleet.Process
	// natsAddresses is parallel to natsNodes. With embedded NATS it has one element.
	natsAddresses []string
}

// workloadRouterYAML makes the profile "paid" use the paid model while the ledger is available, and free models otherwise.
const workloadRouterYAML = `
  scorecards: [` + versionedSource + `]
  spend: {dailyUsd: 100000, perCaller: {dailyUsd: 50000}}
  rateLimit: {max: 1000000, window: 10s}
  free: {provider: sim, fast: [flaky, steady]}
  profiles:
    paid: {paid: {provider: sim, models: [paid], allow: true, first: true}}
    best: {quality: {task: t, metric: m}}
`

// newDeployment configures the processes, but does not start them.
func newDeployment(t *testing.T, engines topology) *deployment {
	d := &deployment{t: t, sim: startSimulator(t)}
	for range max(1, engines.natsNodeCount) {
		d.natsAddresses = append(d.natsAddresses, fleet.ReserveAddress(t))
	}
	natsYAML := fmt.Sprintf("nats: {listen: %q}\n", d.natsAddresses[0])
	if engines.natsNodeCount > 0 {
		natsYAML = fmt.Sprintf("nats: {url: %q}\n", d.buildNATSURL())
		d.natsNodes = newNATSNodes(t, d.natsAddresses)
	}

	replicaCount := 1
	if engines.postgresURL != "" {
		replicaCount = 2
	}
	for range replicaCount {
		address := fleet.ReserveAddress(t)
		configText := fmt.Sprintf("dataDir: data\n%sregistry: {listen: %q, database: %q}\n", natsYAML, address, engines.postgresURL)
		d.registries = append(d.registries, fleet.New(t, fleet.Registry, address, configText))
	}

	backendsYAML := fmt.Sprintf("%sregistry: {url: %q}\n", natsYAML, d.registries[0].URL)
	address := fleet.ReserveAddress(t)
	d.collector = fleet.New(t, fleet.Collector, address, fmt.Sprintf("dataDir: data\n%scollector: {listen: %q}\n", backendsYAML, address))
	d.router = newRouter(t, d.sim, backendsYAML, workloadRouterYAML)
	return d
}

// newNATSNodes configures a cluster, or a single server if there is one address.
func newNATSNodes(t *testing.T, addresses []string) []*fleet.Process {
	if len(addresses) == 1 {
		return []*fleet.Process{fleet.NewNATS(t, addresses[0], "")}
	}

	var routes []string
	for range addresses {
		routes = append(routes, fleet.ReserveAddress(t))
	}
	var nodes []*fleet.Process
	for i, address := range addresses {
		cluster := fmt.Sprintf(`cluster {name: faults, listen: %q, routes: ["nats://%s"]}`, routes[i], strings.Join(routes, `", "nats://`))
		nodes = append(nodes, fleet.NewNATS(t, address, cluster))
	}
	return nodes
}

// newRouter configures a router. backendsYAML holds the sections nats and registry; routerYAML extends the section router.
func newRouter(t *testing.T, sim *simulator.Server, backendsYAML, routerYAML string) *fleet.Process {
	const format = "dataDir: data\n%srouter:\n  listen: %s\n  providers: {sim: {type: openai-compatible, baseUrl: %q, apiKey: key}}%s"
	address := fleet.ReserveAddress(t)
	return fleet.New(t, fleet.Router, address, fmt.Sprintf(format, backendsYAML, address, sim.URL, routerYAML))
}

func startSimulator(t *testing.T) *simulator.Server {
	sim := must(simulator.Start())
	t.Cleanup(sim.Close)
	sim.SetModel("flaky", simulator.Behaviour{FailEvery: 3})
	sim.SetModel("steady", simulator.Behaviour{})
	sim.SetModel("paid", simulator.Behaviour{CompletionPrice: paidCallUSD / 1000, CompletionTokens: 1000})
	return sim
}

func (d *deployment) buildNATSURL() string {
	return "nats://" + strings.Join(d.natsAddresses, ",nats://")
}

// listBackends returns every process other than the router, which must tolerate the loss of any of them.
func (d *deployment) listBackends() []*fleet.Process {
	return append(slices.Concat(d.natsNodes, d.registries), d.collector)
}

// startProcesses starts every process that is not running.
func (d *deployment) startProcesses() {
	fleet.Start(d.listBackends()...)
	fleet.Start(d.router)
}

func (d *deployment) connectJetStream() jetstream.JetStream {
	conn := must(bus.Connect(d.buildNATSURL(), "audit", testkit.NewLogger(d.t)))
	d.t.Cleanup(conn.Close)
	return must(jetstream.New(conn))
}

func (d *deployment) newCollectorClient() *client.Collector {
	return client.NewCollector(d.collector.URL, client.WithHTTPClient(httpClient))
}

// countAttempts returns the number of stored attempts that match the SQL condition.
func (d *deployment) countAttempts(condition string) (int64, error) {
	result, err := d.newCollectorClient().RunQuery(d.t.Context(), "select count(*) from attempts where "+condition)
	if err != nil {
		return 0, err
	}
	return result.Rows[0][0].(json.Number).Int64()
}
