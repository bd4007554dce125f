package runs

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// Planner resolves run requests, and rejects runs that would fail before they incur any cost.
type Planner struct {
	DB          *store.Store
	Documents   *documents.Reader
	Environment *Environment
	Now         func() time.Time
}

// PlanRun resolves the references in request and returns the run that it describes.
func (p *Planner) PlanRun(ctx context.Context, tenant string, request pipelines.Request) (*Submission, error) {
	plan, err := p.preparePlan(ctx, tenant, request)
	if err != nil {
		return nil, err
	}
	return newSubmission(tenant, request, plan, p.Now())
}

// PlanSweep plans request like PlanRun, with a placeholder model. The result has no subjects until SetSubjects.
func (p *Planner) PlanSweep(ctx context.Context, tenant string, request pipelines.Request) (*Submission, error) {
	plan, err := p.preparePlan(ctx, tenant, request)
	if err != nil {
		return nil, err
	}
	submission, err := newSubmission(tenant, request, plan, p.Now())
	if err != nil {
		return nil, err
	}
	return submission, submission.convertToSweep(plan)
}

func (p *Planner) preparePlan(ctx context.Context, tenant string, request pipelines.Request) (*pipelines.Plan, error) {
	return pipelines.Prepare(ctx, request, p.Environment.buildPipelineEnv(tenant))
}

// CheckRunPublishable rejects a run whose scorecard could not be stored in its source.
func (p *Planner) CheckRunPublishable(ctx context.Context, run Run, job Job) error {
	if err := client.ValidateSource(run.Source); err != nil {
		return errdefs.NewFieldError("source", err.Error())
	}
	switch {
	case run.Source == scorecard.LiveSource:
		return errdefs.NewFieldError("source",
			"must not be "+scorecard.LiveSource+", which is reserved for the collector; use a different source")
	case run.Source == "" && (job.Merge || job.Promote != nil):
		return errdefs.NewFieldError("source", "is missing; merge and promote require a source")
	case !job.Merge:
		return nil
	}

	published, err := p.Documents.LoadNewestScores(ctx, run.Tenant, run.Source)
	if err != nil {
		return err
	}
	if job.Sweep != nil {
		published = job.Sweep.RemoveOutdatedScores(published)
	}
	var update scorecard.Scorecard
	if err := json.Unmarshal(run.State.Manifest, &update.Manifest); err != nil {
		return err
	}
	if _, err := scorecard.Merge(published, &update); err != nil {
		return errdefs.NewFieldError("source",
			"has scores from different judges, which cannot be merged with this run's; use a different source")
	}
	return nil
}

// CheckMergeConflicts rejects a merging run if an unfinished run will publish to its source with different judges.
func (p *Planner) CheckMergeConflicts(ctx context.Context, submission *Submission) error {
	if !submission.Job.Merge {
		return nil
	}
	run := submission.Run
	for _, status := range []string{client.StatusQueued, client.StatusRunning} {
		filter := store.RunFilter{Status: status, Source: run.Source}
		others, _, err := ListRuns(ctx, p.DB.Reader, run.Tenant, filter, store.Paging{Limit: maxUnfinishedRuns})
		if err != nil {
			return err
		}
		for _, other := range others {
			if !other.Draft && !HaveSameJudges(run, other) {
				return errdefs.New(errdefs.Conflict,
					"cannot merge: unfinished run %s will publish scores from different judges to source %q; use a different source",
					other.ID, other.Source)
			}
		}
	}
	return nil
}

// CheckModels rejects a run whose model calls the router would reject.
func (p *Planner) CheckModels(ctx context.Context, submission *Submission) error {
	tenant := submission.Run.Tenant
	router := p.Environment.NewRouter(tenant)
	if len(submission.models) > 0 && router.Token == "" && !p.Environment.Policy.IsAllowed(tenant, nil) {
		return errdefs.New(errdefs.Forbidden,
			"runs of tenant %q cannot call models: registry.tenantTokens has no router token for that tenant", tenant)
	}
	if submission.Job.Sweep != nil {
		delete(submission.models, pipelines.HarnessModelPath) // It is a placeholder, which each subject replaces.
	}
	return pipelines.CheckModels(ctx, router, submission.models)
}

// HaveSameJudges reports whether the manifests of a and b differ at most in their harness and cases.
func HaveSameJudges(a, b Run) bool {
	// The registry wrote both manifests, so decoding cannot fail.
	var first, second schema.Extra
	_ = json.Unmarshal(a.State.Manifest, &first)
	_ = json.Unmarshal(b.State.Manifest, &second)
	return !slices.ContainsFunc(scorecard.FindManifestConflicts(first, second), func(key string) bool {
		return key != scorecard.ManifestHarness && key != scorecard.ManifestCases
	})
}
