package ratelimit

import (
	"time"

	"github.com/evalloop/evalloop/schema"
)

// Values of Config.WhenOver.
const (
	Reject   = "reject"
	FreeOnly = "free-only"
)

// Bounds of Config.Window.
const (
	MinWindow = time.Second
	MaxWindow = 31 * 24 * time.Hour
)

// Config allows each caller Max requests in any sliding window of length Window.
type Config struct {
	Max    int           `yaml:"max"`
	Window time.Duration `yaml:"window"`
	// WhenOver is the action for a request over the limit: Reject (the default) or FreeOnly. The router
	// applies it; the Limiter does not read it.
	WhenOver string `yaml:"whenOver"`
}

// Validate adds a problem for each invalid field. prefix is prepended to the paths, and ends in a dot.
func (c Config) Validate(prefix string, problems *schema.Problems) {
	if c.Max < 1 {
		problems.Add(prefix+"max", "must be at least 1; got %d", c.Max)
	}
	if c.Window < MinWindow || c.Window > MaxWindow {
		problems.Add(prefix+"window", "must be from 1s to 744h (31 days); got %v", c.Window)
	}
	if c.WhenOver != "" && c.WhenOver != Reject && c.WhenOver != FreeOnly {
		problems.Add(prefix+"whenOver", "must be %s or %s; got %.60q", Reject, FreeOnly, c.WhenOver)
	}
}
