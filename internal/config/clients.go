package config

import (
	"cmp"
	"errors"
	"log/slog"
	"path/filepath"

	"github.com/nats-io/nats.go"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/httpserver"
)

// BaseURL returns a.URL if it is set, and otherwise the URL at which this machine reaches a.Listen.
func (a Address) BaseURL() string {
	scheme := "http://"
	if a.Secure {
		scheme = "https://"
	}
	return cmp.Or(a.URL, scheme+httpserver.ResolveDialAddress(a.Listen))
}

// NewRegistryClient returns a registry client that authenticates with token and trusts the configured CA.
func (c Config) NewRegistryClient(token string) *client.Registry {
	baseURL := c.Registry.BaseURL()
	return client.NewRegistry(baseURL, client.WithToken(token), client.WithHTTPClient(c.Certificates.NewHTTPClient(baseURL)))
}

// ConnectNATS connects to nats.url if it is set, and otherwise to the embedded server.
func (c Config) ConnectNATS(clientName string, log *slog.Logger) (*nats.Conn, error) {
	serverURL := cmp.Or(c.NATS.URL, bus.BuildURL(c.NATS.Listen, c.Certificates))
	return c.buildNATSSecurity().Connect(serverURL, clientName, log)
}

// StartEmbeddedNATS starts the deployment's embedded NATS server. It fails if tokens are configured but
// NATS has no password.
func (c Config) StartEmbeddedNATS(log *slog.Logger) (*bus.Server, error) {
	if c.TokenFile != "" && c.NATS.Password == "" {
		return nil, errors.New("tokens is set but NATS has no authentication, " +
			"so any local process could modify events and spend ledgers; set nats.user and nats.password in every service's config")
	}
	return bus.StartServer(bus.ServerOptions{
		Listen:   c.NATS.Listen,
		StoreDir: filepath.Join(c.DataDir, "nats"),
		Security: c.buildNATSSecurity(),
		Log:      log,
	})
}

func (c Config) buildNATSSecurity() bus.Security {
	return bus.Security{
		User:            c.NATS.User,
		Password:        c.NATS.Password,
		CredentialsFile: c.NATS.Credentials,
		Certificates:    c.Certificates,
	}
}
