package runs

import (
	"maps"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/schedule"
	"github.com/evalloop/evalloop/schema"
)

// Submission is a planned run that is not queued yet.
type Submission struct {
	Run Run
	Job Job
	// models is the result of pipelines.Plan.ListModels.
	models map[string]string
}

func newSubmission(tenant string, request pipelines.Request, plan *pipelines.Plan, now time.Time) (*Submission, error) {
	origin, err := schema.Marshal(plan.BuildOrigin())
	if err != nil {
		return nil, err
	}
	manifest, err := schema.Marshal(plan.ComputeManifest())
	if err != nil {
		return nil, err
	}

	return &Submission{
		Run: Run{
			Run: store.Run{
				ID:     store.NewID(store.NewScorecardScope(tenant)),
				Tenant: tenant,
				Source: request.Source,
				Draft:  request.Source == "",
			},
			State: client.Run{
				Kind:        classifyRequest(request),
				Progress:    client.Progress{Total: plan.CountTrials()},
				Origin:      origin,
				Manifest:    manifest,
				SubmittedAt: store.TruncateTime(now),
			},
		},
		Job:    Job{Submitted: storedRequest{request}, Pinned: storedRequest{plan.PinnedRequest()}},
		models: plan.ListModels(),
	}, nil
}

func classifyRequest(request pipelines.Request) client.RunKind {
	switch {
	case request.Pull != "":
		return client.PullRun
	case len(request.Traces) > 0:
		return client.IngestRun
	}
	return client.HarnessRun
}

// convertToSweep converts s to a sweep. plan is the plan of s, whose model is a placeholder that each subject replaces.
func (s *Submission) convertToSweep(plan *pipelines.Plan) (err error) {
	s.Job.Sweep = &schedule.Sweep{
		Task:     plan.TaskName(),
		Language: plan.PinnedRequest().Language,
		Digest:   documents.ComputeDigest(s.Run.State.Manifest),
	}
	s.Run.State.Kind = client.CandidatesRun

	origin := plan.BuildOrigin()
	origin.PinOverrides = maps.Clone(origin.PinOverrides)
	delete(origin.PinOverrides, "model")
	s.Run.State.Origin, err = schema.Marshal(origin)
	return err
}

// SetSubjects sets the models that a sweep measures, and scales its trial count. Call it at most once.
func (s *Submission) SetSubjects(subjects []schedule.Subject) {
	state := &s.Run.State
	subjectProgress := state.Progress
	s.Job.Subjects = subjects
	state.Progress.Total = subjectProgress.Total * len(subjects)
	for _, subject := range subjects {
		state.ModelOutcomes = append(state.ModelOutcomes, client.ModelOutcome{
			Model:    subject.Route,
			Progress: subjectProgress,
		})
	}
}

// EncodeRows returns the arguments of store.Tx.AddRun. Call it before the transaction, because a job can be large.
func (s *Submission) EncodeRows() (store.Run, store.Compressed, error) {
	row, err := s.Run.encodeRow()
	if err != nil {
		return store.Run{}, nil, err
	}
	job, err := encodeJob(s.Job)
	return row, job, err
}
