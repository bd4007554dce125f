package runs

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
)

// VerifyManifest compares the digests in the manifest at ref with what the run's references resolve to now.
func (r *Reader) VerifyManifest(ctx context.Context, ref store.Ref) (verification client.Verification, err error) {
	run, document, err := r.resolveRef(ctx, ref)
	if err != nil {
		return verification, err
	}
	if run.ID == "" {
		verification.Checks, err = r.listUnverifiableChecks(document)
		return verification, err
	}
	err = r.limiter.RunForCases(ctx, run.State.Progress.Total, func() (err error) {
		verification.Checks, err = r.verifyRun(ctx, run)
		return err
	})
	return verification, err
}

func (r *Reader) verifyRun(ctx context.Context, run Run) ([]client.Check, error) {
	job, err := LoadJob(ctx, r.db.Reader, run.Run)
	if err != nil {
		return nil, err
	}
	var manifest pipelines.Manifest
	if err := json.Unmarshal(run.State.Manifest, &manifest); err != nil {
		return nil, err
	}
	return pipelines.Verify(ctx, job.Submitted.Request, manifest, r.definitions.NewResolver(run.Tenant)), nil
}

// listUnverifiableChecks returns an unverifiable check for each manifest member of document, a pushed scorecard whose
// request the registry never received.
func (r *Reader) listUnverifiableChecks(document *store.Record) (checks []client.Check, err error) {
	card, err := r.documents.LoadScores(document)
	if err != nil {
		return nil, err
	}
	subjects := slices.Sorted(maps.Keys(card.Manifest))
	if len(subjects) == 0 {
		subjects = []string{"manifest"}
	}
	for _, subject := range subjects {
		checks = append(checks, client.Check{Subject: subject, Status: client.CheckUnverifiable})
	}
	return checks, nil
}
