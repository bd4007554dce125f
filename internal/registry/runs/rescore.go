package runs

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/schedule"
	"github.com/evalloop/evalloop/schema"
)

// maxReusedJournals limits the earlier rescores whose grades a rescore reuses.
const maxReusedJournals = 4

// RescoreRequest holds the members of the original request that a rescore replaces. Each is optional.
type RescoreRequest struct {
	Judges  json.RawMessage `json:"judges,omitempty"`
	Dataset json.RawMessage `json:"dataset,omitempty"`
	MaxUSD  json.RawMessage `json:"maxUsd,omitempty"`
}

// buildRequest overlays r on job's request. The dataset and harness stay pinned; the judges are resolved again.
func (r RescoreRequest) buildRequest(job Job) (pipelines.Request, error) {
	base := job.Pinned.Request
	base.Judges = job.Submitted.Judges

	members := schema.Extra{}
	for _, layer := range []any{base, r} {
		encoded, err := schema.Marshal(layer)
		if err != nil {
			return pipelines.Request{}, err
		}
		if err := json.Unmarshal(encoded, &members); err != nil {
			return pipelines.Request{}, err
		}
	}
	encoded, err := schema.Marshal(members)
	if err != nil {
		return pipelines.Request{}, err
	}
	return pipelines.ParseRequest(encoded)
}

// planRescore returns the rescore of original, which must have succeeded.
func (p *Planner) planRescore(ctx context.Context, original Run, changes RescoreRequest) (*Submission, error) {
	job, err := LoadJob(ctx, p.DB.Reader, original.Run)
	if err != nil {
		return nil, err
	}
	request, err := changes.buildRequest(job)
	if err != nil {
		return nil, err
	}
	subjects := slices.DeleteFunc(job.Subjects, func(s schedule.Subject) bool {
		return !original.HasScoredModel(s.Route)
	})
	var firstSubject schedule.Subject
	if job.Sweep != nil {
		firstSubject = subjects[0]
	}
	plan, err := p.prepareRescorePlan(ctx, original.Run, ApplySubject(request, firstSubject), firstSubject.Route)
	if err != nil {
		return nil, err
	}

	var submission *Submission
	if job.Sweep == nil {
		submission, err = newSubmission(original.Tenant, request, plan, p.Now())
	} else {
		// plan only validated the stored answers: the digest of a sweep must not depend on any one subject.
		submission, err = p.PlanSweep(ctx, original.Tenant, request)
	}
	if err != nil {
		return nil, err
	}
	if job.Sweep != nil {
		submission.SetSubjects(subjects)
	}

	submission.Run.State.Kind = client.RescoreRun
	submission.Run.State.RescoreOf = original.RootID
	// A merged version also contains other runs' scores, which a new version from this rescore would drop.
	submission.Run.Draft = original.Draft || job.Merge
	// A rescore does not call the harness.
	delete(submission.models, pipelines.HarnessModelPath)
	return submission, nil
}

// prepareRescorePlan plans judging the answers of run's root for the model at route. Grades in gradedJournals are
// reused where the judge is the same.
func (p *Planner) prepareRescorePlan(
	ctx context.Context, run store.Run, request pipelines.Request, route string, gradedJournals ...[]pipelines.Trial,
) (*pipelines.Plan, error) {
	answers, err := loadRetainedJournal(ctx, p.DB.Reader, run.Tenant, run.RootID, route)
	if err != nil {
		return nil, err
	}
	return pipelines.PrepareRescore(ctx, request,
		p.Environment.buildPipelineEnv(run.Tenant), answers, gradedJournals...)
}

// loadGradedJournals returns the journals of the most recent other rescores that share a judge with rescore.
func loadGradedJournals(ctx context.Context, db store.Reader, rescore Run, route string) ([][]pipelines.Trial, error) {
	rows, err := db.ListRunsByRoot(ctx, rescore.RootID)
	if err != nil {
		return nil, err
	}
	related, err := decodeRuns(rows)
	if err != nil {
		return nil, err
	}
	digests := listJudgeDigests(rescore)
	isSharedJudge := func(digest string) bool { return slices.Contains(digests, digest) }

	var journals [][]pipelines.Trial
	for _, other := range slices.Backward(related) {
		if len(journals) == maxReusedJournals {
			break
		}
		isOtherRescore := other.ID != rescore.ID && other.State.RescoreOf != ""
		if !isOtherRescore || !slices.ContainsFunc(listJudgeDigests(other), isSharedJudge) {
			continue
		}
		trials, err := db.LoadJournal(ctx, other.Run, route)
		if err != nil {
			return nil, err
		}
		journals = append(journals, trials)
	}
	return journals, nil
}

func listJudgeDigests(run Run) (digests []string) {
	for _, digest := range gjson.GetBytes(run.State.Manifest, "judges.@values").Array() {
		digests = append(digests, digest.Str)
	}
	return digests
}
