package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

func TestSQLite_UsesGivenDirectoryAndSynchronousFull(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my data #1 100%?")
	s, err := Open(t.Context(), Options{Dir: dir})
	requireNoError(t, err)
	defer s.Close()
	_, err = os.Stat(filepath.Join(dir, FileName))
	requireNoError(t, err)
	// A kill test cannot verify fsync, because a killed process's writes survive in the page cache.
	const full = 2
	var synchronous int
	requireNoError(t, s.writer.QueryRow(`PRAGMA synchronous`).Scan(&synchronous))
	if synchronous != full {
		t.Errorf("PRAGMA synchronous = %d, expected %d", synchronous, full)
	}
}

func TestOpen_LockedOrCorruptFileIsRejectedWithPath(t *testing.T) {
	dir := t.TempDir()
	assertOpenFails := func(cause string) {
		t.Helper()
		_, err := Open(t.Context(), Options{Dir: dir})
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), FileName) {
			t.Errorf("Open error: %v, expected the file name and %q", err, cause)
		}
	}
	s, err := Open(t.Context(), Options{Dir: dir})
	requireNoError(t, err)
	assertOpenFails("another registry")
	requireNoError(t, s.Close())
	requireNoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(strings.Repeat("text ", 100)), 0o600))
	assertOpenFails("not a database")
}

func TestDownsampling_BoundsFileSize(t *testing.T) {
	skipInShortMode(t)
	s := openUnsyncedStore(t, "")
	var pages [4]int
	for hour := range pages {
		start := epoch.Add(time.Duration(hour) * time.Hour)
		for second := range 400 {
			addVersion(t, s, defaultScope, scorecard.LiveSource, start.Add(time.Duration(second)*time.Second))
		}
		downsampleVersions(t, s, start.Add(2*time.Hour))
		requireNoError(t, s.reader.QueryRow(`PRAGMA page_count`).Scan(&pages[hour]))
	}
	if pages[3] > pages[0]+4 {
		t.Errorf("page count by hour is %v, expected growth of at most 4 pages", pages)
	}
}

// explainQuery returns SQLite's query plan, and fails the test if it has a full table scan.
func explainQuery(t *testing.T, s *Store, query string) string {
	t.Helper()
	arguments := slices.Repeat([]any{1}, 5)
	steps, err := QueryAll(t.Context(), Reader{s.writer, s.dialect}, func(scan ScanFunc) (step string, err error) {
		err = scan(new(int), new(int), new(int), &step)
		return step, err
	}, `EXPLAIN QUERY PLAN `+query, arguments...)
	requireNoError(t, err)
	plan := strings.Join(steps, "\n")
	if strings.Contains(plan, "SCAN") {
		t.Errorf("unexpected query plan for %s:\n%s", query, plan)
	}
	return plan
}

func TestListQueries_UseSingleIndexRangeScan(t *testing.T) {
	s := openStore(t, "")
	indexes := map[string]string{
		selectEarlierVersions: "versions_with_cases",
		selectAllLabels:       "(source,label)>",
		selectLabelsOfSource:  "source=? AND label>?",
	}
	for filter, index := range map[DocumentFilter]string{
		{}:                          "versions_by_age",
		{Source: "s"}:               "versions_by_number",
		{Drafts: true}:              "drafts_by_age",
		{Drafts: true, Source: "s"}: "drafts_by_source",
		{Newest: true}:              "rowid=?",
		{Newest: true, Source: "s"}: "rowid=?",
	} {
		query, _, err := filter.buildQuery()
		requireNoError(t, err)
		indexes[query] = index
	}
	for query, index := range indexes {
		if plan := explainQuery(t, s, query); !strings.Contains(plan, index) || strings.Contains(plan, "TEMP B-TREE") {
			t.Errorf("unexpected query plan for %s:\n%s", query, plan)
		}
	}
}

func TestDeleteDocument_ForeignKeyChecksUseIndexes(t *testing.T) {
	plan := explainQuery(t, openStore(t, ""), `DELETE FROM documents WHERE seq = $1`)
	if !strings.Contains(plan, "revisions_by_scorecard") {
		t.Errorf("query plan does not use revisions_by_scorecard:\n%s", plan)
	}
}

func TestSQLite_FullDatabaseRejectsWriteThenRecovers(t *testing.T) {
	s := openStore(t, "")
	limitPages := func(pages int) {
		_, err := s.writer.Exec(fmt.Sprint(`PRAGMA max_page_count = `, pages))
		requireNoError(t, err)
	}
	large := Document{
		Summary: Summary{Scope: defaultScope, Source: "s", GeneratedAt: schema.NewDay(epoch)},
		Parts:   map[Part]Compressed{PartBody: make(Compressed, 1<<20)},
	}
	limitPages(1)
	if _, _, err := s.AddDocument(t.Context(), large, epoch); !errors.Is(err, ErrDiskFull) {
		t.Errorf("AddDocument error: %v, expected ErrDiskFull", err)
	}
	limitPages(1 << 20)
	if record, _, err := s.AddDocument(t.Context(), large, epoch); err != nil || record.Version != 1 {
		t.Errorf("AddDocument returned version %d, %v; expected version 1", record.Version, err)
	}
}
