// Package config loads and validates the YAML config file that all Evalloop programs share.
package config

import (
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/routing"
)

// Config is the whole config file. Decode into the result of Default, so that an explicit zero in the
// file overrides the default.
type Config struct {
	DataDir   string    `yaml:"dataDir"`
	NATS      NATS      `yaml:"nats"`
	Registry  Registry  `yaml:"registry"`
	Collector Collector `yaml:"collector"`
	Router    Router    `yaml:"router"`
	// TLS names the files that Parse loads into Settings.Certificates.
	TLS                 access.TLSFiles `yaml:"tls"`
	httpserver.Settings `yaml:",inline"`
}

// Address is a service's listen address, and the URL at which other services reach it.
type Address struct {
	Listen string `yaml:"listen"`
	URL    string `yaml:"url"`
	// Secure is set by Parse if the config has a server certificate.
	Secure bool `yaml:"-"`
}

// NATS is the nats section. Unless URL names an external server or cluster, the collector runs an
// embedded server on Listen.
type NATS struct {
	Listen string `yaml:"listen"`
	URL    string `yaml:"url"`
	// User and Password are sent by clients, and required by the embedded server.
	User     string `yaml:"user"`
	Password string `yaml:"password"`
	// Credentials is the path of a .creds file for an external server.
	Credentials string `yaml:"credentials"`
}

// Registry is the registry section.
type Registry struct {
	Address `yaml:",inline"`
	// Database is a postgres:// URL, which replicas can share. If it is empty, the registry uses SQLite in DataDir.
	Database string `yaml:"database"`
	// Token authenticates the registry to the router.
	Token string `yaml:"token"`
	Runs  `yaml:",inline"`
	// Routers are the URLs of the routers that the console shows. The default is router.url.
	Routers []string `yaml:"routers"`
}

// Collector is the collector section.
type Collector struct {
	Address `yaml:",inline"`
	// Token authenticates the collector to the registry.
	Token string `yaml:"token"`
	// PublishEvery is the interval at which the live scorecard is published, if it has changed.
	PublishEvery time.Duration `yaml:"publishEvery"`
	// Window is the number of a model's latest attempts from which its live scores are computed.
	Window int `yaml:"window"`
	// MaxAge is the age at which an attempt leaves the window.
	MaxAge time.Duration `yaml:"maxAge"`
	// Retention is how long events are kept in the database. 0 keeps them indefinitely. Rollups never expire.
	Retention time.Duration `yaml:"retention"`
	// QueryTimeout bounds the duration of a SQL query or a chart query.
	QueryTimeout time.Duration `yaml:"queryTimeout"`
	Export       Export        `yaml:"export"`
}

// Export configures the collector's scheduled Parquet export.
type Export struct {
	// Schedule is a cron expression in UTC, such as "@hourly". If it is empty, the export is disabled.
	Schedule string `yaml:"schedule"`
	// Dir defaults to "exports" in dataDir.
	Dir string `yaml:"dir"`
}

// Router is the router section.
type Router struct {
	Address        `yaml:",inline"`
	routing.Config `yaml:",inline"`
	// Token authenticates the router to the registry.
	Token string `yaml:"token"`
	// Scorecards are the registry refs, URLs and files to follow, in addition to lodestone-live.
	Scorecards []string `yaml:"scorecards"`
	// Standalone runs the router without other services: it keeps its state in a private NATS server, and
	// publishes no events.
	Standalone bool `yaml:"standalone"`
}

// Default returns the config of an empty file.
func Default() Config {
	return Config{
		DataDir:  "evalloop-data",
		Settings: httpserver.DefaultSettings,
		NATS:     NATS{Listen: "127.0.0.1:4222"},
		Router:   Router{Address: Address{Listen: "127.0.0.1:8080"}},
		Registry: Registry{Address: Address{Listen: client.DefaultRegistryAddress}, Runs: defaultRuns},
		Collector: Collector{
			Address:      Address{Listen: client.DefaultCollectorAddress},
			PublishEvery: time.Second,
			Window:       200,
			MaxAge:       168 * time.Hour,
			Retention:    90 * 24 * time.Hour,
			QueryTimeout: 30 * time.Second,
		},
	}
}
