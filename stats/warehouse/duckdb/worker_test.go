package duckdb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

const endlessQuery = "select sum(hash(range)) from range(1000000000000000)"

func TestQuery_MemoryLimitKillsOnlyTheWorker(t *testing.T) {
	skipIfShort(t)
	if runtime.GOOS != "linux" {
		t.Skip("the worker memory limit is enforced only on Linux")
	}
	store := openTestStore(t, t.TempDir(), 200)
	appendBatches(store, newBatch("", newSuccessfulAttempt(1)))
	peak := readProcessStatus(os.Getpid()).VmHWM
	// No query needs more than 3 GB, so that a broken limit fails the test without exhausting the machine's memory.
	for _, query := range []string{
		"select md5(repeat('x', 3000000000))",
		"select md5(replace(repeat('x', 10000), 'x', repeat('y', 100000)))",
		"select md5(string_agg(repeat('x', 1000) || range)) from range(1000000)",
	} {
		_, err := store.Query(t.Context(), query)
		if _, isQueryError := errors.AsType[*warehouse.QueryError](err); !isQueryError ||
			!strings.Contains(strings.ToLower(err.Error()), "memory") {
			t.Errorf("%s: error = %v, expected a memory limit error", query, err)
		}
	}
	if growth := readProcessStatus(os.Getpid()).VmHWM - peak; growth > 200<<20 {
		t.Errorf("peak RSS of the parent process grew by %d MiB, expected at most 200", growth>>20)
	}
	assertRows(t, store, "select count(*), len(repeat('x', 100 * 200)) from attempts", "[[1,20000]]")
}

func TestMemoryTracker_StopsLargestWorkerAboveTotalLimit(t *testing.T) {
	memory := newMemoryTracker()
	large, medium, small := new(worker), new(worker), new(worker)
	requireNoError(t, memory.recordUsage(large, 300<<20))
	requireNoError(t, memory.recordUsage(small, 60<<20))
	requireNoError(t, memory.recordUsage(medium, 290<<20))
	if err := memory.recordUsage(large, 300<<20); !errors.Is(err, warehouse.ErrBusy) {
		t.Errorf("error for the largest worker = %v, expected a busy error", err)
	}
	requireNoError(t, memory.recordUsage(medium, maxWorkerBytes))
	memory.removeWorker(medium)
	requireNoError(t, memory.recordUsage(small, maxWorkerBytes))
}

func TestStartWorker_ExcludesSecretsFromEnvironment(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this test requires /proc")
	}
	t.Setenv("OPENAI_API_KEY", "made-up")
	t.Setenv("GOMAXPROCS", "2")
	store := openTestStore(t, t.TempDir(), 200)
	started := must(store.workers.startWorker())
	defer started.stop()
	var environment string
	testkit.WaitUntil(t, "the worker has started", func() bool {
		environment = string(must(os.ReadFile(fmt.Sprintf("/proc/%d/environ", started.command.Process.Pid))))
		return strings.Contains(environment, "GOMAXPROCS=2")
	})
	if strings.Contains(environment, "made-up") {
		t.Error("the worker's environment contains OPENAI_API_KEY")
	}
}

func TestQuery_DeadlineStopsUninterruptibleFunction(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	assertRows(t, store, "select 1", "[[1]]")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := store.Query(ctx, "select levenshtein(repeat('x', 3000000), repeat('y', 3000000))")
	if !errors.Is(err, context.DeadlineExceeded) || store.queryRunner.limiter.countRunning() > 0 {
		t.Errorf("error = %v with %d queries running, expected context.DeadlineExceeded and 0", err, store.queryRunner.limiter.countRunning())
	}
}

func TestQuery_KilledWorkerFailsOnlyItsQuery(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	started := must(store.workers.startWorker())
	store.workers.idle <- started
	done := make(chan error, 1)
	go func() {
		_, err := store.Query(t.Context(), endlessQuery)
		done <- err
	}()
	testkit.WaitUntil(t, "the worker has the file open", func() bool {
		lock := syscall.Flock_t{Type: syscall.F_WRLCK}
		store.leases.mu.Lock()
		defer store.leases.mu.Unlock()
		return store.leases.leaseCount == 1 &&
			syscall.FcntlFlock(store.leases.file.Fd(), syscall.F_GETLK, &lock) == nil && lock.Type == syscall.F_RDLCK
	})
	requireNoError(t, started.command.Process.Kill())
	if err := <-done; err == nil || !strings.Contains(err.Error(), "process exited (signal: killed)") {
		t.Errorf("query error = %v, expected it to report the killed process", err)
	}
	store.workers.idle <- started
	assertRows(t, store, "select 1", "[[1]]")
}

func TestQuery_ReadsEveryCommitAtomically(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	const batchEvents = 5000
	batch := newBatch("", slices.Repeat([]stats.Attempt{newSuccessfulAttempt(1), newSuccessfulAttempt(2)}, batchEvents/2)...)
	var stored, queryCount atomic.Int64
	var readers sync.WaitGroup
	isDone := func() bool { return queryCount.Load() >= 20 || t.Failed() }
	for _, query := range []string{"select count(*), sum(ms) from attempts", "select sum(attempts), sum(total_ms) from attempts_by_day"} {
		readers.Go(func() {
			for ; !isDone(); queryCount.Add(1) {
				before := stored.Load()
				table, err := store.Query(t.Context(), query)
				var row [2]int64
				if err != nil || json.Unmarshal(table.Rows[0], &row) != nil ||
					row[0] < before || row[0]%batchEvents != 0 || 2*row[1] != 3*row[0] {
					t.Errorf("after %d stored events, [count, sum] = %v with error %v; expected whole batches only", before, row, err)
				}
			}
		})
	}
	for !isDone() {
		appendBatches(store, batch)
		stored.Add(batchEvents)
		_, _ = store.database.pool.Exec("checkpoint") // This fails while a query runs, and otherwise races with the next query.
		time.Sleep(20 * time.Millisecond)
	}
	readers.Wait()
}

func TestQuery_ReflectsBulkCommitsAndExpirySinceLastCheckpoint(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 1)
	old := newSuccessfulAttempt(1)
	old.At = noon.Add(-72 * time.Hour)
	bulk := newBatch("", old, newSuccessfulAttempt(2))
	bulk.Events = slices.Repeat(bulk.Events, warehouse.OptimalAppendEvents/2)
	const bulkSize = warehouse.OptimalAppendEvents
	const query = "select count(*) filter (ms = 1), count(*) filter (ms = 2), " +
		"(select sum(attempts) from attempts_by_day) from attempts"
	appendBatches(store, bulk)
	requireNoError(t, store.leases.withLease(t.Context(), func() error {
		for round := 1; round <= 2; round++ {
			walBytesBefore := store.database.measureWALBytes()
			appendBatches(store, bulk)
			if growth := store.database.measureWALBytes() - walBytesBefore; growth > warehouse.OptimalAppendEvents {
				t.Errorf("a large commit wrote %d bytes to the WAL, expected under one byte per event", growth)
			}
			appendBatches(store, newBatch("", old))
			assertRows(t, store, query, fmt.Sprintf("[[%d,%d,%d]]", (3-round)*bulkSize/2+1, (round+1)*bulkSize/2, (round+1)*bulkSize+round))
			requireNoError(t, store.Prune(t.Context(), warehouse.Retention{MaxAge: 24 * time.Hour}))
			assertRows(t, store, query, fmt.Sprintf("[[0,%d,%d]]", (round+1)*bulkSize/2, (round+1)*bulkSize+round))
		}
		return nil
	}))
}

func TestReadLease_BlocksCheckpointsAndDetectsForcedCheckpoint(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	// Two such writes exceed checkpoint_threshold.
	growWAL := func() {
		must(store.database.pool.Exec("insert into store.rejects select 1, 1, repeat('x', 1048576), 1, '' from range(40)"))
	}
	requireNoError(t, store.leases.withLease(t.Context(), func() error {
		growWAL()
		growWAL()
		if acquired, err := store.leases.tryAcquireLease(); acquired || err != nil {
			t.Errorf("expected no second lease and no error with a WAL of %d bytes; error = %v", store.database.measureWALBytes(), err)
		}
		return nil
	}))
	assertRows(t, store, "select count(*) from rejected_lines", "[[80]]")
	if store.database.measureWALBytes() > checkpointWALBytes {
		t.Error("the next query did not checkpoint")
	}
	err := store.leases.withLease(t.Context(), func() error {
		must(store.leases.checkpointBlocker.ExecContext(t.Context(), "rollback; delete from store.rejects; checkpoint"))
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "may be inconsistent") {
		t.Errorf("error after a checkpoint during a lease = %v, expected the result to be rejected", err)
	}
}

func TestReadLease_DeniedAfterMaxLeasedEventsDespiteSmallWAL(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 1)
	for range 2 {
		requireNoError(t, store.leases.withLease(t.Context(), func() error {
			store.leases.storedEvents.Add(maxLeasedEvents)
			assertRows(t, store, "select 1", "[[1]]")
			appendBatches(store, newBatch("", newSuccessfulAttempt(1)))
			if acquired, err := store.leases.tryAcquireLease(); acquired || err != nil {
				t.Errorf("expected no second lease and no error above maxLeasedEvents; error = %v", err)
				store.leases.releaseLease()
			}
			return nil
		}))
	}
}

func BenchmarkSmallQuery(b *testing.B) {
	store := must(Open(Options{Path: b.TempDir() + "/attempts.duckdb", WindowSize: 200, Log: testkit.NewLogger(b)}))
	defer store.Close()
	for b.Loop() {
		appendBatches(store, newBatch("", newSuccessfulAttempt(1)))
		must(store.Query(b.Context(), "select model, count(*) from attempts group by model"))
	}
}
