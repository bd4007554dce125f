package runs

import (
	"sync/atomic"
	"time"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/definitions"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/pipelines/trace/sources"
)

// Environment supplies the definitions, router, targets and trace sources that each tenant's runs may use.
type Environment struct {
	Config config.Runs
	// RouterToken is used for tenants that Policy allows and that have no entry in Config.TenantTokens.
	RouterToken  string
	Certificates *access.Certificates
	Policy       auth.TenantPolicy
	Definitions  *definitions.Service
	Now          func() time.Time

	routerURL atomic.Pointer[string]
}

// SetRouterURL sets the router that later model calls use. It must be called before any other method.
func (e *Environment) SetRouterURL(url string) {
	e.routerURL.Store(&url)
}

// NewRouter returns the router client for tenant. A tenant never gets another tenant's token, and hence its budget.
func (e *Environment) NewRouter(tenant string) chat.Router {
	url := *e.routerURL.Load()
	token := e.Config.TenantTokens[tenant]
	if token == "" && e.Policy.IsAllowed(tenant, nil) {
		token = e.RouterToken
	}
	return chat.Router{URL: url, Token: token, TLS: e.Certificates.NewClientConfigForURL(url)}
}

func (e *Environment) buildPipelineEnv(tenant string) pipelines.Env {
	env := pipelines.Env{
		Resolve: e.Definitions.NewResolver(tenant),
		Router:  e.NewRouter(tenant),
		Now:     e.Now,
		Host:    harness.Host{Targets: map[string]harness.Target{}},
		Sources: map[string]trace.Source{},
	}
	for name, target := range e.Config.Targets {
		if e.Policy.IsAllowed(tenant, target.Tenants) {
			env.Targets[name] = target.Target
		}
	}
	for name, source := range e.Config.Sources {
		if e.Policy.IsAllowed(tenant, source.Tenants) {
			env.Sources[name] = sources.New(source.SourceConfig)
		}
	}
	return env
}
