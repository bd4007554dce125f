// Package spend defines the settings and the reports of a router's spend limits.
package spend

import "github.com/evalloop/evalloop/schema"

const (
	// DefaultMaxTokens is the output limit of a paid attempt whose request and profile set none.
	DefaultMaxTokens = 16_384
	// MaxUSD is the highest valid limit.
	MaxUSD = 1e9
)

// The scopes of the ledgers. A budget error names the scope whose limit the request would exceed.
const (
	ScopeApp    = "app"     // the router's whole pool
	ScopeCaller = "caller"  // the per-caller limit, or the caller's lower cap
	ScopeShare  = "share"   // the request's Share
	ScopeOwnKey = "own-key" // the cap on the caller's own key
)

// Config limits spending on the router's own keys. A nil limit means unlimited, and 0 allows nothing.
type Config struct {
	DailyUSD   *float64 `yaml:"dailyUsd"`
	MonthlyUSD *float64 `yaml:"monthlyUsd"`
	// PerCaller limits each caller's part of the pool.
	PerCaller Limits `yaml:"perCaller"`
	// MaxTokens defaults to DefaultMaxTokens.
	MaxTokens int `yaml:"maxTokens"`
}

// Limits are the daily and monthly limits of one caller or share.
type Limits struct {
	DailyUSD   *float64 `json:"dailyUsd,omitempty" yaml:"dailyUsd"`
	MonthlyUSD *float64 `json:"monthlyUsd,omitempty" yaml:"monthlyUsd"`
}

// Share is a part of the pool that many callers have in common, such as one application's users.
// The zero value sets no limit.
type Share struct {
	// Name identifies the share's ledger.
	Name   string
	Limits *Limits
}

// Validate adds the config's problems, at paths that start with prefix. prefix ends in a dot.
func (c Config) Validate(prefix string, problems *schema.Problems) {
	Limits{DailyUSD: c.DailyUSD, MonthlyUSD: c.MonthlyUSD}.Validate(prefix, problems)
	c.PerCaller.Validate(prefix+"perCaller.", problems)
	if c.MaxTokens < 0 {
		problems.Add(prefix+"maxTokens", "must be positive; got %d", c.MaxTokens)
	}
}

// Validate adds the limits' problems, at paths that start with prefix. prefix ends in a dot.
func (l Limits) Validate(prefix string, problems *schema.Problems) {
	validateLimit := func(key string, usd *float64) {
		if usd != nil && !(*usd >= 0 && *usd <= MaxUSD) {
			problems.Add(prefix+key, "must be from 0 to %.0f USD; got %v", float64(MaxUSD), *usd)
		}
	}
	validateLimit("dailyUsd", l.DailyUSD)
	validateLimit("monthlyUsd", l.MonthlyUSD)
}
