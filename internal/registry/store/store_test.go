package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/internal/registry/pgtest"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

var (
	epoch        = time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)
	defaultScope = Scope{Tenant: "default", Kind: Scorecards}
)

func skipInShortMode(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow test skipped with -short")
	}
}

func requireNoError(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// openStore opens the PostgreSQL database at url or, if url is empty, a new SQLite file.
func openStore(t testing.TB, url string) *Store {
	s, err := Open(t.Context(), Options{URL: url, Dir: t.TempDir()})
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, s.Close()) })
	return s
}

// openUnsyncedStore opens a store like openStore, with fsync disabled, for tests that write thousands of versions.
func openUnsyncedStore(t testing.TB, url string) *Store {
	s := openStore(t, url)
	if url == "" {
		_, err := s.writer.Exec(`PRAGMA synchronous = OFF`)
		requireNoError(t, err)
	} else {
		s.dialect.beginWrite = func(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
			return beginLockedTx(ctx, db, acquireWriteLock+`, set_config('synchronous_commit', 'off', true)`)
		}
	}
	return s
}

// openReplicas returns three stores on one database. With SQLite they are the same store.
func openReplicas(t *testing.T, url string) []*Store {
	if url == "" {
		return slices.Repeat([]*Store{openStore(t, url)}, 3)
	}
	stores := make([]*Store, 3)
	runGoroutines(len(stores), func(i int) { stores[i] = openStore(t, url) })
	return stores
}

func runGoroutines(goroutineCount int, work func(i int)) {
	var group sync.WaitGroup
	for i := range goroutineCount {
		group.Go(func() { work(i) })
	}
	group.Wait()
}

func downsampleVersions(t testing.TB, s *Store, now time.Time) int {
	deleted, err := s.DownsampleLiveVersions(t.Context(), now)
	requireNoError(t, err)
	return deleted
}

func addVersion(t testing.TB, s *Store, scope Scope, source string, createdAt time.Time) Record {
	record, _, err := s.AddDocument(t.Context(), Document{
		Summary: Summary{Scope: scope, Source: source, Fingerprint: createdAt.String(), GeneratedAt: schema.NewDay(createdAt)},
		Parts:   map[Part]Compressed{PartBody: Compress([]byte(createdAt.String()))},
	}, createdAt)
	requireNoError(t, err)
	return record
}

func TestDownsampling_RetainsLastVersionOfEachPeriod(t *testing.T) {
	skipInShortMode(t)
	pgtest.ForEachDatabase(t, checkDownsamplingProperty)
}

func checkDownsamplingProperty(t *testing.T, url string) {
	s := openUnsyncedStore(t, url)
	tenantCount := 0
	gaps := rapid.SampledFrom([]time.Duration{time.Second, 20 * time.Minute, time.Hour, 7 * time.Hour, 10 * day})
	rapid.Check(t, func(rt *rapid.T) {
		tenantCount++
		scope := NewScorecardScope(fmt.Sprint(tenantCount))
		now := epoch
		var records []Record
		for _, gap := range rapid.SliceOfN(gaps, 1, 20).Draw(rt, "gaps") {
			records = append(records, addVersion(t, s, scope, scorecard.LiveSource, now))
			now = now.Add(gap)
			// The final result must not depend on when downsampling ran earlier.
			if rapid.IntRange(0, 9).Draw(rt, "downsample early") == 9 {
				downsampleVersions(t, s, now)
			}
		}
		downsampleVersions(t, s, now)
		for i, record := range records {
			var period time.Duration
			switch age := now.Sub(record.CreatedAt); {
			case age > 30*day:
				period = day
			case age > time.Hour:
				period = time.Hour
			}
			var expected error
			if slices.ContainsFunc(records[i+1:], func(later Record) bool {
				return later.CreatedAt.Truncate(period).Equal(record.CreatedAt.Truncate(period))
			}) {
				expected = ErrDownsampled
			}
			for _, ref := range record.listRefs()[:2] {
				if _, err := s.ResolveRef(t.Context(), ref); !errors.Is(err, expected) {
					rt.Fatalf("%s, stored at %s and read at %s: error %v, expected %v",
						ref, record.CreatedAt, now, err, expected)
				}
			}
		}
	})
}

func TestDownsampling_RetainsNewestPinnedAndNonLiveVersions(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		s := openStore(t, url)
		var live []Record
		for second := range 3 {
			at := epoch.Add(time.Duration(second) * time.Second)
			addVersion(t, s, defaultScope, "evaluator", at)
			addVersion(t, s, Scope{Tenant: "default", Kind: Candidates}, scorecard.LiveSource, at)
			live = append(live, addVersion(t, s, defaultScope, scorecard.LiveSource, at))
		}
		requireNoError(t, s.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
			return errors.Join(tx.PinRecords(ctx, live[0]), tx.MoveLabel(ctx, Move{Label: "good", To: live[1]}))
		}))
		// Calling it directly simulates a version that is pinned after DownsampleLiveVersions has selected it.
		deleted, err := s.deleteUnprotectedVersions(t.Context(), live)
		deleted += downsampleVersions(t, s, epoch.AddDate(1, 0, 0))
		if deleted > 0 || err != nil {
			t.Errorf("deleted %d versions with error %v, expected none", deleted, err)
		}
	})
}

func TestPinRecords_ConcurrentDownsamplingNeverDeletesPinnedVersion(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		stores := openReplicas(t, url)
		var live []Record
		for second := range 31 {
			live = append(live, addVersion(t, stores[0], defaultScope,
				scorecard.LiveSource, epoch.Add(time.Duration(second)*time.Second)))
		}
		pinErrors := make([]error, 30)
		deleted := make([]int, 3)
		runGoroutines(len(pinErrors)+len(deleted), func(i int) {
			if s := stores[i%3]; i < len(pinErrors) {
				pinErrors[i] = s.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
					return tx.PinRecords(ctx, live[i])
				})
			} else {
				deleted[i%3] = downsampleVersions(t, s, epoch.Add(day))
			}
		})
		downsampledCount := 0
		for i, expected := range pinErrors {
			if _, err := stores[0].ReadPart(t.Context(), live[i], PartBody); !errors.Is(err, expected) {
				t.Errorf("version %d: PinRecords returned %v, but ReadPart returned %v", i+1, expected, err)
			} else if err != nil {
				downsampledCount++
			}
		}
		if deleted[0]+deleted[1]+deleted[2] != downsampledCount {
			t.Errorf("%d versions are downsampled, but the replicas reported %v", downsampledCount, deleted)
		}
	})
}

func TestAddDocument_ConcurrentWritersGetConsecutiveVersions(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		stores := openReplicas(t, url)
		versions := make([]int, 60)
		runGoroutines(len(versions), func(i int) {
			versions[i] = addVersion(t, stores[i%3], defaultScope, "s", epoch.Add(time.Duration(i))).Version
		})
		slices.Sort(versions)
		if versions[0] != 1 || len(slices.Compact(versions)) != 60 || versions[59] != 60 {
			t.Errorf("versions are %v, expected 1 to 60", versions)
		}
	})
}

func TestWrite_IsAtomicAndSerializable(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		stores := openReplicas(t, url)
		errRollback := errors.New("rollback requested by the test")
		_, err := stores[0].writer.Exec(stores[0].dialect.translateMigration(
			`CREATE TABLE counter (seq INTEGER PRIMARY KEY, total INTEGER NOT NULL, share REAL) STRICT;
			INSERT INTO counter (total, share) VALUES (5000000000, 0.1)`))
		requireNoError(t, err)
		runGoroutines(30, func(i int) {
			err := stores[i%3].Write(t.Context(), func(ctx context.Context, tx *Tx) error {
				total, err := QueryOne(ctx, tx.Reader, ScanColumn[int64], `SELECT total FROM counter`)
				if err == nil {
					_, err = tx.Exec(ctx, `UPDATE counter SET total = $1`, total+1)
				}
				if err == nil && i >= 20 {
					err = errRollback
				}
				return err
			})
			if err != nil && !errors.Is(err, errRollback) {
				t.Error(err)
			}
		})
		const query = `SELECT total FROM counter WHERE seq = 1 AND share = $1`
		if total, err := QueryOne(t.Context(), stores[0].Reader, ScanColumn[int64], query, 0.1); total != 5000000020 {
			t.Errorf("total = %d, %v; expected 5000000020", total, err)
		}
	})
}

func TestAddDocument_PreassignedIDSkipsDeduplication(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		s := openStore(t, url)
		duplicate := Document{Summary: addVersion(t, s, defaultScope, "s", epoch).Summary, ID: NewID(defaultScope)}
		_, _, err := s.AddDocument(t.Context(), duplicate, epoch)
		requireNoError(t, err)
		if record, err := s.ResolveRef(t.Context(), Ref{Scope: defaultScope, ID: duplicate.ID}); record.Version != 2 {
			t.Errorf("ResolveRef = %+v, %v; expected version 2", record, err)
		}
	})
}

func TestPaging_SourcesAndLabelsSortInByteOrder(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		s := openStore(t, url)
		expected := []string{"B", "a", "a-b", "ab", "é"}
		for _, source := range slices.Backward(expected) {
			record := addVersion(t, s, defaultScope, source, epoch)
			requireNoError(t, s.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
				return tx.MoveLabel(ctx, Move{Label: "x", To: record})
			}))
		}
		sources := Paging{Limit: 1}
		labels := Paging{Limit: 1}
		for _, source := range expected {
			records, nextSource, err := s.ListDocuments(t.Context(), DocumentFilter{
				Scope:  defaultScope,
				Newest: true,
				Paging: sources,
			})
			requireNoError(t, err)
			moves, nextLabel, err := s.ListLabels(t.Context(), "default", "", labels)
			requireNoError(t, err)
			sources.Cursor = nextSource
			labels.Cursor = nextLabel
			if records[0].Source != source || moves[0].To.Source != source {
				t.Errorf("pages have sources %q and %q, expected %q", records[0].Source, moves[0].To.Source, source)
			}
		}
		if sources.Cursor+labels.Cursor != "" {
			t.Errorf("last pages have cursors %q and %q, expected none", sources.Cursor, labels.Cursor)
		}
	})
}

func TestOpen_NewerSchemaVersionIsRejected(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, url string) {
		options := Options{URL: url, Dir: t.TempDir()}
		s, err := Open(t.Context(), options)
		requireNoError(t, err)
		_, err = s.writer.Exec(`INSERT INTO ` + schemaVersionTable + ` (version_id, is_applied) VALUES (999, true)`)
		requireNoError(t, errors.Join(err, s.Close()))
		_, err = Open(t.Context(), options)
		if !strings.Contains(fmt.Sprint(err), "schema version 999 is newer") {
			t.Errorf("Open error: %v, expected it to name schema version 999", err)
		}
	})
}
