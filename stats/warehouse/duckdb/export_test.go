package duckdb

import (
	"os"
	"path/filepath"
	"testing"
)

func TestExportNewEvents_WritesEachEventOnceAcrossCrash(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const (
		exported  = "read_parquet(export_dir() || '/*.parquet')"
		yesterday = 100_000
	)
	dir := filepath.Join(t.TempDir(), "it's")
	store := openTestStore(t, dir, 200)
	requireNoError(t, store.ExportNewEvents(t.Context()))
	appendBatches(store, newBatch("", newSuccessfulAttempt(1), newSuccessfulAttempt(yesterday)))
	requireNoError(t, store.ExportNewEvents(t.Context()))

	// Simulate a crash after the files are written but before export_mark is updated, which also leaves a partial file.
	appendBatches(store, newBatch("", newSuccessfulAttempt(2)))
	requireNoError(t, store.ExportNewEvents(t.Context()))
	must(store.database.pool.Exec("update store.export_mark set commit_id = 1"))
	requireNoError(t, os.WriteFile(store.newTempPath(), []byte("PAR1"), 0o600))
	requireNoError(t, store.Close())

	store = openTestStore(t, dir, 200)
	appendBatches(store, newBatch("", newSuccessfulAttempt(3), newSuccessfulAttempt(yesterday+1)))
	requireNoError(t, store.ExportNewEvents(t.Context()))
	requireNoError(t, store.ExportNewEvents(t.Context()))
	assertRows(t, store, "select list(ms order by ms) from "+exported, "[[[1,2,3,100000,100001]]]")
	assertRows(t, store, "from attempts except from "+exported, "[]")
	assertRows(t, store,
		"select count(distinct filename), bool_and(contains(filename, 'attempts-' || time::date)) from "+exported, "[[4,true]]")
	if leftovers := must(os.ReadDir(store.exporter.tempDir)); len(leftovers) > 0 {
		t.Errorf("the temporary files %v were not removed", leftovers)
	}
}
