package duckdb

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func requireNoError(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipping a slow DuckDB test in short mode")
	}
}

func newTestOptions(t testing.TB, dir string, windowSize int) Options {
	return Options{
		Path:       filepath.Join(dir, "attempts.duckdb"),
		WindowSize: windowSize,
		Now:        func() time.Time { return noon },
		Log:        testkit.NewLogger(t),
	}
}

func openTestStore(t *testing.T, dir string, windowSize int) *Store {
	return openStoreWithOptions(t, newTestOptions(t, dir, windowSize))
}

func openStoreWithOptions(t *testing.T, options Options) *Store {
	store := must(Open(options))
	t.Cleanup(func() { requireNoError(t, store.Close()) })
	return store
}

func newBatch(id string, attempts ...stats.Attempt) *warehouse.Batch {
	var body []byte
	for _, a := range attempts {
		body = a.AppendLine(body)
	}
	batch := &warehouse.Batch{ID: id}
	batch.Decode(body, noon)
	return batch
}

// newSuccessfulAttempt returns a successful attempt with the duration latencyMs, whose age in seconds also equals latencyMs.
func newSuccessfulAttempt(latencyMs int) stats.Attempt {
	at := noon.Add(-time.Duration(latencyMs) * time.Second)
	return stats.Attempt{At: at, Provider: "p", Model: "m", Phase: stats.PhaseFree, Outcome: stats.OK, Ms: latencyMs}
}

func appendBatches(store *Store, batches ...*warehouse.Batch) []warehouse.Result {
	return must(store.Append(batches))
}

func assertRows(t *testing.T, store *Store, query, expected string) {
	t.Helper()
	table, err := store.Query(t.Context(), query)
	if err != nil {
		t.Fatalf("%.200s: %v", query, err)
	}
	if actual := string(must(json.Marshal(table.Rows))); actual != expected {
		t.Errorf("%s\n  actual %s\nexpected %s", query, actual, expected)
	}
}

func TestAppend_DeduplicatesBatchIDsAcrossRestart(t *testing.T) {
	dir := t.TempDir()
	store := openTestStore(t, dir, 200)
	original := newBatch("a", newSuccessfulAttempt(1))
	conflicting := newBatch("a", newSuccessfulAttempt(2))
	withoutID := newBatch("", newSuccessfulAttempt(3))
	actual := appendBatches(store, original, original, withoutID)
	requireNoError(t, store.pruneMetadata())
	requireNoError(t, store.Close())
	store = openTestStore(t, dir, 200)
	actual = append(actual, appendBatches(store, original, conflicting, withoutID)...)
	expected := []warehouse.Result{
		warehouse.Stored, warehouse.Duplicate, warehouse.Stored,
		warehouse.Duplicate, warehouse.Conflict, warehouse.Stored,
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("results = %v, expected %v", actual, expected)
	}
	assertRows(t, store, "select list(ms order by ms), (select count(*) from store.labels) from attempts", "[[[1,3,3],1]]")
}

func TestAppend_FailedWriteStoresNothingAndCanBeRetried(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	batch := newBatch("a", newSuccessfulAttempt(1))
	must(store.database.pool.Exec("alter table store.batches rename to hidden"))
	if _, err := store.Append([]*warehouse.Batch{batch}); err == nil {
		t.Fatal("Append succeeded although store.batches is missing")
	}
	assertRows(t, store, "select count(*) from store.events", "[[0]]")
	must(store.database.pool.Exec("alter table store.hidden rename to batches"))
	// Simulate a fatal error, after which every statement fails until the file is reopened.
	requireNoError(t, store.database.pool.Close())
	appendBatches(store, batch)
	assertRows(t, store, "select ms from attempts", "[[1]]")
	if n := len(slices.Collect(store.CloneWindow().Attempts())); n != 1 {
		t.Errorf("the window has %d attempts, expected 1", n)
	}
}

func TestAttemptsView_ExposesEveryFieldAsUnquotedColumn(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	appendBatches(store, newBatch("", newSuccessfulAttempt(1), stats.Attempt{
		At: noon.Add(-time.Millisecond), Provider: "p", Model: "it's", Phase: stats.PhasePaid, Outcome: stats.Failed,
		Status: 402, Ms: 2, Kind: "credit", Router: "r", Profile: "fast", Position: 3, Final: true,
		FirstTokenMs: 4, PromptTokens: 5, CompletionTokens: 6, CostUSD: 0.1 + 0.2,
	}))
	assertRows(t, store, `select "at" = time, time, provider, model, phase, outcome, status, ms, kind, router, profile, position, final,
		first_token_ms, prompt_tokens, completion_tokens, cost_usd, counted from attempts order by time`,
		`[[true,"2027-01-02T11:59:59Z","p","m","free","ok",null,1,null,null,null,null,false,null,null,null,0.000000000,true],`+
			`[true,"2027-01-02T11:59:59.999Z","p","it's","paid","failed",402,2,"credit","r","fast",3,true,4,5,6,0.300000000,false]]`)
}

func TestPruneMetadata_RetainsNewestRows(t *testing.T) {
	skipIfShort(t)
	store := openTestStore(t, t.TempDir(), 200)
	must(store.database.pool.Exec("insert into store.batches select range, range, 0 from range(?)", warehouse.DeduplicationWindow+10))
	must(store.database.pool.Exec("insert into store.rejects select range, 0, '', 1, '' from range(?)", maxRejectedLines+20))
	requireNoError(t, store.pruneMetadata())
	assertRows(t, store, "select (select min(commit_id) from store.batches), (select min(commit_id) from store.rejects)", "[[10,20]]")
}

func TestOpen_ReplaysOnlyEventsAfterWindowSnapshot(t *testing.T) {
	skipIfShort(t)
	dir := t.TempDir()
	store := openTestStore(t, dir, 2)
	appendBatches(store, newBatch("", newSuccessfulAttempt(1), newSuccessfulAttempt(3), newSuccessfulAttempt(4), newSuccessfulAttempt(5)))
	requireNoError(t, store.pruneMetadata())
	appendBatches(store, newBatch("", newSuccessfulAttempt(2)))
	for _, restart := range []struct{ windowSize, replayedEvents int }{{2, 1}, {1, 1}, {4, 5}} {
		requireNoError(t, store.Close())
		store = openTestStore(t, dir, restart.windowSize)
		p95 := store.CloneWindow().BuildScorecard(noon, time.Hour).Scores[2]
		if store.unsavedEvents != restart.replayedEvents || p95.N != restart.windowSize || p95.Value != float64(restart.windowSize) {
			t.Errorf("%+v: replayed %d events, and the p95 score is %+v", restart, store.unsavedEvents, p95)
		}
	}
}

const recomputeScoresSQL = `
	with newest as (
		select *, outcome = 'ok' and completion_tokens > 0 and ms > 0 as metered from attempts where counted and time >= $2
		qualify row_number() over (partition by lower(provider), lower(model)
			order by time desc, (2 * ms::hugeint + (outcome = 'ok')::int) * 2654435761 % 4294967296 desc,
				first_token_ms desc, completion_tokens desc, cost_usd desc) <= $1
	), series as (
		select lower(provider) as provider, lower(model) as model, max(time)::date::varchar as day, count(*) as n, sum(ms) as total,
			count(*) filter (outcome = 'ok') as ok, list(ms order by ms) filter (outcome = 'ok') as success_ms,
			list(first_token_ms order by first_token_ms) filter (outcome = 'ok' and first_token_ms > 0) as first_tokens_ms,
			count(*) filter (metered) as metered, 1000 * sum(completion_tokens) filter (metered) / sum(ms) filter (metered) as speed,
			sum(cost_usd)::double as cost, list({ms: ms, ok: (outcome = 'ok')::int}) as each
		from newest group by all
	)
	select provider, model, day, 'success_rate', floor(1000 * ok / n + 0.5) / 10, n from series
	union all select provider, model, day, 'latency_p50_ms', success_ms[ceil(50 * ok / 100)::int], ok from series where ok > 0
	union all select provider, model, day, 'latency_p95_ms', success_ms[ceil(95 * ok / 100)::int], ok from series where ok > 0
	union all select provider, model, day, 'time_per_answer_ms', total / greatest(1, ok), n from series
	union all select provider, model, day, 'stderr',
		list_stddev_samp([e.ms - e.ok * total / ok for e in each]) * sqrt(n) / ok, n from series where ok > 0 and n > 1
	union all select provider, model, day, 'first_token_p50_ms',
		first_tokens_ms[ceil(50 * len(first_tokens_ms) / 100)::int], len(first_tokens_ms) from series where len(first_tokens_ms) > 0
	union all select provider, model, day, 'first_token_p95_ms',
		first_tokens_ms[ceil(95 * len(first_tokens_ms) / 100)::int], len(first_tokens_ms) from series where len(first_tokens_ms) > 0
	union all select provider, model, day, 'tokens_per_second', speed, metered from series where metered > 0
	union all select provider, model, day, 'cost_per_answer_usd', cost / greatest(1, ok), n from series where cost > 0`

func recomputeScores(db *sql.DB, size int, oldest time.Time) map[string]float64 {
	rows := must(db.QueryContext(context.Background(), recomputeScoresSQL, size, oldest))
	defer rows.Close()
	scores := map[string]float64{}
	for rows.Next() {
		var provider, model, day, metric string
		var value, n float64
		must(0, rows.Scan(&provider, &model, &day, &metric, &value, &n))
		scores[fmt.Sprintln(provider, model, day, metric, n)] = value
	}
	return must(scores, rows.Err())
}

var attemptGenerator = rapid.Custom(func(t *rapid.T) stats.Attempt {
	return stats.Attempt{
		// There are few distinct times, so that ties and the maxAge boundary occur often.
		At:               noon.Add(-time.Duration(rapid.IntRange(-1, 5).Draw(t, "age")) * 10 * time.Hour),
		Provider:         rapid.SampledFrom([]string{"p", "P", "q"}).Draw(t, "provider"),
		Model:            rapid.SampledFrom([]string{"a", " A ", "a:free"}).Draw(t, "model"),
		Phase:            stats.PhaseFree,
		Outcome:          rapid.SampledFrom([]stats.Outcome{stats.OK, stats.OK, stats.Failed, stats.Timeout, stats.Skipped}).Draw(t, "outcome"),
		Status:           rapid.SampledFrom([]int{200, 0, 429, 500, 402}).Draw(t, "status"),
		Ms:               rapid.OneOf(rapid.IntRange(0, 2), rapid.IntRange(0, math.MaxInt32)).Draw(t, "ms"),
		FirstTokenMs:     rapid.IntRange(0, 3).Draw(t, "firstTokenMs"),
		CompletionTokens: rapid.IntRange(0, 3).Draw(t, "tokens"),
		CostUSD:          rapid.SampledFrom([]float64{0, 0, 0, 1e-9, 0.1, 0.0123}).Draw(t, "cost"),
		Uncounted:        rapid.IntRange(0, 9).Draw(t, "uncounted") == 9,
	}
})

func TestWindow_ScorecardMatchesSQLForAnyEventOrder(t *testing.T) {
	skipIfShort(t)
	const maxAge = 40 * time.Hour
	store := openTestStore(t, t.TempDir(), 1)
	rapid.Check(t, func(t *rapid.T) {
		must(store.database.pool.Exec("delete from store.events; delete from store.window_mark"))
		store.slidingWindow.size = rapid.IntRange(1, 25).Draw(t, "window")
		store.slidingWindow.current = stats.NewWindow(store.slidingWindow.size)
		attempts := rapid.SliceOfN(attemptGenerator, 30, 150).Draw(t, "attempts")
		splitIndex := rapid.IntRange(0, len(attempts)).Draw(t, "splitIndex")
		appendBatches(store, newBatch("", attempts[:splitIndex]...))
		if rapid.Bool().Draw(t, "saved") {
			requireNoError(t, store.withWriteTx(store.saveWindow))
		}
		appendBatches(store, newBatch("", attempts[splitIndex:]...))

		shuffled := stats.NewWindow(store.slidingWindow.size)
		for _, e := range newBatch("", rapid.Permutation(attempts).Draw(t, "order")...).Events {
			shuffled.Add(new(e.ToAttempt()))
		}
		rebuilt, _, err := loadWindow(store.database.pool, store.slidingWindow.size)
		requireNoError(t, err)
		card := store.CloneWindow().BuildScorecard(noon, maxAge)
		for name, window := range map[string]*stats.Window{"shuffled": shuffled, "rebuilt": rebuilt} {
			if diff := cmp.Diff(card, window.BuildScorecard(noon, maxAge)); diff != "" {
				t.Fatalf("%s: %s", name, diff)
			}
		}
		actual := map[string]float64{}
		for _, s := range card.Scores {
			key := s.Key()
			actual[fmt.Sprintln(key.Slice, key.Model, s.MeasuredAt, s.Metric, s.N)] = s.Value
			if s.Stderr != nil {
				actual[fmt.Sprintln(key.Slice, key.Model, s.MeasuredAt, "stderr", s.N)] = *s.Stderr
			}
		}
		if len(scorecard.DeduplicateScores(card.Scores)) != len(card.Scores) {
			t.Fatal("the scorecard has duplicate keys")
		}
		expected := recomputeScores(store.database.pool, store.slidingWindow.size, noon.Add(-maxAge))
		if diff := cmp.Diff(expected, actual, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
			t.Fatal(diff)
		}
	})
}
