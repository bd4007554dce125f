package runs

import (
	"context"

	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
)

// journal implements pipelines.Journal for one model of a leased run. route is empty unless the run is a sweep.
type journal struct {
	lease *lease
	route string
}

func (j journal) Load(ctx context.Context) ([]pipelines.Trial, error) {
	return j.lease.db.LoadJournal(ctx, j.lease.getRun().Run, j.route)
}

// Append stores trials for the run. It does so even if the run was just cancelled, because their cost is already
// incurred.
func (j journal) Append(ctx context.Context, trials []pipelines.Trial) error {
	batch, err := store.EncodeTrials(trials)
	if err != nil {
		return err
	}
	run := j.lease.getRun().Run
	return j.lease.writeActiveRun(ctx, func(ctx context.Context, tx *store.Tx) (string, error) {
		status, err := tx.CheckLease(ctx, run)
		if err != nil {
			return "", err
		}
		return status, tx.UpsertTrials(ctx, run, j.route, batch)
	})
}

// loadRetainedJournal returns the trials of the run runID for route, or an errdefs.Gone error if they were deleted.
func loadRetainedJournal(ctx context.Context, db store.Reader, tenant, runID, route string) ([]pipelines.Trial, error) {
	run, err := db.GetRun(ctx, tenant, runID)
	if err != nil {
		return nil, err
	}
	trials, err := db.LoadJournal(ctx, run, route)
	if err != nil {
		return nil, err
	}
	// Checking after the read ensures that a concurrent deletion cannot yield a partial journal.
	if run, err = db.GetRun(ctx, tenant, runID); err != nil {
		return nil, err
	}
	return trials, checkTrialsRetained(run)
}
