// Package stats defines the anonymous attempt event, and computes the live scorecard from a stream of such events.
package stats

import (
	"math"
	"net/http"
	"time"
)

// Phase is the part of a call's plan that an attempt belongs to.
type Phase string

// The values of Phase.
const (
	PhaseFree     Phase = "free"
	PhasePaid     Phase = "paid"
	PhaseFallback Phase = "fallback"
	PhaseRoute    Phase = "route"
)

func (Phase) listValues() []string {
	return []string{string(PhaseFree), string(PhasePaid), string(PhaseFallback), string(PhaseRoute)}
}

// Outcome is how an attempt ended.
type Outcome string

// The values of Outcome.
const (
	OK      Outcome = "ok"
	Timeout Outcome = "timeout"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

func (Outcome) listValues() []string {
	return []string{string(OK), string(Timeout), string(Failed), string(Skipped)}
}

// Attempt is one request to one model. It never contains a prompt, a response, a key, a caller or an address.
// Optional fields are zero when absent.
//
// The event tags declare the wire format and the database columns; see Field. Add new fields at the end.
type Attempt struct {
	At       time.Time `event:"at"`
	Provider string    `event:"provider,label,required"`
	Model    string    `event:"model,label,required"`
	Phase    Phase     `event:"phase,label,required"`
	Outcome  Outcome   `event:"outcome,label,required"`
	// Status is the provider's HTTP status, or 0 if there was no response.
	Status int `event:"status,label,max=999"`
	// Ms is the duration in milliseconds.
	Ms int `event:"ms,required,round"`

	// Kind is the kind of failure, such as "rate_limit".
	Kind    string `event:"kind,label"`
	Router  string `event:"router,label"`
	Profile string `event:"profile,label"`
	// Position is the 1-based index of the attempt within its call.
	Position int `event:"position,label"`
	// Final marks the call's last attempt.
	Final            bool    `event:"final,label"`
	FirstTokenMs     int     `event:"firstTokenMs,round"`
	PromptTokens     int     `event:"promptTokens"`
	CompletionTokens int     `event:"completionTokens"`
	CostUSD          float64 `event:"costUsd,max=1000000"`
	// Uncounted excludes the attempt from its model's live metrics. It is encoded as "counted": false.
	Uncounted bool `event:"counted,label,negate"`
}

// IsCounted reports whether the attempt contributes to its model's live metrics. Statuses 401 to 403 indicate a problem
// with the key or the account rather than the model, so they are excluded even if Uncounted is false.
func (a *Attempt) IsCounted() bool {
	return !a.Uncounted && a.Outcome != Skipped && (a.Status < http.StatusUnauthorized || a.Status > http.StatusForbidden)
}

// ComputeNanoUSD returns CostUSD in billionths of a dollar, the precision at which costs are stored.
func (a *Attempt) ComputeNanoUSD() int64 { return convertToNanoUSD(a.CostUSD) }

func convertToNanoUSD(usd float64) int64 { return int64(math.Round(max(0, usd) * 1e9)) }
