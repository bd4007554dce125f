// Package collector is the service that stores attempt events, publishes the live scorecard to the registry, and runs
// analysts' SQL queries.
package collector

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/stats/warehouse"
	"github.com/evalloop/evalloop/stats/warehouse/duckdb"
)

// FileName is the name of the DuckDB file in the data directory.
const FileName = "attempts.duckdb"

const natsClientName = "evalloop-collector"

// Service is a running collector.
type Service struct {
	// URL has the actual port, even if collector.listen specifies port 0.
	URL string
	// NATSURL is the address of the embedded NATS server, or empty if nats.url is set.
	NATSURL string

	// closers undo the steps of Start. Close calls them in reverse order.
	closers []func() error
}

// Start runs a collector until Close. cfg must be valid. An external NATS server and the registry may be unreachable.
func Start(cfg config.Config, log *slog.Logger, now func() time.Time) (*Service, error) {
	service := &Service{}
	if err := service.startComponents(cfg, log, now); err != nil {
		return nil, errors.Join(err, service.Close())
	}
	return service, nil
}

// openStore opens the DuckDB store in cfg.DataDir. It is the only function that depends on the implementation of
// warehouse.Store.
func openStore(cfg config.Config, log *slog.Logger, now func() time.Time) (warehouse.Store, error) {
	store, err := duckdb.Open(duckdb.Options{
		Path:       filepath.Join(cfg.DataDir, FileName),
		WindowSize: cfg.Collector.Window,
		ExportDir:  cfg.Collector.Export.Dir,
		Now:        now,
		Log:        log,
	})
	if err != nil {
		return nil, err
	}
	return store, nil
}

// startComponents starts each component after those that it depends on, so that Close stops it before them.
func (s *Service) startComponents(cfg config.Config, log *slog.Logger, now func() time.Time) error {
	store, err := openStore(cfg, log, now)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, store.Close)

	conn, err := s.connectNATS(cfg, log)
	if err != nil {
		return err
	}
	s.addCloser(conn.Close)
	stream, err := openEventStream(conn)
	if err != nil {
		return err
	}

	routes := httpserver.NewRoutes(httpserver.Options{Name: "collector", Log: log, Settings: cfg.Settings})
	metrics := newMetrics(routes.Metrics, store)
	ingester := newIngester(store, metrics, log)
	s.startGoroutine(ingester.Run)
	consumer := &consumer{stream: stream, ingester: ingester, metrics: metrics, log: log, now: now}
	s.startGoroutine(consumer.Run)

	registry := cfg.NewRegistryClient(cfg.Collector.Token)
	live := &liveScorecard{window: store, maxAge: cfg.Collector.MaxAge, now: now}
	publisher := &scorecardPublisher{live: live, stream: stream, registry: registry, metrics: metrics, log: log}
	s.startGoroutine(func(ctx context.Context) { publisher.Run(ctx, cfg.Collector.PublishEvery) })

	jobs, err := newMaintenance(cfg.Collector, store, newScoreMirror(store, registry), metrics, log)
	if err != nil {
		return err
	}
	s.startGoroutine(jobs.Run)

	shutdown, cancelReads := context.WithCancel(context.Background())
	// If routes.Start fails, this closer releases the context.
	s.addCloser(cancelReads)
	reads := &readRunner{metrics: metrics, shutdown: shutdown}
	(&attemptsHandler{ingester: ingester, stream: stream, now: now}).registerRoutes(routes)
	(&queryHandler{
		store:         store,
		live:          live,
		reads:         reads,
		metrics:       metrics,
		timeout:       cfg.Collector.QueryTimeout,
		refreshScores: jobs.refreshScores,
	}).registerRoutes(routes)
	(&exportHandler{store: store, js: stream.js, reads: reads, hasScheduledExport: hasScheduledExport(cfg.Collector)}).registerRoutes(routes)

	server, err := routes.Start(cfg.Collector.Listen)
	if err != nil {
		return err
	}
	s.URL = server.URL
	s.closers = append(s.closers, func() error {
		// The server waits for running requests, so cancel long reads first.
		cancelReads()
		return server.Close()
	})
	return nil
}

// connectNATS returns a connection to nats.url if it is set, and otherwise starts the embedded server and connects to it.
func (s *Service) connectNATS(cfg config.Config, log *slog.Logger) (*nats.Conn, error) {
	if cfg.NATS.URL != "" {
		return cfg.ConnectNATS(natsClientName, log)
	}

	embedded, err := cfg.StartEmbeddedNATS(log)
	if err != nil {
		return nil, err
	}
	s.NATSURL = embedded.URL
	s.addCloser(embedded.Close)
	return embedded.Connect(natsClientName, log)
}

// startGoroutine calls run in a goroutine. Close cancels its context and waits for it.
func (s *Service) startGoroutine(run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	s.addCloser(func() {
		cancel()
		running.Wait()
	})
}

func (s *Service) addCloser(closer func()) {
	s.closers = append(s.closers, func() error {
		closer()
		return nil
	})
}

// Close stores the batches that have been received, and stops the service. Unread messages remain in the stream.
func (s *Service) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}
