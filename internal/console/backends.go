package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/httpserver"
)

// docs/console.md documents these timeouts.
const (
	routerTimeout = 5 * time.Second
	// chartTimeout allows the collector to roll up a burst of events before it responds.
	chartTimeout = 15 * time.Second
	// registryTimeout allows a comparison of the largest scorecards.
	registryTimeout = time.Minute
	// queryTimeoutMargin is added to collector.queryTimeout, so that the collector's own timeout error arrives first.
	queryTimeoutMargin = 5 * time.Second
)

// maxConcurrentCalls bounds the backend calls that one page makes in parallel.
const maxConcurrentCalls = 4

// backend is a service that the console calls, at a URL from the config.
type backend struct {
	name, url string
	// configKey is the config key that sets url.
	configKey  string
	httpClient *http.Client
}

type backends struct {
	registry, collector backend
	// routers has at least one element.
	routers      []backend
	queryTimeout time.Duration
}

func newBackends(cfg config.Config) *backends {
	result := &backends{
		registry:     newBackend(cfg, "registry", "registry.url", cfg.Registry.BaseURL()),
		collector:    newBackend(cfg, "collector", "collector.url", cfg.Collector.BaseURL()),
		queryTimeout: cfg.Collector.QueryTimeout,
	}
	for _, routerURL := range cfg.Registry.Routers {
		result.routers = append(result.routers, newBackend(cfg, "router", "registry.routers", routerURL))
	}
	if len(result.routers) == 0 {
		result.routers = []backend{newBackend(cfg, "router", "router.url", cfg.Router.BaseURL())}
	}
	return result
}

func newBackend(cfg config.Config, name, configKey, baseURL string) backend {
	transport := cfg.Certificates.NewHTTPClient(baseURL).Transport
	if transport == nil {
		transport = http.DefaultTransport
	}
	switch name {
	case "collector":
		transport = challengeAuthTransport{next: transport}
	case "router":
		transport = challengeErrorTransport{next: challengeAuthTransport{next: transport}}
	}

	httpClient := &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return backend{name: name, url: strings.TrimSuffix(baseURL, "/"), configKey: configKey, httpClient: httpClient}
}

// formatURL returns the URL without credentials, or the config key if the URL is invalid.
func (b backend) formatURL() string {
	parsed, err := url.Parse(b.url)
	if err != nil {
		return b.configKey
	}
	parsed.User = nil
	return parsed.String()
}

// formatHost returns the result of formatURL without the scheme.
func (b backend) formatHost() string {
	_, host, _ := strings.Cut(b.formatURL(), "://")
	return host
}

// callWithTimeout runs call, and wraps any error other than a 4xx response in an unavailableError.
func callWithTimeout[T any](ctx context.Context, target backend, timeout time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	result, err := call(ctx)
	if clientErr, ok := errors.AsType[*client.Error](err); err == nil || (ok && clientErr.Status < http.StatusInternalServerError) {
		return result, err
	}
	return result, &unavailableError{backend: target, timeout: timeout, cause: err}
}

// callRegistry passes call a client with the user's token and tenant.
func callRegistry[T any](r *pageRequest, call func(context.Context, *client.Registry) (T, error)) (T, error) {
	target := r.backends.registry
	registry := client.NewRegistry(target.url,
		client.WithHTTPClient(target.httpClient), client.WithToken(r.secret), client.WithTenant(r.GetTenant()))
	return callWithTimeout(r.ctx, target, registryTimeout, func(ctx context.Context) (T, error) { return call(ctx, registry) })
}

// callCollector passes call a client with the user's token.
func callCollector[T any](r *pageRequest, timeout time.Duration, call func(context.Context, *client.Collector) (T, error)) (T, error) {
	target := r.backends.collector
	collector := client.NewCollector(target.url, client.WithHTTPClient(target.httpClient), client.WithToken(r.secret))
	return callWithTimeout(r.ctx, target, timeout, func(ctx context.Context) (T, error) { return call(ctx, collector) })
}

// callRouter passes call a client with the user's token. No user input reaches a router, so even a 4xx response means
// that the router is unavailable, unless it is an authentication challenge.
func callRouter(r *pageRequest, target backend, call func(context.Context, *client.Router) error) error {
	ctx, cancel := context.WithTimeout(r.ctx, routerTimeout)
	defer cancel()

	err := call(ctx, client.NewRouter(target.url, client.WithHTTPClient(target.httpClient), client.WithToken(r.secret)))
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errAuthChallenge):
		return httpserver.NewError(http.StatusForbidden,
			"the router at %s did not accept the token; configure the router and the registry with the same token file",
			target.formatHost())
	}
	return &unavailableError{backend: target, timeout: routerTimeout, cause: err}
}
