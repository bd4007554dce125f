package cmdutil

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
)

// service is the connection to the registry or to the collector.
type service struct {
	endpoint *Endpoint
	// getOptions creates the client options once, so that requests share a connection pool.
	getOptions func() ([]client.Option, error)
}

func newService(app *App, endpoint *Endpoint) *service {
	getOptions := sync.OnceValues(func() ([]client.Option, error) {
		certificates, err := app.LoadCertificates()
		if err != nil {
			return nil, err
		}
		httpClient := certificates.NewHTTPClient(endpoint.ResolveURL())
		return []client.Option{client.WithToken(app.ResolveToken()), client.WithHTTPClient(httpClient)}, nil
	})
	return &service{endpoint: endpoint, getOptions: getOptions}
}

// CallRegistry calls request with a registry client, within Timeout. It adds a hint for the user to common errors.
func (a *App) CallRegistry[T any](ctx context.Context, request func(context.Context, *client.Registry) (T, error)) (T, error) {
	var zero T
	tenant, err := a.resolveTenant()
	if err != nil {
		return zero, err
	}
	options, err := a.registry.getOptions()
	if err != nil {
		return zero, err
	}

	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	options = append(slices.Clip(options), client.WithTenant(tenant))
	response, err := request(ctx, client.NewRegistry(a.registry.endpoint.ResolveURL(), options...))
	return response, a.annotateError(a.registry.endpoint, err)
}

// CallCollector calls request with a collector client, within Timeout. It adds a hint for the user to common errors.
func (a *App) CallCollector[T any](ctx context.Context, request func(context.Context, *client.Collector) (T, error)) (T, error) {
	options, err := a.collector.getOptions()
	if err != nil {
		var zero T
		return zero, err
	}

	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	response, err := request(ctx, client.NewCollector(a.collector.endpoint.ResolveURL(), options...))
	return response, a.annotateError(a.collector.endpoint, err)
}

// FetchRecord returns the registry's record of the scorecard or run that ref identifies.
func (a *App) FetchRecord(ctx context.Context, ref string) (client.Record, error) {
	return a.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.Record, error) {
		return registry.GetRecord(ctx, ref)
	})
}

// annotateError adds a hint to an error from endpoint, and marks a 4xx response as an input error.
func (a *App) annotateError(endpoint *Endpoint, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s request timed out after %s; increase --timeout", endpoint.name, a.Timeout)
	}
	if opErr, found := errors.AsType[*net.OpError](err); found && opErr.Op == "dial" {
		return fmt.Errorf("%w\nStart it with `evalloop up` or `%s`, or set its URL with --%[2]s or %s", err, endpoint.name, endpoint.EnvVar)
	}
	if IsUnknownCAError(err) {
		return AddCAHint(err)
	}

	status := GetHTTPStatus(err)
	if status == http.StatusUnauthorized {
		err = fmt.Errorf("%w\nSet a token with --token or %s", err, TokenEnvVar)
	}
	if status >= http.StatusBadRequest && status < http.StatusInternalServerError {
		return cli.NewInputError(err)
	}
	return err
}

// IsUnknownCAError reports whether err is a TLS failure caused by an untrusted certificate authority.
func IsUnknownCAError(err error) bool {
	_, found := errors.AsType[x509.UnknownAuthorityError](err)
	return found
}

// AddCAHint appends to err how to trust a private certificate authority.
func AddCAHint(err error) error {
	return fmt.Errorf("%w\nSet the CA certificate file with --ca or %s", err, CAEnvVar)
}

// GetHTTPStatus returns the status of the service's error response in err, or 0 if err contains none.
func GetHTTPStatus(err error) int {
	if response, found := errors.AsType[*client.Error](err); found {
		return response.Status
	}
	return 0
}
