// Package client has the Go clients of the registry, the collector and the router,
// and the wire types of the first two.
package client

import (
	"cmp"
	"net/http"

	"github.com/evalloop/evalloop/schema"
)

// Error is a service's error response. Match it with errors.As.
type Error struct {
	Status   int             `json:"-"`
	Message  string          `json:"message"`
	Problems schema.Problems `json:"problems,omitempty"`
}

func (e *Error) Error() string {
	if len(e.Problems) > 1 {
		return e.Problems.Error()
	}
	return e.Message
}

// service sends requests to one server. Timeouts come from each call's context.
type service struct {
	name    string
	baseURL string
	// header is sent with every request.
	header http.Header
	http   *http.Client
}

// The default addresses of the services.
const (
	DefaultRouterAddress    = "127.0.0.1:8080"
	DefaultRegistryAddress  = "127.0.0.1:8787"
	DefaultCollectorAddress = "127.0.0.1:8788"

	DefaultRouterURL    = "http://" + DefaultRouterAddress
	DefaultRegistryURL  = "http://" + DefaultRegistryAddress
	DefaultCollectorURL = "http://" + DefaultCollectorAddress
)

// Option configures a client. An option with an empty value has no effect.
type Option func(*service)

// WithTenant sets the registry tenant of each request. The default is the token's tenant, or "default".
func WithTenant(tenant string) Option {
	return func(s *service) {
		if tenant != "" {
			s.header.Set("X-Tenant", tenant)
		}
	}
}

// WithToken sends token as the bearer token of each request.
func WithToken(token string) Option {
	return func(s *service) {
		if token != "" {
			s.header.Set("Authorization", "Bearer "+token)
		}
	}
}

// WithHTTPClient replaces http.DefaultClient, for example to trust a private CA.
func WithHTTPClient(client *http.Client) Option {
	return func(s *service) { s.http = cmp.Or(client, s.http) }
}

func newService(name, baseURL string, options []Option) service {
	s := service{name: name, baseURL: baseURL, header: http.Header{}, http: http.DefaultClient}
	for _, option := range options {
		option(&s)
	}
	return s
}
