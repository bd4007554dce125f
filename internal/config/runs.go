package config

import (
	"time"

	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/trace"
)

// Runs is the part of the registry section that configures runs. An API request can use only the
// endpoints that are named here.
type Runs struct {
	// MaxRuns is the number of runs that a replica executes concurrently. With 0, it executes none.
	MaxRuns int `yaml:"maxRuns"`
	// RunLease is the lease duration of a run. After a crash, another replica takes over when it expires.
	RunLease time.Duration `yaml:"runLease"`
	// KeepDraftTrials is the trial retention of a run that published no version. 0 is indefinite.
	KeepDraftTrials time.Duration `yaml:"keepDraftTrials"`
	// KeepVersionTrials is the trial retention of a run whose version is not the latest. 0 is indefinite.
	KeepVersionTrials time.Duration `yaml:"keepVersionTrials"`
	// TenantTokens maps each tenant to the token that its runs send to the router.
	TenantTokens map[string]string      `yaml:"tenantTokens"`
	Targets      map[string]Endpoint    `yaml:"targets"`
	Sources      map[string]TraceSource `yaml:"sources"`
	Webhooks     map[string]Endpoint    `yaml:"webhooks"`
}

var defaultRuns = Runs{MaxRuns: 4, RunLease: 15 * time.Second, KeepDraftTrials: 30 * 24 * time.Hour}

// Endpoint is a URL to which the registry may send POST requests.
type Endpoint struct {
	harness.Target `yaml:",inline"`
	// Tenants may use the endpoint. If it is empty and tokens are configured, only the default tenant may.
	Tenants []string `yaml:"tenants"`
}

// TraceSource is a server from which the registry may read traces, and to which it writes their scores.
type TraceSource struct {
	trace.SourceConfig `yaml:",inline"`
	// Tenants has the same meaning as Endpoint.Tenants.
	Tenants []string `yaml:"tenants"`
}
