package schedules

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/schedule"
)

// docs/schedules.md documents these values.
const (
	maxSubjects = 200
	// recentRunCount is the number of the schedule's runs that are searched for unpublished answers.
	recentRunCount = 100
	// failureCooldown is how long scheduled firings skip a model that was billed without results.
	failureCooldown        = 24 * time.Hour
	catalogRefreshInterval = 10 * time.Minute
	catalogRefreshTimeout  = 5 * time.Second
)

// SubjectSelector chooses the candidate models that a sweep measures.
type SubjectSelector struct {
	db          *store.Store
	documents   *documents.Reader
	environment *runs.Environment
	log         *slog.Logger
	now         func() time.Time
	// refreshLimiter limits the catalog refreshes that are requested from the router.
	refreshLimiter *rate.Limiter
}

// NewSubjectSelector returns a SubjectSelector.
func NewSubjectSelector(
	db *store.Store, reader *documents.Reader, environment *runs.Environment, log *slog.Logger, now func() time.Time,
) *SubjectSelector {
	return &SubjectSelector{
		db:             db,
		documents:      reader,
		environment:    environment,
		log:            log,
		now:            now,
		refreshLimiter: rate.NewLimiter(rate.Every(catalogRefreshInterval), 1),
	}
}

// assignSubjects sets the subjects of submission to the candidates without a current score. A manual firing also
// includes the models that are in cooldown.
func (s *SubjectSelector) assignSubjects(
	ctx context.Context, submission *runs.Submission, stored client.Schedule, isManual bool,
) error {
	run := submission.Run
	subjects, err := s.listUnmeasuredSubjects(ctx, submission, stored.Candidates)
	if err != nil {
		return err
	}
	filter := store.RunFilter{Schedule: stored.ID}
	recentRuns, _, err := runs.ListRuns(ctx, s.db.Reader, run.Tenant, filter, store.Paging{Limit: recentRunCount})
	if err != nil {
		return err
	}

	attempts := findUnscoredAttempts(recentRuns)
	if !isManual {
		subjects = slices.DeleteFunc(subjects, func(subject schedule.Subject) bool {
			return attempts[subject.Route].isInCooldown(run.State.Manifest, s.now())
		})
	}
	subjectCount := min(len(subjects), maxSubjects, pipelines.MaxTotalTrials/run.State.Progress.Total)
	submission.SetSubjects(subjects[:subjectCount])

	submission.Job.ReusableRuns = map[string]string{}
	for route, attempt := range attempts {
		submission.Job.ReusableRuns[route] = attempt.run.ID
	}
	return nil
}

func (s *SubjectSelector) listUnmeasuredSubjects(
	ctx context.Context, submission *runs.Submission, filter client.CandidateFilter,
) ([]schedule.Subject, error) {
	tenant := submission.Run.Tenant
	models, err := s.loadCandidateModels(ctx, tenant, filter.From)
	if err != nil {
		return nil, err
	}
	if len(filter.From) == 0 && tenant == access.DefaultTenant {
		models = append(models, s.fetchCatalogModels(ctx)...)
	}
	published, err := s.documents.LoadNewestScores(ctx, tenant, submission.Run.Source)
	if err != nil {
		return nil, err
	}

	maxAgeDays := schedule.DefaultMaxAgeDays
	if filter.MaxAgeDays != nil {
		maxAgeDays = *filter.MaxAgeDays
	}
	return submission.Job.Sweep.ListUnmeasured(models, filter.Roles, published, maxAgeDays, s.now()), nil
}

// loadCandidateModels reads the candidates at refs or, if refs is empty, the newest candidates of every router.
func (s *SubjectSelector) loadCandidateModels(
	ctx context.Context, tenant string, refs []string,
) ([]candidates.Model, error) {
	records, err := s.resolveCandidates(ctx, store.Scope{Tenant: tenant, Kind: store.Candidates}, refs)
	if err != nil {
		return nil, err
	}
	var models []candidates.Model
	for i := range records {
		document, err := s.documents.LoadCandidates(&records[i])
		if err != nil {
			return nil, err
		}
		models = append(models, document.Models...)
	}
	return models, nil
}

func (s *SubjectSelector) resolveCandidates(
	ctx context.Context, scope store.Scope, refs []string,
) ([]store.Record, error) {
	if len(refs) == 0 {
		filter := store.DocumentFilter{
			Scope:  scope,
			Newest: true,
			Paging: store.Paging{Limit: documents.MaxDefaultSources},
		}
		records, _, err := s.db.ListDocuments(ctx, filter)
		if err == nil && len(records) == 0 {
			err = errdefs.New(errdefs.NotFound, "no router has posted its candidates to tenant %q", scope.Tenant)
		}
		return records, err
	}

	records := make([]store.Record, len(refs))
	for i, text := range refs {
		ref, _ := documents.ParseRef(scope, text) // It passed validateSpec.
		record, err := s.documents.ResolveRef(ref)
		if err != nil {
			return nil, err
		}
		records[i] = *record
	}
	return records, nil
}

// fetchCatalogModels makes the router refresh its catalogs, so that a new model need not wait for the router's own
// refresh. It is best-effort and rate-limited. The router also pushes the result, which later firings read.
func (s *SubjectSelector) fetchCatalogModels(ctx context.Context) []candidates.Model {
	if !s.refreshLimiter.AllowN(s.now(), 1) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, catalogRefreshTimeout)
	defer cancel()

	var document *candidates.Candidates
	body, err := s.environment.NewRouter(access.DefaultTenant).RefreshCandidates(ctx)
	if err == nil {
		document, err = candidates.Parse(body, documents.MaxTime)
	}
	if err != nil {
		s.log.Debug("router catalog refresh for a schedule failed", "error", err)
		return nil
	}
	return document.Models
}

// unscoredAttempt is a run's progress on a model for which it published no scores.
type unscoredAttempt struct {
	run      *runs.Run
	progress client.Progress
}

// wasBilledWithoutResults reports whether the attempt completed, incurred cost, and measured no new trial, which means
// that the model bills for answers that cannot be judged.
func (a unscoredAttempt) wasBilledWithoutResults() bool {
	p := a.progress
	return p.CostUSD > 0 && p.Done == p.Total && p.Done-p.Unmeasured == p.Resumed && p.Unmeasured > 0
}

// isInCooldown reports whether a run with the same manifest would probably repeat the attempt's wasted cost.
func (a unscoredAttempt) isInCooldown(manifest []byte, now time.Time) bool {
	return a.wasBilledWithoutResults() && bytes.Equal(a.run.State.Manifest, manifest) &&
		now.Sub(a.run.State.SubmittedAt) < failureCooldown
}

// findUnscoredAttempts returns, by route, the last attempt in recentRuns at each model that has not been scored since.
// recentRuns must be sorted newest first. A run that made no progress on a model does not replace an earlier attempt.
func findUnscoredAttempts(recentRuns []runs.Run) map[string]unscoredAttempt {
	attempts := map[string]unscoredAttempt{}
	for i, run := range slices.Backward(recentRuns) {
		for _, outcome := range run.State.ModelOutcomes {
			hasProgress := outcome.Progress.Done > 0 || outcome.Progress.CostUSD > 0
			switch {
			case run.HasScoredModel(outcome.Model):
				delete(attempts, outcome.Model)
			case hasProgress || attempts[outcome.Model].run == nil:
				attempts[outcome.Model] = unscoredAttempt{&recentRuns[i], outcome.Progress}
			}
		}
	}
	return attempts
}
