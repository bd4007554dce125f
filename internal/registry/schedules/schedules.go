// Package schedules stores cron schedules and starts their runs. Each firing happens exactly once across replicas,
// and the runs of one schedule never overlap.
package schedules

import (
	"context"
	"errors"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/items"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/pipelines/schedule"
	"github.com/evalloop/evalloop/schema"
)

// Collection holds the schedules. An item's Due is the time of its next firing, or 0 while it is paused.
var Collection = store.Collection[client.Schedule]{Kind: store.ItemSchedule}

type scheduleItem = store.Item[client.Schedule]

var candidateRoles = []string{"free", "free:fast", "free:strong", "free:vision", "paid", "fallback", "route"}

// Service stores schedules.
type Service struct {
	*items.Repository[client.Schedule]
	DB      *store.Store
	Planner *runs.Planner
	Now     func() time.Time
}

// PutSchedule creates or replaces the schedule id, and keeps its counters. It rejects a spec whose run would fail
// now, or that conflicts with another schedule of the same source.
func (s *Service) PutSchedule(
	ctx context.Context, caller auth.Caller, id string, spec client.ScheduleSpec,
) (stored client.Schedule, isNew bool, err error) {
	problems := validateSpec(caller.Tenant, spec)
	cron, err := schedule.Parse(spec.Cron, spec.TimeZone)
	cronProblems, _ := errors.AsType[schema.Problems](err)
	if err := append(problems, cronProblems...).Err(); err != nil {
		return stored, false, err
	}
	source, err := s.checkRun(ctx, caller, id, spec)
	if err != nil {
		return stored, false, err
	}

	return s.UpsertItem(ctx, caller, id, func(_ context.Context, _ *store.Tx, item *scheduleItem) error {
		existing := &item.Value
		// Storing the same times again must not postpone the next firing.
		nextAt := existing.NextAt
		if existing.Cron != spec.Cron || existing.TimeZone != spec.TimeZone || existing.Paused != spec.Paused {
			nextAt = cron.Next(s.Now())
		}
		existing.ID = id
		existing.ScheduleSpec = spec
		existing.Source = source
		item.Source = source
		setNextFiring(item, nextAt)
		return nil
	})
}

// checkRun authorizes and plans the run of spec, and returns the source to which it publishes.
func (s *Service) checkRun(
	ctx context.Context, caller auth.Caller, id string, spec client.ScheduleSpec,
) (string, error) {
	request, err := parseRequest(spec)
	if err != nil {
		return "", err
	}
	if err := caller.AuthorizeOptionalSource(request.Source); err != nil {
		return "", err
	}
	submission, err := planRequest(ctx, s.Planner, caller.Tenant, spec, request)
	if err != nil {
		return "", err
	}
	if err := s.checkSourceConflicts(ctx, id, submission); err != nil {
		return "", err
	}
	if err := s.Planner.CheckModels(ctx, submission); err != nil {
		return "", errdefs.PrefixPaths(getRequestKey(spec), err)
	}
	return submission.Run.Source, nil
}

func validateSpec(tenant string, spec client.ScheduleSpec) (problems schema.Problems) {
	requestCount := 0
	for _, request := range [][]byte{spec.Run, spec.Pull, spec.Measure} {
		if len(request) > 0 {
			requestCount++
		}
	}
	if requestCount != 1 {
		problems.Add("", "a schedule requires exactly one of run, pull and measure")
	}

	filter := spec.Candidates
	if spec.Measure == nil && (filter.From != nil || filter.Roles != nil || filter.MaxAgeDays != nil) {
		problems.Add("candidates", "is allowed only with measure")
	}
	documents.ParseRefList(&problems, "candidates.from",
		store.Scope{Tenant: tenant, Kind: store.Candidates}, filter.From)
	for _, role := range filter.Roles {
		validation.CheckEnum(&problems, "candidates.roles", role, candidateRoles)
	}
	if filter.MaxAgeDays != nil && *filter.MaxAgeDays < 0 {
		problems.Add("candidates.maxAgeDays", "must not be negative")
	}

	if spec.Promote != nil {
		validation.CheckLabel(&problems, "promote.label", spec.Promote.Label)
		spec.Promote.Policy.Validate("promote.policy.", &problems)
	}
	return problems
}

func setNextFiring(item *scheduleItem, nextAt time.Time) {
	if item.Value.Paused {
		nextAt = time.Time{}
	}
	item.Value.NextAt = nextAt
	item.Due = max(0, nextAt.UnixMilli())
}
