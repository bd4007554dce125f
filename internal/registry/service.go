// Package registry is the service that versions scorecards and candidates, gates and labels them, executes
// evaluation runs, and feeds the current scorecards to routers.
//
// This package only constructs the components, runs their background jobs and owns the metrics. Package api has the
// HTTP routes; documents, definitions, labels, runs, schedules, claims, webhooks and views have the rules; and store
// has the SQL.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/console"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/internal/registry/api"
)

// Service is a running registry.
type Service struct {
	// URL has the actual port, even if the config requested port 0.
	URL string
	// Console serves the web pages.
	Console *console.Console

	components *components
	routes     *httpserver.Routes
	jobs       sync.WaitGroup
	close      func() error
}

// Start opens the database and serves on cfg.Registry.Listen. It succeeds even if NATS is unreachable.
func Start(cfg config.Config, log *slog.Logger, now func() time.Time) (*Service, error) {
	if err := httpserver.ValidateListenAddress(cfg.Registry.Listen, cfg.TokenFile != ""); err != nil {
		return nil, fmt.Errorf("registry.listen: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	components, err := openComponents(ctx, cfg, log, now)
	if err != nil {
		cancel()
		return nil, err
	}

	s := &Service{Console: console.New(cfg, now), components: components}
	s.routes = api.NewRoutes(components.services, api.Options{
		Log:       log,
		Settings:  cfg.Settings,
		Console:   s.Console,
		Now:       now,
		LogOutage: components.errorLog.logError,
	})
	components.metrics.registerCollectors(s.routes.Metrics, components.cache)
	server, err := s.routes.Start(cfg.Registry.Listen)
	if err != nil {
		cancel()
		return nil, errors.Join(err, s.releaseResources())
	}

	s.URL = server.URL
	cfg.Registry.URL = cmp.Or(cfg.Registry.URL, server.URL)
	s.Console.SetServiceAddresses(cfg)
	s.close = sync.OnceValue(func() error {
		cancel()
		return errors.Join(server.Close(), s.releaseResources())
	})
	components.releaseStaleLeases(ctx)
	for _, job := range components.listJobs() {
		s.jobs.Go(func() { periodic.Run(ctx, job) })
	}
	return s, nil
}

// SetRouterURL overrides router.url, for a router that starts after the registry on a dynamically assigned port.
func (s *Service) SetRouterURL(url string) {
	s.components.environment.SetRouterURL(url)
}

// StopRuns interrupts this replica's runs, which another replica or the next start resumes, and starts no more.
// Call it before stopping the router: during a slow router shutdown the runs would wait, and eventually fail.
func (s *Service) StopRuns() {
	s.components.worker.Stop()
}

// Close ends long polls immediately, waits for other requests, interrupts runs like StopRuns, and closes the database.
func (s *Service) Close() error { return s.close() }

// releaseResources waits for the background work, and closes the components. The context of the jobs must already be
// cancelled.
func (s *Service) releaseResources() error {
	s.jobs.Wait()
	s.components.worker.Wait()
	s.components.updates.Close()
	s.Console.Close()
	return s.components.db.Close()
}
