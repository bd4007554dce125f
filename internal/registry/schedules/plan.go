package schedules

import (
	"context"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/schedule"
)

// placeholderSubject replaces the model when a sweep is validated and its digest is computed. The digest is stored
// with the scores, so the route must not change.
var placeholderSubject = schedule.Subject{Route: "any/candidate"}

// getRequestKey returns the member of spec that holds its request, which prefixes the paths of problems.
func getRequestKey(spec client.ScheduleSpec) string {
	switch {
	case spec.Pull != nil:
		return "pull"
	case spec.Measure != nil:
		return "measure"
	}
	return "run"
}

func parseRequest(spec client.ScheduleSpec) (request pipelines.Request, err error) {
	switch {
	case spec.Pull != nil:
		request, err = pipelines.ParsePull(spec.Pull)
	case spec.Measure != nil:
		request, err = parseSweepRequest(spec.Measure)
	default:
		request, err = pipelines.ParseRequest(spec.Run)
	}
	return request, errdefs.PrefixPaths(getRequestKey(spec), err)
}

func parseSweepRequest(body []byte) (pipelines.Request, error) {
	request, err := pipelines.ParseRequest(body)
	switch {
	case err != nil:
		return request, err
	case request.Model != "" || request.Pins["model"] != nil:
		return request, errdefs.NewFieldError("model",
			"must not be set or pinned in measure: the schedule sets the model to each candidate")
	case request.Pull != "" || request.Traces != nil:
		return request, errdefs.NewFieldError("harness",
			`is missing; measure requires a harness of type "model"`)
	}
	return runs.ApplySubject(request, placeholderSubject), nil
}

// planStoredSchedule returns the run that item would start now. PutSchedule has already authorized its source.
func planStoredSchedule(ctx context.Context, planner *runs.Planner, item scheduleItem) (*runs.Submission, error) {
	request, err := parseRequest(item.Value.ScheduleSpec)
	if err != nil {
		return nil, err
	}
	return planRequest(ctx, planner, item.Tenant, item.Value.ScheduleSpec, request)
}

// planRequest plans request, the result of parseRequest(spec). A sweep has no subjects yet.
func planRequest(
	ctx context.Context, planner *runs.Planner, tenant string, spec client.ScheduleSpec, request pipelines.Request,
) (*runs.Submission, error) {
	isSweep := spec.Measure != nil
	plan := planner.PlanRun
	if isSweep {
		plan = planner.PlanSweep
	}
	submission, err := plan(ctx, tenant, request)
	if err != nil {
		return nil, errdefs.PrefixPaths(getRequestKey(spec), err)
	}

	submission.Job.Merge = spec.Merge || isSweep
	submission.Job.Promote = spec.Promote
	if err := planner.CheckRunPublishable(ctx, submission.Run, submission.Job); err != nil {
		return nil, errdefs.PrefixPaths(getRequestKey(spec), err)
	}
	return submission, nil
}
