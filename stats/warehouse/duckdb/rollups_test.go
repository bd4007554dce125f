package duckdb

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

func appendAttemptsAtTime(store *Store, now time.Time, attempts ...stats.Attempt) {
	var body []byte
	for _, a := range attempts {
		body = a.AppendLine(body)
	}
	var batch warehouse.Batch
	batch.Decode(body, now)
	appendBatches(store, &batch)
}

// countRollupMismatchesSQL counts the rows of a view that differ from a direct recomputation by more than the documented error.
const countRollupMismatchesSQL = `
	with recomputed as (
		select time_bucket(interval '%[2]d minutes', time) as time, provider, model,
			[count(*), count(*) filter (counted), count(*) filter (counted and outcome = 'ok'),
				count(*) filter (counted and outcome = 'timeout'), sum(counted::int * ms),
				sum(ifnull(prompt_tokens, 0)), sum(ifnull(completion_tokens, 0)), sum(cost_usd) * 1000000000] as sums,
			list(ms order by ms) filter (counted and outcome = 'ok') as success_ms
		from attempts group by all
	)
	select count(*) filter (
		sums is distinct from [attempts, counted, successes, timeouts, total_ms, prompt_tokens, completion_tokens, cost_usd * 1000000000]
		or (p50_ms is null) != (success_ms is null)
		or abs(p50_ms::bigint - success_ms[ceil(len(success_ms) * 0.5)::int]) > 0.5 + 0.01 * success_ms[ceil(len(success_ms) * 0.5)::int]
		or abs(p95_ms::bigint - success_ms[ceil(len(success_ms) * 0.95)::int]) > 0.5 + 0.01 * success_ms[ceil(len(success_ms) * 0.95)::int]
	), count(*) - (select count(*) from recomputed)
	from recomputed full join attempts_by_%[1]s using (time, provider, model)`

func TestRollups_MatchEventsWithLateArrivalsAndClockChanges(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	now := noon
	options := newTestOptions(t, t.TempDir(), 200)
	options.Now = func() time.Time { return now }
	store := openStoreWithOptions(t, options)
	random := rand.New(rand.NewPCG(1, 2))
	spans := []time.Duration{5 * time.Second, 2 * time.Minute, 25 * time.Minute, 3 * time.Hour, 30 * time.Hour}
	for round := range 15 {
		attempts := make([]stats.Attempt, 200)
		// Some rounds have no late event, and in one round the clock moves backwards.
		maxDelay := spans[random.IntN(len(spans))]
		for i := range attempts {
			attempts[i] = stats.Attempt{
				At:               now.Add(-time.Duration(random.Int64N(int64(maxDelay)))),
				Provider:         "p",
				Model:            fmt.Sprint("m", random.IntN(3)),
				Phase:            stats.PhasePaid,
				Outcome:          []stats.Outcome{stats.OK, stats.OK, stats.OK, stats.Timeout, stats.Failed, stats.Skipped}[random.IntN(6)],
				Ms:               random.IntN(1 << random.IntN(32)),
				Uncounted:        random.IntN(10) == 0,
				PromptTokens:     random.IntN(9),
				CompletionTokens: random.IntN(9),
				CostUSD:          float64(random.IntN(99)) / 1e4,
			}
		}
		appendAttemptsAtTime(store, now, attempts...)
		now = now.Add(spans[round%len(spans)])
		if round == 7 {
			now = now.Add(-time.Hour)
		}
		if round%3 != 0 {
			requireNoError(t, store.UpdateRollups(t.Context()))
		}
		for _, level := range rollupLevels {
			assertRows(t, store, fmt.Sprintf(countRollupMismatchesSQL, level.Name(), int(stats.ChartSteps[level].Minutes())), "[[0,0]]")
		}
	}
	for _, level := range rollupLevels {
		assertRows(t, store, fmt.Sprintf(`
			select count(*), bool_and(abs(merged - exact) <= 0.5 + 0.01 * exact)
			from (select model, percentile(latencies, 0.9)::bigint as merged from attempts_by_%s group by model)
			join (select model, quantile_disc(ms, 0.9) as exact from attempts where counted and outcome = 'ok' group by model)
			using (model)`, level.Name()),
			"[[3,true]]")
	}
}

func TestBinMacro_StaysWithinDocumentedError(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	assertRows(t, openTestStore(t, t.TempDir(), 1), `select count(*)
		from (from range(1000000) union all from range(1000000, 2147483648, 9973) union all select 2147483647) as t(ms)
		where abs(store.bin(ms) - ms) > 0.5 + 0.01 * ms`, "[[0]]")
}

func TestFindBin_MatchesSQLMacro(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	bins := getBinTables()
	var ms, sqlBinMs uint32
	requireNoError(t, scanRows(t.Context(), openTestStore(t, t.TempDir(), 1).database.pool,
		`select ms, store.bin(ms)
		from (from range(70000) union all from range(70000, 2147483648, 99991) union all select 2147483647) as t(ms)`,
		[]any{&ms, &sqlBinMs}, func() {
			// A stored bin is identified only by its latency, so that latency must map back to the same bin.
			if bin := bins.findBin(ms); bins.msByBin[bin] != sqlBinMs || bins.findBin(sqlBinMs) != bin {
				t.Fatalf("%d ms is in bin %d of %d ms, but store.bin returns %d ms", ms, bin, bins.msByBin[bin], sqlBinMs)
			}
		}))
}

func TestRollups_HandleMultipleChunksAnd128BitCosts(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	store := openTestStore(t, t.TempDir(), 1)
	// Each level gets more than one chunk of rows, and one day's cost exceeds 64 bits.
	attempts := make([]stats.Attempt, 20_000)
	for i := range attempts {
		attempts[i] = newSuccessfulAttempt(i)
		attempts[i].At = noon.Add(-13*time.Hour - time.Duration(i)*time.Second)
		attempts[i].CostUSD = 1e6
		if i < 2*maxChunkRows && i%3 > 0 {
			attempts[i].Model = fmt.Sprint("it's ", i)
			attempts[i].CostUSD = 0
		}
	}
	for range 2 {
		appendBatches(store, newBatch("", attempts...))
		requireNoError(t, store.UpdateRollups(t.Context()))
	}
	for _, level := range rollupLevels {
		assertRows(t, store, fmt.Sprintf(countRollupMismatchesSQL, level.Name(), int(stats.ChartSteps[level].Minutes())), "[[0,0]]")
	}
}

func TestRollupsDue_SignalsAfterOneTransactionOfEvents(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	store := openTestStore(t, t.TempDir(), 1)
	batch := newBatch("", newSuccessfulAttempt(1))
	batch.Events = slices.Repeat(batch.Events, rollupTxEvents/2)
	for expected := range 2 {
		appendBatches(store, batch)
		if len(store.RollupsDue()) != expected {
			t.Errorf("%d signals after %d batches, expected %d", len(store.RollupsDue()), expected+1, expected)
		}
	}
}

func TestRollups_MinuteSpanningTransactionsIsCompleteWhenSealed(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	store := openTestStore(t, t.TempDir(), 1)
	batch := newBatch("", newSuccessfulAttempt(0), newSuccessfulAttempt(0))
	batch.Events[1].Ms = 100
	batch.Events = slices.Repeat(batch.Events, rollupTxEvents/4)
	for range 3 {
		appendBatches(store, batch)
	}
	requireNoError(t, store.prepareRollupsForRead(t.Context()))
	// After prepareRollupsForRead, a read may still return the state after one more rollup transaction.
	ctx := t.Context()
	requireNoError(t, store.database.withTx(ctx, func(conn *sql.Conn) error {
		from := must(readWatermark(ctx, conn))
		commitID, _, err := findCommitLimit(ctx, conn, fmt.Sprint("commit_id > ", from.commitID), rollupTxEvents)
		to := watermark{max(from.commitID, commitID), computeSealedMs(noon.Add(time.Hour))}
		return errors.Join(err, advanceWatermark(ctx, conn, from, to))
	}))
	assertRows(t, store, "select attempts, total_ms, [bin.n for bin in latencies] from store.by_minute",
		fmt.Sprintf("[[%d,%d,[%[3]d,%[3]d]]]", 3*rollupTxEvents/2, 75*rollupTxEvents, 3*rollupTxEvents/4))
}

func TestExpireEvents_DeletesExpiredDaysAndPreservesRollups(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const day = 24 * time.Hour
	dir := t.TempDir()
	store := openTestStore(t, dir, 200)
	newAttemptWithAge := func(age time.Duration) stats.Attempt {
		a := newSuccessfulAttempt(10)
		a.At = noon.Add(-age)
		return a
	}
	assertCountAfterExpiry := func(awaitExport bool, expected string) {
		t.Helper()
		requireNoError(t, expireEvents(t.Context(), store.database, noon.Add(-2*day), awaitExport))
		assertRows(t, store, "select count(*) from attempts", expected)
	}
	// Only whole days expire, and only after the rollups, the window snapshot and the export include their events.
	appendBatches(store, newBatch("", newAttemptWithAge(3*day), newAttemptWithAge(2*day+time.Hour), newAttemptWithAge(0)))
	requireNoError(t, store.pruneMetadata())
	assertCountAfterExpiry(false, "[[3]]")
	requireNoError(t, store.UpdateRollups(t.Context()))
	assertCountAfterExpiry(true, "[[3]]")
	requireNoError(t, store.ExportNewEvents(t.Context()))
	assertCountAfterExpiry(true, "[[2]]")

	appendBatches(store, newBatch("", newAttemptWithAge(3*day)))
	requireNoError(t, store.UpdateRollups(t.Context()))
	assertCountAfterExpiry(false, "[[3]]")
	// Some of the day's events are deleted, so exporting it would replace a complete file with an incomplete one.
	if err := store.ExportDay(t.Context(), noon.Add(-3*day).Truncate(day), nil); !errors.Is(err, warehouse.ErrExpired) {
		t.Errorf("ExportDay error = %v, expected an expiry error", err)
	}
	if days := fmt.Sprint(must(store.ListExportDays(t.Context()))); days != "[2026-12-31 2027-01-02]" {
		t.Errorf("ListExportDays() = %s, expected [2026-12-31 2027-01-02]", days)
	}
	requireNoError(t, store.pruneMetadata())
	assertCountAfterExpiry(false, "[[2]]")

	requireNoError(t, store.Close())
	store = openTestStore(t, dir, 200)
	appendBatches(store, newBatch("", newAttemptWithAge(3*day)))
	assertRows(t, store, "select list(attempts order by time) from attempts_by_day", "[[[3,1,1]]]")
	if n := store.CloneWindow().BuildScorecard(noon, 9*day).Scores[0].N; n != 5 {
		t.Errorf("the window has %d attempts, expected 5", n)
	}
}

func TestQueryChart_ReturnsBucketsAndValidatesOptions(t *testing.T) {
	t.Parallel()
	store := openTestStore(t, t.TempDir(), 200)
	failed, rejected, other := newSuccessfulAttempt(70), newSuccessfulAttempt(130), newSuccessfulAttempt(1)
	failed.Outcome, failed.CostUSD = stats.Failed, 0.25
	rejected.Outcome, rejected.Status = stats.Failed, 401
	other.Model = "Other"
	appendBatches(store, newBatch("", newSuccessfulAttempt(0), newSuccessfulAttempt(10), newSuccessfulAttempt(20),
		failed, rejected, other, newSuccessfulAttempt(4000)))

	expected := `{"from":"2027-01-02T11:00:00Z","to":"2027-01-02T12:01:00Z","stepSeconds":60,` +
		`"series":[{"provider":"p","model":"m","attempts":4,"successes":3,"costUsd":0.25,"points":[` +
		`{"at":"2027-01-02T11:58:00Z","attempts":1,"successes":0,"successRate":0,"p50Ms":null,"p95Ms":null,"costUsd":0.25},` +
		`{"at":"2027-01-02T11:59:00Z","attempts":2,"successes":2,"successRate":100,"p50Ms":10,"p95Ms":20,"costUsd":0},` +
		`{"at":"2027-01-02T12:00:00Z","attempts":1,"successes":1,"successRate":100,"p50Ms":0,"p95Ms":0,"costUsd":0}]}],"omitted":1}`
	if actual := string(must(json.Marshal(must(store.QueryChart(t.Context(), stats.ChartOptions{Limit: 1}))))); actual != expected {
		t.Errorf("chart JSON:\n  actual %s\nexpected %s", actual, expected)
	}
	const day = 24 * time.Hour
	for duration, step := range map[time.Duration]int{6 * time.Hour: 60, day: 600, 7 * day: 3600, 365 * day: 86400} {
		chart := must(store.QueryChart(t.Context(), stats.ChartOptions{From: noon.Add(-duration), Provider: "P", Model: "other"}))
		if chart.StepSeconds != step || len(chart.Series) != 1 || chart.Series[0].Attempts != 1 {
			t.Errorf("chart of the last %s = %+v, expected a step of %d s and one series with one attempt", duration, chart, step)
		}
	}
	for expected, options := range map[string]stats.ChartOptions{
		"before to": {From: noon, To: noon}, "step must be": {Step: time.Second}, "limit must be": {Limit: -1},
		"400 buckets": {From: noon.Add(-24 * time.Hour), Step: time.Minute},
	} {
		if _, err := store.QueryChart(t.Context(), options); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("QueryChart(%+v) error = %v, expected it to contain %q", options, err, expected)
		}
	}
}
