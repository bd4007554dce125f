package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/pgtest"
)

func execStatement(t *testing.T, s *Store, statement string, args ...any) {
	t.Helper()
	requireNoError(t, s.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		_, err := tx.Exec(ctx, statement, args...)
		return err
	}))
}

func addFinishedRun(t *testing.T, s *Store, id, status string, state client.Run) {
	t.Helper()
	requireNoError(t, s.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		stateJSON, err := json.Marshal(state)
		requireNoError(t, err)
		run := Run{
			ID:        id,
			Tenant:    "default",
			Schedule:  state.Schedule,
			RootID:    cmp.Or(state.RescoreOf, id),
			StateJSON: stateJSON,
		}
		return tx.AddRun(ctx, run, Compress([]byte("{}")))
	}))
	execStatement(t, s, `UPDATE runs SET status = $1, finished_at = $2 WHERE id = $3`, status, epoch.UnixMilli(), id)
}

func assertExpiredRuns(t *testing.T, s *Store, expected ...string) {
	t.Helper()
	later := epoch.Add(time.Hour)
	expired, err := s.ListExpiredRuns(t.Context(), RetentionCutoffs{Drafts: later, Versions: later}, Run{}, 10)
	requireNoError(t, err)
	var actual []string
	for _, run := range expired {
		actual = append(actual, run.ID)
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("expired runs are %q, expected %q", actual, expected)
	}
}

func TestRetention_SweepTrialsAreRetainedUntilNextRunFinishes(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		s := openStore(t, url)
		for schedule, model := range map[string]string{"monthly": "paid/large", "plain": ""} {
			execStatement(t, s, `INSERT INTO items VALUES ('default', $1, $2, 's', 0, $3)`,
				ItemSchedule, schedule, []byte("{}"))
			addFinishedRun(t, s, schedule, "failed", client.Run{Schedule: schedule})
			execStatement(t, s, `INSERT INTO trials (run, model, case_id, number, verdict, cost_usd, content)
				VALUES ((SELECT seq FROM runs WHERE id = $1), $2, 'c', 1, 'pass', 1, $3)`, schedule, model, []byte("{}"))
		}
		assertExpiredRuns(t, s, "plain")
		execStatement(t, s, `UPDATE runs SET trials_deleted_at = 1 WHERE id = 'plain'`)
		addFinishedRun(t, s, "next", "queued", client.Run{Schedule: "monthly"})
		assertExpiredRuns(t, s)
		execStatement(t, s, `UPDATE runs SET status = 'failed' WHERE id = 'next'`)
		assertExpiredRuns(t, s, "monthly", "next")

		execStatement(t, s, `UPDATE runs SET status = 'queued' WHERE id = 'next'`)
		execStatement(t, s, `DELETE FROM items`)
		assertExpiredRuns(t, s, "monthly")
	})
}

// The test reverts a populated database to schema version 3, and migrates it again.
func TestMigration_RetainsTrialsOfPinnedAndRescoredRuns(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		s := openStore(t, url)
		var versions []string
		for i := range 3 {
			versions = append(versions, addVersion(t, s, defaultScope, "s", epoch.Add(time.Duration(i)*time.Second)).ID)
			addFinishedRun(t, s, versions[i], "succeeded", client.Run{})
		}
		old, regressed, newest := versions[0], versions[1], versions[2]
		addFinishedRun(t, s, "rescore", "failed", client.Run{RescoreOf: newest})
		addFinishedRun(t, s, "failed", "failed", client.Run{})
		requireNoError(t, s.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
			claim := client.Claim{
				Regressions: []client.Regression{{Scorecard: client.DocumentInfo{ScorecardID: regressed}}},
			}
			return testClaims.Put(ctx, tx, Item[client.Claim]{Tenant: "default", ID: "c", Source: "s", Value: claim})
		}))
		for _, index := range []string{
			"runs_by_root", "runs_to_purge", "revisions_by_scorecard", "versions_with_cases", "regressions", "items_by_source",
		} {
			execStatement(t, s, `DROP INDEX `+index)
		}
		for _, column := range []string{"root", "trials_deleted_at", "to_purge"} {
			execStatement(t, s, `ALTER TABLE runs DROP COLUMN `+column)
		}
		execStatement(t, s, fmt.Sprintf(`DELETE FROM %s WHERE version_id > 3`, schemaVersionTable))
		requireNoError(t, s.migrateSchema(t.Context()))
		assertExpiredRuns(t, s, old, "failed")
	})
}
