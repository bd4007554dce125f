package duckdb

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/stats/warehouse"
)

func TestQuery_EncodesEveryTypeAsJSON(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	for _, test := range []struct{ query, expected string }{
		{
			`select 'nan'::double, ['-inf'::float], 'a "NaN', 1.5::double, null, true`,
			`[["NaN",["-Infinity"],"a \"NaN",1.5,null,true]]`,
		},
		{
			`select 170141183460469231731687303715884105727::hugeint, 12345678901234567890.123456789`,
			`[[170141183460469231731687303715884105727,12345678901234567890.123456789]]`,
		},
		{
			`select timestamptz '2027-01-02 10:00:00.5+02', [timestamp '2027-01-02'], date '2027-01-02'`,
			`[["2027-01-02T08:00:00.5Z",["2027-01-02T00:00:00Z"],"2027-01-02"]]`,
		},
		{
			`select '2027-01-02 10:00:00', interval 1 day, {a: [1]}, map {1: 2}, '{"b": 1}'::json`,
			`[["2027-01-02 10:00:00","1 day",{"a":[1]},{"1":2},{"b":1}]]`,
		},
		{`select 1::variant, '10:00:00'::time_ns; -- a comment`, `[[1,"10:00:00"]]`},
		{`from range(3) order by 1 desc`, `[[2],[1],[0]]`},
		{`select lpad('7', 2, '0'), range(-1, 1), typeof(now())`, `[["07",[-1,0],"TIMESTAMP"]]`},
		{`from attempts`, `[]`},
		{`select column_name from (describe rejected_lines) limit 1`, `[["time"]]`},
		{`with recursive n(i) as (select 1 union all select i + 1 from n where i < 2) from n`, `[[1],[2]]`},
	} {
		assertRows(t, store, test.query, test.expected)
	}
	actual := must(store.Query(t.Context(), "select 1 as a, 2 as a, count(*)")).Columns
	if !slices.Equal(actual, []string{"a", "a", "count_star()"}) {
		t.Errorf("Columns = %q, expected [a a count_star()]", actual)
	}
}

func TestQuery_RejectsWritesFileAccessAndOversizedResults(t *testing.T) {
	skipIfShort(t)
	dir := t.TempDir()
	store := openTestStore(t, dir, 200)
	appendBatches(store, newBatch("", newSuccessfulAttempt(1)))
	private, written := filepath.Join(dir, "private.csv"), filepath.Join(dir, "written.csv")
	requireNoError(t, os.WriteFile(private, []byte("a\nSECRET\n"), 0o600))
	path := store.database.config.path
	for query, expected := range map[string]string{
		"delete from store.events":                                                onlySelectMessage,
		"commit; delete from store.events; select 1":                              onlySelectMessage,
		"select 1; select 2":                                                      onlySelectMessage,
		"-- nothing":                                                              onlySelectMessage,
		"explain analyze delete from store.events":                                onlySelectMessage,
		"with d as (delete from store.events returning *) from d":                 onlySelectMessage,
		"set memory_limit = '1TB'":                                                onlySelectMessage,
		"copy attempts to '" + written + "'":                                      onlySelectMessage,
		"from read_text('" + path + "')":                                          `"read_text" is not allowed`,
		"from '" + private + "'":                                                  "only files",
		"from read_parquet('" + private + ".parquet')":                            "disabled",
		"from read_parquet('" + path + "')":                                       "only files",
		"from read_parquet(['a.parquet', '" + path + "'])":                        "only files",
		"from read_parquet('" + path + "' || chr(0) || '.parquet')":               "only files",
		`from "` + dir + `/attempts".duckdb`:                                      "only files",
		"from histogram('" + path + "', ms)":                                      `"histogram" is not allowed`,
		"select percentile([{ms: 1, n: 1}], 95)":                                  "from 0 to 1",
		"from read_parquet(export_dir() || '/../private.parquet')":                "disabled",
		"select (select 1 from query('select 1'))":                                `"query" is not allowed`,
		"from system.main.FORCE_checkpoint()":                                     `"force_checkpoint" is not allowed`,
		"select sleep_ms(1)":                                                      `"sleep_ms" is not allowed`,
		"select ?":                                                                "has a parameter",
		"select 1\x00; select 2":                                                  "NUL byte",
		"select at from attempts":                                                 `write that column as "at" or time`,
		"select modle from attempts":                                              "modle",
		"select '" + strings.Repeat("x", warehouse.MaxQueryBytes) + "'":           "64 KiB",
		"from range(1000000000000)":                                               "100000 rows",
		"select repeat('x', 2000) || range from range(1000000000000)":             "32 MiB",
		"select " + strings.Repeat("(1+", 5000) + "1" + strings.Repeat(")", 5000): "",
	} {
		_, err := store.Query(t.Context(), query)
		if _, isQueryError := errors.AsType[*warehouse.QueryError](err); !isQueryError || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.80s: error = %.300v, expected a query error that contains %q", query, err, expected)
		}
	}
	// Unlike a POSIX lock, an open file description lock also conflicts with a lock that this process holds.
	if runtime.GOOS == "linux" {
		const getOpenFileLock = 36 // F_OFD_GETLK
		file := must(os.Open(store.database.config.path))
		defer file.Close()
		lock := syscall.Flock_t{Type: syscall.F_WRLCK}
		requireNoError(t, syscall.FcntlFlock(file.Fd(), getOpenFileLock, &lock))
		if lock.Type == syscall.F_UNLCK {
			t.Error("a query released the lock on the database file")
		}
	}
	if _, err := os.Stat(written); err == nil {
		t.Error("a query wrote a file")
	}
	assertRows(t, store, "select count(*) from attempts", "[[1]]")
	assertRows(t, store, `select current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions'),
		current_setting('enable_external_access'), current_setting('lock_configuration')`, "[[false,false,false,true]]")
}

func TestQuery_EnforcesConcurrencyLimitAndStopsOnCancel(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan error, warehouse.MaxConcurrentQueries)
	for range warehouse.MaxConcurrentQueries {
		go func() {
			_, err := store.Query(ctx, endlessQuery)
			done <- err
		}()
	}
	testkit.WaitUntil(t, "the maximum number of queries is running", func() bool {
		return store.queryRunner.limiter.countRunning() == warehouse.MaxConcurrentQueries
	})
	if _, err := store.Query(t.Context(), "select 1"); !errors.Is(err, warehouse.ErrBusy) {
		t.Errorf("error above the concurrency limit = %v, expected a busy error", err)
	}
	appendBatches(store, newBatch("", newSuccessfulAttempt(1)))
	stop()
	for range warehouse.MaxConcurrentQueries {
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("error of a cancelled query = %v, expected context.Canceled", err)
		}
	}
	testkit.WaitUntil(t, "all queries have stopped", func() bool { return store.queryRunner.limiter.countRunning() == 0 })
	assertRows(t, store, "select count(*) from attempts", "[[1]]")
}

func TestAppend_FailedWriteCancelsRunningQueries(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	done := make(chan error, 1)
	go func() {
		_, err := store.Query(t.Context(), endlessQuery)
		done <- err
	}()
	testkit.WaitUntil(t, "the query runs", func() bool { return store.queryRunner.limiter.countRunning() == 1 })
	// The first write reuses a label ID and fails. The retry succeeds, because recovery reloads the last ID from the file.
	must(store.database.pool.Exec("create unique index one on store.labels (id)"))
	appendBatches(store, newBatch("", newSuccessfulAttempt(1)))
	store.writer.labelIDs = newLabelIDs()
	appendBatches(store, newBatch("", newSuccessfulAttempt(2)))
	if err := <-done; err == nil || !strings.Contains(err.Error(), "events could not be stored") {
		t.Errorf("query error = %v, expected a cancellation caused by the failed write", err)
	}
	assertRows(t, store, "select ms from attempts order by ms", "[[1],[2]]")
}
