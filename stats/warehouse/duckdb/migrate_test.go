package duckdb

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

// extractReleasedShard returns the options for a copy of a released file; see testdata/README.md.
func extractReleasedShard(t *testing.T, shard int) Options {
	t.Helper()
	dir := t.TempDir()
	archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("testdata/format-1-shards.tar.gz"))))))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return newTestOptions(t, dir, 200)
		}
		requireNoError(t, err)
		if name, found := strings.CutPrefix(header.Name, fmt.Sprintf("./shard-%d/", shard)); found && name != "" {
			requireNoError(t, os.WriteFile(filepath.Join(dir, name), must(io.ReadAll(archive)), 0o600))
		}
	}
}

// newReleasedBatch returns the NATS message of one successful event in the released files.
func newReleasedBatch(latencyMs int) *warehouse.Batch {
	batch := &warehouse.Batch{ID: fmt.Sprint("batch-", latencyMs)}
	batch.Decode(fmt.Appendf(nil, `{"at": "2027-01-02T10:%02d:00.000Z", "provider": "p", "model": "m%d", "phase": "paid", `+
		`"outcome": "ok", "status": 200, "ms": %[1]d, "promptTokens": %[1]d, "costUsd": 0.25}`+"\n", latencyMs, latencyMs%2), noon)
	return batch
}

func TestOpen_ReadsReleasedShardCompletely(t *testing.T) {
	for shard, expected := range []struct {
		msValues            []int
		rollups, otherState string
	}{
		{[]int{1, 3, 5, 7, 9, 10, 12, 14, 16, 18}, "[[10,18,2.500000000]]", "[[0,10,0]]"},
		{[]int{2, 4, 6, 8, 11, 13, 15, 17, 19, 20, 21, 22}, "[[12,22,3.000000000]]", "[[1,10,1]]"},
	} {
		t.Run(fmt.Sprint("shard ", shard), func(t *testing.T) {
			var log bytes.Buffer
			options := extractReleasedShard(t, shard)
			options.Log = slog.New(slog.NewTextHandler(&log, nil))
			store := openStoreWithOptions(t, options)

			assertRows(t, store, "select string_agg(ms, ' ' order by ms) from attempts",
				`[["`+strings.Trim(fmt.Sprint(expected.msValues), "[]")+`"]]`)
			assertRows(t, store, "select sum(attempts), percentile(latencies, 0.95), sum(cost_usd) from attempts_by_day", expected.rollups)
			assertRows(t, store, "select shard, (select count(*) from store.batches), (select count(*) from rejected_lines) from store.format",
				expected.otherState)
			if actual := len(slices.Collect(store.CloneWindow().Attempts())); actual != len(expected.msValues) {
				t.Errorf("the window has %d attempts, expected %d", actual, len(expected.msValues))
			}
			if hasWarning := strings.Contains(log.String(), "CHANGELOG.md"); hasWarning != (shard > 0) {
				t.Errorf("log = %q, expected a warning only for a shard above 0", log.String())
			}

			// This pins the hashes of the batch ID and of the body.
			results := appendBatches(store, newReleasedBatch(expected.msValues[0]), newReleasedBatch(31))
			if !slices.Equal(results, []warehouse.Result{warehouse.Duplicate, warehouse.Stored}) {
				t.Errorf("results = %v, expected a duplicate and a stored batch", results)
			}
		})
	}
}

// DuckDB prints the columns of an EXCLUDE clause in an unspecified order.
var excludeClause = regexp.MustCompile(`EXCLUDE \([^)]*`)

// sortExcludedColumns sorts the columns of the EXCLUDE clause in clause, because DuckDB prints them in an unspecified order.
func sortExcludedColumns(clause string) string {
	columns := strings.Split(strings.TrimPrefix(clause, "EXCLUDE ("), ", ")
	slices.Sort(columns)
	return "EXCLUDE (" + strings.Join(columns, ", ")
}

func describeSchema(t *testing.T, store *Store) (definitions []string) {
	const query = `
		select sql from duckdb_tables() where not internal
		union all select sql from duckdb_views() where not internal
		union all select function_name || ' ' || macro_definition from duckdb_functions() where not internal and function_name != 'export_dir'
		order by 1`
	var definition string
	err := scanRows(t.Context(), store.database.pool, query, []any{&definition}, func() {
		definitions = append(definitions, excludeClause.ReplaceAllStringFunc(definition, sortExcludedColumns))
	})
	requireNoError(t, err)
	return definitions
}

// This test fails if a released migration is edited.
func TestMigrations_UpgradedAndNewFilesHaveSameSchema(t *testing.T) {
	skipIfShort(t)
	upgraded := describeSchema(t, openStoreWithOptions(t, extractReleasedShard(t, 0)))
	created := describeSchema(t, openTestStore(t, t.TempDir(), 200))
	if diff := cmp.Diff(upgraded, created); diff != "" || len(created) == 0 {
		t.Errorf("schema (-upgraded +created):\n%s", diff)
	}
}

func appendTestMigrations(scripts ...string) []migration {
	migrations := slices.Clone(loadMigrations())
	for i, script := range scripts {
		migrations = append(migrations, migration{name: fmt.Sprint("test_", i), script: template.Must(template.New("").Parse(script))})
	}
	return migrations
}

func TestApplyMigrations_RunsEachPendingMigrationOnceInOrder(t *testing.T) {
	skipIfShort(t)
	options := extractReleasedShard(t, 1)
	migrations := appendTestMigrations("create table store.added (n integer)", "insert into store.added select count(*) from attempts")
	for range 2 {
		store := must(openStoreWithMigrations(options, migrations))
		assertRows(t, store, "select version, n from store.format, store.added", fmt.Sprintf("[[%d,12]]", len(migrations)))
		requireNoError(t, store.Close())
	}
}

func TestApplyMigrations_FailureLeavesFileUnchanged(t *testing.T) {
	options := extractReleasedShard(t, 0)
	requireNoError(t, must(Open(options)).Close())
	before := must(os.ReadFile(options.Path))

	migrations := appendTestMigrations("delete from store.events; create table store.added (n integer)", "from missing_table")
	if _, err := openStoreWithMigrations(options, migrations); err == nil || !strings.Contains(err.Error(), "migration test_1 failed") {
		t.Fatalf("Open error = %v, expected it to name the failed migration", err)
	}
	if !bytes.Equal(before, must(os.ReadFile(options.Path))) || measureFileBytes(options.Path+".wal") > 0 {
		t.Error("the failed migration modified the file or left a WAL")
	}
	assertRows(t, openStoreWithOptions(t, options), "select count(*) from attempts", "[[10]]")
}

func TestOpen_RejectsNewerFormatWithoutModifyingFile(t *testing.T) {
	options := extractReleasedShard(t, 0)
	store := must(Open(options))
	must(store.database.pool.Exec("update store.format set version = 7000"))
	requireNoError(t, store.Close())
	before := must(os.ReadFile(options.Path))

	_, err := Open(options)
	_, isNewerFormat := errors.AsType[*schema.NewerFormatError](err)
	if !isNewerFormat || !strings.Contains(err.Error(), "7000") || !strings.Contains(err.Error(), options.Path) {
		t.Errorf("Open error = %v, expected a NewerFormatError with the path and the version", err)
	}
	if !bytes.Equal(before, must(os.ReadFile(options.Path))) {
		t.Error("Open modified the newer file")
	}
}

func TestOpen_RejectsColumnsThatDoNotMatchEventFields(t *testing.T) {
	skipIfShort(t)
	for _, script := range []string{"alter table store.labels drop column router", "alter table store.events add column extra integer"} {
		_, err := openStoreWithMigrations(extractReleasedShard(t, 0), appendTestMigrations(script))
		if err == nil || !strings.Contains(err.Error(), "stats.Attempt requires") {
			t.Errorf("after %q: Open error = %v, expected a column mismatch", script, err)
		}
	}
}

// The event is built from the field table, so this test fails if a migration omits a new field from the view.
func TestAttemptsView_ReturnsEveryDeclaredField(t *testing.T) {
	enumValues := map[string]string{"phase": "paid", "outcome": "failed"}
	var members, conditions []string
	for i, field := range slices.Concat(stats.ListLabelFields(), stats.ListMeasurementFields()) {
		value := fmt.Sprint(i + 1)
		switch {
		case enumValues[field.Name] != "":
			value = `"` + enumValues[field.Name] + `"`
		case field.Type == stats.StringField:
			value = `"` + field.Name + `"`
		case field.Type == stats.BoolField:
			value = "true"
		}
		members = append(members, fmt.Sprintf("%q:%s", field.Name, value))
		conditions = append(conditions, fmt.Sprintf("%q = %s", field.Column, strings.ReplaceAll(value, `"`, "'")))
	}

	// The second append finds the labels among those loaded from the file.
	dir := t.TempDir()
	var store *Store
	for range 2 {
		if store != nil {
			requireNoError(t, store.Close())
		}
		store = openTestStore(t, dir, 200)
		var batch warehouse.Batch
		batch.Decode([]byte("{"+strings.Join(members, ",")+"}"), noon)
		appendBatches(store, &batch)
	}
	query := "select count(*), (select count(*) from store.labels) from attempts where " + strings.Join(conditions, " and ")
	assertRows(t, store, query, "[[2,1]]")
}
