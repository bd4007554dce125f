package client

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/evalloop/evalloop/diff"
)

// ScheduleSpec is the body of PUT /schedules/{id}. It has one of Run, Pull and Measure.
type ScheduleSpec struct {
	Cron string `json:"cron"`
	// TimeZone is a name such as "Africa/Lagos", and by default UTC.
	TimeZone string `json:"timeZone,omitempty"`
	Paused   bool   `json:"paused,omitempty"`

	// Run is a body of POST /scorecards, and Pull one of POST /scorecards/ingest/pull.
	Run  json.RawMessage `json:"run,omitempty"`
	Pull json.RawMessage `json:"pull,omitempty"`
	// Measure is a run that starts for each candidate without a fresh score.
	Measure json.RawMessage `json:"measure,omitempty"`
	// Candidates filters the models that Measure runs on.
	Candidates CandidateFilter `json:"candidates,omitzero"`

	// Merge adds the scores of Run or Pull to their source's newest version, as Measure always does.
	Merge   bool           `json:"merge,omitempty"`
	Promote *AutoPromotion `json:"promote,omitempty"`
}

// CandidateFilter selects the candidates that a schedule measures.
type CandidateFilter struct {
	// From holds refs of candidates. It defaults to every router's newest version.
	From []string `json:"from,omitempty"`
	// Roles, if any, match a model that has at least one of them, such as "paid" or "free:fast".
	Roles []string `json:"roles,omitempty"`
	// MaxAgeDays is how long a score is fresh.
	MaxAgeDays *int `json:"maxAgeDays,omitempty"`
}

// AutoPromotion moves a label to each version that a schedule publishes, if the gate passes.
type AutoPromotion struct {
	Label  string      `json:"label"`
	Policy diff.Policy `json:"policy,omitzero"`
}

// Schedule is a stored schedule, with its counters. ListRuns lists its runs.
type Schedule struct {
	ID string `json:"id"`
	ScheduleSpec
	// Source is the source that its runs publish to. If it is empty, they are drafts.
	Source string `json:"source,omitempty"`
	// NextAt is zero while it is paused.
	NextAt time.Time `json:"nextAt,omitzero"`
	// Fired counts the firings that happened. Missed counts those that were skipped,
	// because no registry was up or the previous run was still active.
	Fired  int     `json:"fired"`
	Missed int     `json:"missed"`
	Last   *Firing `json:"last,omitempty"`
}

// The outcomes of a firing.
const (
	FiringStarted    = "started"
	FiringIdle       = "nothing-to-measure"
	FiringOverlapped = "overlapped"
	FiringRejected   = "refused"
)

// Firing is the result of triggering a schedule once.
type Firing struct {
	At      time.Time `json:"at"`
	Outcome string    `json:"outcome" jsonschema:"enum=started,enum=nothing-to-measure,enum=overlapped,enum=refused"`
	// ScorecardID is the run that it started, or that was still active.
	ScorecardID string `json:"scorecardId,omitempty"`
	// Error is why the run was rejected.
	Error string `json:"error,omitempty"`
}

// PutSchedule stores a schedule, or replaces the schedule with that id and keeps its counters.
func (r *Registry) PutSchedule(ctx context.Context, id string, spec ScheduleSpec) (Schedule, error) {
	return callWithBody[Schedule](ctx, r.service, http.MethodPut, buildItemPath("schedules", id), spec)
}

// GetSchedule returns the schedule with the given id.
func (r *Registry) GetSchedule(ctx context.Context, id string) (Schedule, error) {
	return callJSON[Schedule](ctx, r.service, request{method: http.MethodGet, path: buildItemPath("schedules", id)})
}

// ListSchedules returns a page of schedules, by id.
func (r *Registry) ListSchedules(ctx context.Context, cursor string) (List[Schedule], error) {
	return getPage[Schedule](ctx, r.service, "/schedules", cursor)
}

// FireSchedule fires a schedule now, even a paused one. While its previous run is active, it fails with status 409.
func (r *Registry) FireSchedule(ctx context.Context, id string) (Firing, error) {
	return callJSON[Firing](ctx, r.service, request{method: http.MethodPost, path: buildItemPath("schedules", id) + "/fire"})
}

// DeleteSchedule removes a schedule. Past runs are kept, and an active run is not cancelled.
func (r *Registry) DeleteSchedule(ctx context.Context, id string) error {
	return r.deleteItem(ctx, buildItemPath("schedules", id))
}
