package httpserver

import (
	"time"

	"github.com/evalloop/evalloop/internal/access"
)

// Settings is the config that all services share. The zero value means no tokens, no TLS and loopback only.
type Settings struct {
	// TokenFile is the path of the token file. Setting it enables access control.
	TokenFile string   `yaml:"tokens"`
	Limits    Limits   `yaml:"limits"`
	Shutdown  Shutdown `yaml:"shutdown"`

	// InternalTokens authenticate the services of one process to each other.
	InternalTokens []access.Token       `yaml:"-"`
	Certificates   *access.Certificates `yaml:"-"`
	// Process is nil if the service was not started by a command.
	Process *ProcessState `yaml:"-"`
}

// Limits bound the resources that clients can use in one service.
type Limits struct {
	Connections int `yaml:"connections"`
	// StallTimeout is how long a client may take to send, or to read, the next chunkBytes.
	StallTimeout time.Duration `yaml:"stall"`
	// UploadMiB is the memory for all large bodies that are still arriving.
	UploadMiB int `yaml:"uploadMiB"`
}

// Shutdown configures graceful shutdown.
type Shutdown struct {
	// DrainDelay is how long /readyz answers 503 before the listeners close, so that load balancers stop sending traffic.
	DrainDelay time.Duration `yaml:"notice"`
	// Timeout is how long requests may then take to finish before their connections are closed.
	Timeout time.Duration `yaml:"timeout"`
}

// DefaultSettings holds the default values, which also replace zero Limits and a zero Shutdown.Timeout.
var DefaultSettings = Settings{
	Limits:   Limits{Connections: 10_000, StallTimeout: 30 * time.Second, UploadMiB: 1024},
	Shutdown: Shutdown{DrainDelay: time.Second, Timeout: time.Minute},
}
