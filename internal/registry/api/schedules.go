package api

import (
	"net/http"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/schedules"
)

// scheduleHandler serves schedules.
type scheduleHandler struct {
	schedules *schedules.Service
	scheduler *schedules.Scheduler
}

func (h scheduleHandler) listRoutes() []route {
	shared := itemHandler[client.Schedule]{h.schedules.Repository}
	return []route{{
		pattern:    "GET /schedules",
		rule:       access.ReadEvaluations,
		handle:     shared.handleListItems,
		summary:    "List schedules, sorted by id",
		parameters: appendPagingParameters(),
		responses:  describeOK[client.List[client.Schedule]]("One page of schedules."),
	}, {
		pattern:     "PUT /schedules/:id",
		rule:        access.Evaluate,
		handle:      h.handlePutSchedule,
		summary:     "Create or replace a schedule",
		description: "The body requires exactly one of `run` (a RunRequest), `measure` (a RunRequest) and `pull` (a PullRequest).",
		body:        openapi.NewJSONBody[client.ScheduleSpec](),
		responses:   describeUpsert[client.Schedule](),
	}, {
		pattern: "GET /schedules/:id",
		rule:    access.ReadEvaluations,
		handle:  shared.handleGetItem,
		summary: "Read a schedule",
		responses: describeOK[client.Schedule](
			"The schedule. `last.outcome` is one of `started`, `nothing-to-measure`, `overlapped` and `refused`."),
	}, {
		pattern: "POST /schedules/:id/fire",
		rule:    access.Evaluate,
		handle:  h.handleFireSchedule,
		summary: "Fire a schedule now",
		responses: []openapi.Response{
			describeResponse[client.Firing](http.StatusAccepted, "A run is queued."),
			describeResponse[client.Firing](http.StatusOK, "No run was queued: every candidate has a current score."),
		},
	}, {
		pattern:   "DELETE /schedules/:id",
		rule:      access.Evaluate,
		handle:    shared.handleDeleteItem,
		summary:   "Delete a schedule",
		responses: itemDeletedResponses,
	}}
}

func (h scheduleHandler) handlePutSchedule(r *request) error {
	var spec client.ScheduleSpec
	if err := r.readJSON(maxRequestBytes, &spec); err != nil {
		return err
	}
	return r.writeUpsertResult(h.schedules.PutSchedule(r.Context(), r.getCaller(), r.parsePathValue("id"), spec))
}

func (h scheduleHandler) handleFireSchedule(r *request) error {
	firing, err := h.scheduler.FireSchedule(r.Context(), r.getCaller(), r.parsePathValue("id"))
	if err != nil {
		return err
	}
	status := http.StatusOK
	if firing.Outcome == client.FiringStarted {
		status = http.StatusAccepted
	}
	r.gin.PureJSON(status, firing)
	return nil
}
