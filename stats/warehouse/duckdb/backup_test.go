package duckdb

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/evalloop/evalloop/stats/warehouse"
)

func TestBackup_IsConsistentDuringConcurrentWrites(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	store := openTestStore(t, t.TempDir(), 200)
	newNumberedBatch := func(n int64) *warehouse.Batch {
		return newBatch(strconv.FormatInt(n, 10), newSuccessfulAttempt(int(n)), newSuccessfulAttempt(int(n)+100))
	}
	appendBatches(store, newNumberedBatch(0))
	requireNoError(t, store.UpdateRollups(t.Context()))
	var stored atomic.Int64
	var writer sync.WaitGroup
	writing, stop := context.WithCancel(t.Context())
	writer.Go(func() {
		for n := int64(1); writing.Err() == nil; n++ {
			appendBatches(store, newNumberedBatch(n))
			stored.Store(n)
		}
	})
	options := newTestOptions(t, t.TempDir(), 200)
	options.ExportDir = store.database.config.exportDir
	acknowledged := stored.Load()
	err := store.Backup(t.Context(), true, func(file io.Reader, _ int64) {
		requireNoError(t, os.WriteFile(options.Path, must(io.ReadAll(file)), 0o600))
	})
	stop()
	writer.Wait()
	requireNoError(t, err)
	if leftovers := must(os.ReadDir(store.exporter.tempDir)); len(leftovers) > 0 {
		t.Errorf("Backup left the temporary files %v", leftovers)
	}

	restored := must(Open(options))
	defer restored.Close()
	assertRows(t, restored, `select count(*) = 2 * (select count(*) from store.batches),
		count(*) = (select sum(attempts) from attempts_by_day) from attempts`, "[[true,true]]")
	if actual := appendBatches(restored, newNumberedBatch(acknowledged)); actual[0] != warehouse.Duplicate {
		t.Errorf("appending a batch from before the backup returned %v, expected a duplicate", actual)
	}
	// The restored store exports to the same directory, and must neither overwrite a file nor export an event again.
	requireNoError(t, store.ExportNewEvents(t.Context()))
	appendBatches(restored, newBatch("new", newSuccessfulAttempt(7)))
	requireNoError(t, restored.ExportNewEvents(t.Context()))
	assertRows(t, restored, "select count(*) from read_parquet(export_dir() || '/*.parquet')", fmt.Sprintf("[[%d]]", 2*(stored.Load()+1)+1))
}
