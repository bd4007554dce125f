// Package gateway runs package routing as an HTTP service. It serves every format of package providers,
// publishes attempt events to NATS, and follows scorecards from the registry.
package gateway

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/state"
	"github.com/evalloop/evalloop/stats/publisher"
)

// Service is a running router.
type Service struct {
	URL string

	log *slog.Logger
	now func() time.Time
	// config is the config at startup. The router section that is in effect is current's.
	config config.Config
	store  state.Store

	current atomic.Pointer[generation]
	// draining counts the replaced generations that still serve requests.
	draining sync.WaitGroup

	metrics *metricsObserver
	// events is nil for a standalone router, which has no collector.
	events *publisher.Publisher
	server *httpserver.Server
	// cleanups run in reverse order when the service stops.
	cleanups []func()
}

// Start runs a router until Close. NATS, the collector and the registry need not be reachable.
func Start(cfg config.Config, log *slog.Logger, now func() time.Time) (*Service, error) {
	s := &Service{log: log, now: now, config: cfg, metrics: newMetricsObserver()}
	s.addCleanup(providers.CloseIdleConnections)
	if err := s.startComponents(); err != nil {
		s.runCleanups()
		return nil, err
	}
	return s, nil
}

func (s *Service) startComponents() error {
	section := s.config.Router
	conn, err := s.connectNATS()
	if err != nil {
		return err
	}
	s.store, err = state.NewNATS(conn, cmp.Or(section.Name, routing.DefaultName))
	if err != nil {
		return err
	}
	s.addCleanup(s.store.Close)

	first, err := s.newGeneration(section)
	if err != nil {
		return err
	}
	s.replaceGeneration(first)
	s.addCleanup(func() {
		s.replaceGeneration(nil)
		s.draining.Wait()
	})

	s.server, err = s.newRoutes().Start(section.Listen)
	if err != nil {
		return err
	}
	s.URL = s.server.URL

	pusher := &candidatesPusher{log: s.log, getGeneration: s.current.Load}
	s.startPeriodic(periodic.Job{Schedule: periodic.Every(candidatesCheckInterval), RunAtStart: true, Run: pusher.pushCandidatesIfChanged})
	return nil
}

func (s *Service) connectNATS() (*nats.Conn, error) {
	if s.config.Router.Standalone {
		return s.startPrivateNATS(filepath.Join(s.config.DataDir, "router", "nats"))
	}
	conn, err := s.config.ConnectNATS("router", s.log)
	if err != nil {
		return nil, err
	}
	s.addCleanup(conn.Close)
	s.events = publisher.New(conn, publisher.Options{Log: s.log})
	s.addCleanup(func() { s.events.Close() })
	return conn, nil
}

func (s *Service) startPrivateNATS(dir string) (*nats.Conn, error) {
	server, err := bus.StartServer(bus.ServerOptions{StoreDir: dir, Log: s.log})
	if err != nil {
		return nil, fmt.Errorf("starting the standalone router's NATS: %w", err)
	}
	s.addCleanup(server.Close)
	conn, err := server.Connect("router", s.log)
	if err != nil {
		return nil, err
	}
	s.addCleanup(conn.Close)
	return conn, nil
}

func (s *Service) listObservers() []routing.Observer {
	observers := []routing.Observer{s.metrics}
	if s.events != nil {
		observers = append(observers, &eventObserver{publisher: s.events})
	}
	return observers
}

// startPeriodic runs job in the background until the service stops.
func (s *Service) startPeriodic(job periodic.Job) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { periodic.Run(ctx, job) })
	s.addCleanup(func() {
		cancel()
		running.Wait()
	})
}

// Close waits for the requests in flight, and then publishes their events.
func (s *Service) Close() error {
	defer s.runCleanups()
	return s.server.Close()
}

func (s *Service) addCleanup(cleanup func()) {
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *Service) runCleanups() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}
