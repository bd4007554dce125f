// Package runs queues, executes and reports evaluation runs.
//
// Planner validates a request and turns it into a Submission, which Queue stores. A Worker on any replica leases
// the run, executes it with an Executor, and publishes its scorecard. All state is in the database, so an
// interrupted run continues from its stored trials. Reader serves records and trials, and Retention deletes trials.
package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// Run is a row of the runs table with its decoded state.
type Run struct {
	store.Run
	State client.Run
}

func decodeRun(row store.Run) (Run, error) {
	run := Run{Run: row}
	err := json.Unmarshal(row.StateJSON, &run.State)
	run.StateJSON = nil
	run.State.FinishedAt = row.FinishedAt
	run.State.TrialsDeletedAt = row.TrialsDeletedAt
	return run, err
}

func decodeRuns(rows []store.Run) ([]Run, error) {
	decoded := make([]Run, len(rows))
	for i, row := range rows {
		var err error
		if decoded[i], err = decodeRun(row); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

// encodeRow returns the row with State serialized, and with the columns that are derived from State.
func (r Run) encodeRow() (row store.Run, err error) {
	row = r.Run
	row.Schedule = r.State.Schedule
	row.RootID = cmp.Or(r.State.RescoreOf, r.ID)
	row.StateJSON, err = json.Marshal(r.State)
	return row, err
}

// HasScoredModel reports whether r is a sweep that published scores for the model at route.
func (r Run) HasScoredModel(route string) bool {
	return r.Status == client.StatusSucceeded &&
		slices.ContainsFunc(r.State.ModelOutcomes, func(o client.ModelOutcome) bool {
			return o.Model == route && o.Error == ""
		})
}

// ListRuns returns a page of tenant's runs, newest first.
func ListRuns(
	ctx context.Context, db store.Reader, tenant string, filter store.RunFilter, paging store.Paging,
) (page []Run, next string, err error) {
	rows, next, err := db.ListRuns(ctx, tenant, filter, paging)
	if err != nil {
		return nil, "", err
	}
	page, err = decodeRuns(rows)
	return page, next, err
}

func buildScorecardRef(run store.Run) store.Ref {
	return store.Ref{Scope: store.NewScorecardScope(run.Tenant), ID: run.ID}
}

// checkTrialsRetained returns an errdefs.Gone error if the trials of run were deleted.
func checkTrialsRetained(run store.Run) error {
	if run.TrialsDeletedAt.IsZero() {
		return nil
	}
	return errdefs.New(errdefs.Gone, "trials of run %s were deleted on %s; submit a new run",
		run.ID, run.TrialsDeletedAt.Format(time.DateOnly))
}
