// Package loop runs the router, the collector, the registry and NATS in one process. They communicate over HTTP and
// NATS, exactly as they do in separate processes.
package loop

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/collector"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/gateway"
	"github.com/evalloop/evalloop/internal/registry"
)

// Loop holds the running services.
type Loop struct {
	RouterURL, RegistryURL, CollectorURL string

	// closers is in start order.
	closers  []io.Closer
	router   *gateway.Service
	registry *registry.Service
	// defaultRouterToken is used if a config does not set router.token.
	defaultRouterToken string
}

// Start starts the services in dependency order. On failure it closes those that had started.
func Start(cfg config.Config, log *slog.Logger, now func() time.Time) (*Loop, error) {
	loop := &Loop{}
	if err := loop.startServices(cfg, log, now); err != nil {
		return nil, errors.Join(err, loop.Close())
	}
	return loop, nil
}

func (l *Loop) startServices(cfg config.Config, log *slog.Logger, now func() time.Time) error {
	if cfg.TokenFile != "" {
		l.defaultRouterToken = addInternalToken(&cfg, access.Router)
		collectorToken := addInternalToken(&cfg, access.Collector)
		registryToken := addInternalToken(&cfg, access.Application)
		cfg.Router.Token = cmp.Or(cfg.Router.Token, l.defaultRouterToken)
		cfg.Collector.Token = cmp.Or(cfg.Collector.Token, collectorToken)
		cfg.Registry.Token = cmp.Or(cfg.Registry.Token, registryToken)
	}
	if cfg.NATS.URL == "" {
		if err := l.startNATS(&cfg, log); err != nil {
			return err
		}
	}

	registryService, err := registry.Start(cfg, log, now)
	if err != nil {
		return fmt.Errorf("starting the registry: %w", err)
	}
	l.closers = append(l.closers, registryService)
	l.registry = registryService
	l.RegistryURL = registryService.URL
	cfg.Registry.URL = cmp.Or(cfg.Registry.URL, l.RegistryURL)

	collectorService, err := collector.Start(cfg, log, now)
	if err != nil {
		return fmt.Errorf("starting the collector: %w", err)
	}
	l.closers = append(l.closers, collectorService)
	l.CollectorURL = collectorService.URL

	routerService, err := gateway.Start(cfg, log, now)
	if err != nil {
		return fmt.Errorf("starting the router: %w", err)
	}
	l.closers = append(l.closers, routerService)
	l.router = routerService
	l.RouterURL = routerService.URL

	// The registry started first, so it does not yet know the ports that the other services bound.
	cfg.Collector.URL = cmp.Or(cfg.Collector.URL, l.CollectorURL)
	cfg.Router.URL = cmp.Or(cfg.Router.URL, l.RouterURL)
	l.registry.SetRouterURL(cfg.Router.URL)
	l.registry.Console.SetServiceAddresses(cfg)
	return nil
}

// startNATS starts the embedded server, and sets its URL and credentials in cfg.
func (l *Loop) startNATS(cfg *config.Config, log *slog.Logger) error {
	// Tokens do not protect NATS, which stores the response cache and the spend ledgers.
	if cfg.TokenFile != "" && cfg.NATS.Password == "" {
		cfg.NATS.User = "evalloop"
		cfg.NATS.Password = rand.Text()
	}

	server, err := cfg.StartEmbeddedNATS(log)
	if err != nil {
		return err
	}
	l.closers = append(l.closers, closerFunc(server.Close))
	cfg.NATS.URL = server.URL
	return nil
}

// addInternalToken adds a service token to cfg. The token exists only in this process's memory.
func addInternalToken(cfg *config.Config, role access.Role) (secret string) {
	token := access.Token{Name: "built-in " + string(role), Tenant: access.DefaultTenant, Role: role}
	secret = access.GenerateSecret(&token)
	cfg.InternalTokens = append(cfg.InternalTokens, token)
	return secret
}

// Reload applies cfg to the router.
func (l *Loop) Reload(cfg config.Config) error {
	cfg.Router.Token = cmp.Or(cfg.Router.Token, l.defaultRouterToken)
	return l.router.Reload(cfg)
}

// Close stops the registry's runs, which call the router, and then the services in reverse start order, so that the
// router can flush its events to NATS.
func (l *Loop) Close() error {
	if l.registry != nil {
		l.registry.StopRuns()
	}

	var errs []error
	for _, closer := range slices.Backward(l.closers) {
		errs = append(errs, closer.Close())
	}
	return errors.Join(errs...)
}

// closerFunc adapts a function that cannot fail to io.Closer.
type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}
