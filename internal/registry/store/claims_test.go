package store

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/pgtest"
)

var testClaims = Collection[client.Claim]{Kind: ItemClaim}

func assertDueClaims(t *testing.T, s *Store, expected string) {
	t.Helper()
	claims, err := testClaims.ListItemsDueAtVersion(t.Context(), s.Reader, 10)
	requireNoError(t, err)
	var actual []string
	for _, claim := range claims {
		actual = append(actual, fmt.Sprint(claim.ID, "@", claim.Due))
	}
	if strings.Join(actual, " ") != expected {
		t.Errorf("due claims are %q, expected %q", actual, expected)
	}
}

func TestClaims_BecomeDueWhenSourceReachesVersion(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		s := openStore(t, url)
		addVersion(t, s, defaultScope, "s", epoch)
		requireNoError(t, s.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
			for due, id := range []string{"regressed", "overdue", "waiting"} {
				requireNoError(t, testClaims.Put(ctx, tx, Item[client.Claim]{
					Tenant: "default",
					ID:     id,
					Source: "s",
					Due:    int64(due),
				}))
			}
			return nil
		}))
		for _, other := range []Scope{{"another", Scorecards}, {"default", Candidates}} {
			addVersion(t, s, other, "s", epoch)
			addVersion(t, s, other, "s", epoch.Add(time.Second))
		}
		assertDueClaims(t, s, "overdue@1")
		addVersion(t, s, defaultScope, "s", epoch.Add(time.Second))
		assertDueClaims(t, s, "overdue@1 waiting@2")
	})
}

func TestMigration_ClaimsStayPendingUntilVersionExists(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		s := openStore(t, url)
		addVersion(t, s, defaultScope, "s", epoch)
		migration, err := migrationFiles.ReadFile("migrations/00005_indexes.sql")
		requireNoError(t, err)
		requireNoError(t, s.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
			for id, due := range map[string]int{"s": 2, "absent": 1} {
				_, err := tx.Exec(ctx, `INSERT INTO items VALUES ('default', 'claim', $1, $1, $2, $3)`, id, due, []byte("{}"))
				requireNoError(t, err)
			}
			_, err := tx.Exec(ctx, string(migration[strings.Index(string(migration), "UPDATE items"):]))
			return err
		}))
		assertDueClaims(t, s, "")
		addVersion(t, s, defaultScope, "absent", epoch)
		addVersion(t, s, defaultScope, "s", epoch.Add(time.Second))
		assertDueClaims(t, s, "absent@1 s@2")
	})
}
