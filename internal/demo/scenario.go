package demo

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/loop"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/routing"
)

// waitTimeout bounds each wait for a service, so that a failure ends the demo.
const waitTimeout = time.Minute

// scenario drives the running services through their public APIs, and prints the results.
type scenario struct {
	out       io.Writer
	services  *loop.Loop
	sim       *simulator.Server
	router    *client.Router
	registry  *client.Registry
	collector *client.Collector
	load      *loadGenerator
}

// startScenario starts the load generator, which the caller must close.
func startScenario(out io.Writer, services *loop.Loop, sim *simulator.Server) *scenario {
	router := client.NewRouter(services.RouterURL)
	return &scenario{
		out:       out,
		services:  services,
		sim:       sim,
		router:    router,
		registry:  client.NewRegistry(services.RegistryURL),
		collector: client.NewCollector(services.CollectorURL),
		load:      startLoadGenerator(router, liveProfile),
	}
}

func (s *scenario) runSteps(ctx context.Context) error {
	s.printLine("Evalloop demo. The models are simulated; the router, NATS, the collector and the registry are real.")
	for _, step := range []func(context.Context) error{
		s.showLiveOrdering,
		s.showFailover,
		s.showQualityOrdering,
		s.showDiscovery,
		s.seedConsoleData,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}

	s.load.setInterval(idleCallInterval)
	return nil
}

// waitForOrder polls the order of profile until isDone returns true, or for at most waitTimeout.
func (s *scenario) waitForOrder(
	ctx context.Context, profile string, pollInterval time.Duration, isDone func(routing.Order) bool,
) (routing.Order, error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()

	for {
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
		order, err := s.router.GetOrder[routing.Order](ctx, profile)
		if err != nil {
			return order, fmt.Errorf("waiting for the order of profile %q to change: %w", profile, err)
		}
		if isDone(order) {
			return order, nil
		}
	}
}

func (s *scenario) printLine(format string, args ...any) {
	fmt.Fprintf(s.out, format+"\n", args...)
}

func (s *scenario) printOrder(order routing.Order) {
	for i, model := range order.Lists[0].Models {
		s.printLine("   %d. %-18s %s", i+1, model.ID, model.Reason)
	}
}

func (s *scenario) printExampleCommands() {
	s.printLine(`
The services run with light traffic until Ctrl-C, which deletes their data. In another terminal, try:

  curl -si %[1]s/v1/chat/completions -d '{"model": "translate", "messages": [{"role": "user", "content": "Hello"}]}'
  curl -s '%[1]s/order?profile=reliable'

And with evalctl (in a clone: go install ./cmd/evalctl):

  export EVALLOOP_REGISTRY=%[2]s EVALLOOP_COLLECTOR=%[3]s
  evalctl query "select model, outcome, count(*) as attempts, median(ms) as ms from attempts group by all order by all"
  evalctl diff lodestone-live@1 lodestone-live
  evalctl missing lodestone --task translate
  evalctl list`, s.services.RouterURL, s.services.RegistryURL, s.services.CollectorURL)
}
