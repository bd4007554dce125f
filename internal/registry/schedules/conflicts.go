package schedules

import (
	"context"
	"fmt"
	"strings"

	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/runs"
)

// checkSourceConflicts rejects a schedule that would pay for scores which another schedule of the same source
// overwrites, or cannot merge with.
func (s *Service) checkSourceConflicts(ctx context.Context, id string, submission *runs.Submission) error {
	if submission.Run.Source == "" {
		return nil
	}
	others, err := Collection.ListItemsBySource(ctx, s.DB.Reader, submission.Run.Tenant, submission.Run.Source)
	if err != nil {
		return err
	}
	for _, item := range others {
		if item.ID == id {
			continue
		}
		other, err := planStoredSchedule(ctx, s.Planner, item)
		if errdefs.IsRejection(err) {
			continue // A schedule that cannot start a run publishes nothing.
		}
		if err != nil {
			return err
		}
		if conflict := findConflict(submission, other); conflict != "" {
			return errdefs.New(errdefs.Conflict,
				"schedule %q also publishes to source %q, and %s; use a different source", item.ID, item.Source, conflict)
		}
	}
	return nil
}

// findConflict returns why the schedules of a and b cannot share a source, or "" if they can.
func findConflict(a, b *runs.Submission) string {
	first, second := a.Job.Sweep, b.Job.Sweep
	switch {
	case (first != nil || second != nil) && a.Job.Merge != b.Job.Merge:
		return "the schedule without merge would overwrite the candidates' scores at each firing"
	case (a.Job.Merge || b.Job.Merge) && !runs.HaveSameJudges(a.Run, b.Run):
		return "uses different judges, so the scores cannot be merged"
	case first == nil || second == nil || !strings.EqualFold(first.Task, second.Task):
		return ""
	}

	isSameLanguage := strings.EqualFold(first.Language, second.Language)
	switch {
	case isSameLanguage && first.Digest != second.Digest:
		return fmt.Sprintf("measures task %q with a different dataset or harness, so each would overwrite the other's scores",
			first.Task)
	case !isSameLanguage && (a.Job.Promote != nil || b.Job.Promote != nil):
		return fmt.Sprintf("measures task %q in a different language, so each would replace the other's cases and block promotion",
			first.Task)
	}
	return ""
}
