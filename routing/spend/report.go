package spend

import "time"

// Report is the state of one ledger.
type Report struct {
	Day   Usage `json:"day"`
	Month Usage `json:"month"`
}

// Usage is the state of one period.
type Usage struct {
	// UsedUSD counts against the limit: committed costs, reservations, and the leases of other routers, running or crashed.
	UsedUSD float64 `json:"usedUsd"`
	// SettledUSD is the part of UsedUSD that is committed cost.
	SettledUSD float64 `json:"settledUsd"`
	// LimitUSD is nil if the config sets no limit.
	LimitUSD *float64  `json:"limitUsd"`
	ResetsAt time.Time `json:"resetsAt"`
}

// CallerReport is one caller's usage.
type CallerReport struct {
	// Report is the caller's usage of the pool.
	Report
	// OwnKey is what was spent under a cap on the caller's own key.
	OwnKey Report `json:"ownKey"`
}
