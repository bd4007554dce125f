package collector

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

func TestPostQuery_PreservesLargeIntegersAndRejectsInvalidRequests(t *testing.T) {
	f := newFixture(t).startCollector()
	f.assertRows("select 9007199254740993", "[[9007199254740993]]")
	for request, expected := range map[string]string{
		`select 1`:                        "line 1, column 1",
		`{"query": "select 1"}`:           "the body must be",
		`{"sql": "drop view attempts"}`:   "only a single SELECT",
		`{"sql": "select * from nobody"}`: "nobody does not exist",
	} {
		if status, body := f.sendRequest(http.MethodPost, "/query", request); status != 400 || !strings.Contains(body, expected) {
			t.Errorf("request %s: response = %d %s, expected 400 with %q", request, status, body, expected)
		}
	}
}

func TestPostQuery_StopsAtQueryTimeout(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	f.cfg.Collector.QueryTimeout = 500 * time.Millisecond
	const request = `{"sql": "select sum(hash(range)) from range(1000000000000000)"}`
	status, body := f.startCollector().sendRequest(http.MethodPost, "/query", request)
	if status != 400 || !strings.Contains(body, "exceeded collector.queryTimeout (500ms)") {
		t.Errorf("response = %d %s, expected 400 with a timeout message", status, body)
	}
}

func TestPostQuery_RejectedQueriesDoNotAffectIngestion(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	js := f.startCollector().connectJetStream(f.NATSURL)
	private, written := filepath.Join(t.TempDir(), "private.csv"), filepath.Join(f.cfg.DataDir, "exports", "written.parquet")
	must(0, os.WriteFile(private, []byte("a\nSECRET\n"), 0o600))
	httpServer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a query reached the network") }))
	defer httpServer.Close()

	var sent atomic.Int64
	ctx, stopSending := context.WithCancel(t.Context())
	var sender sync.WaitGroup
	defer sender.Wait()
	defer stopSending()
	sender.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			n := int(sent.Add(2))
			_, published := js.Publish(t.Context(), stats.SubjectPrefix+"test", []byte(formatLine(stats.OK, n-1)))
			_, posted := f.newClient().PostAttempts(t.Context(), strconv.Itoa(n), []byte(formatLine(stats.OK, n)))
			if err := errors.Join(published, posted); err != nil {
				t.Error(err)
			}
		}
	})
	for query, expected := range map[string]string{
		"delete from store.events":                                            "single SELECT",
		"commit; delete from store.events; select 1":                          "single SELECT",
		"set enable_external_access = true":                                   "single SELECT",
		"copy attempts to '" + written + "'":                                  "single SELECT",
		"from read_csv('" + private + "')":                                    "not allowed",
		"from '" + private + "'":                                              "only files",
		"from read_parquet('" + httpServer.URL + "/a.parquet')":               "disabled",
		"select len(list(repeat('x', 1000) || range)) from range(1000000000)": "(?i)memory",
	} {
		before := sent.Load()
		_, err := f.newClient().RunQuery(t.Context(), query)
		apiErr, _ := errors.AsType[*client.Error](err)
		if apiErr == nil || apiErr.Status != 400 || !regexp.MustCompile(expected).MatchString(apiErr.Message) {
			t.Errorf("%s: error = %v, expected 400 that matches %q", query, err, expected)
		}
		testkit.WaitUntil(t, "more events have arrived", func() bool { return sent.Load() > before })
	}
	stopSending()
	sender.Wait()
	f.waitUntilStreamDrained(js)
	f.assertRows("select count(*), count(distinct ms) from attempts", fmt.Sprintf("[[%d %[1]d]]", sent.Load()))
	if _, err := os.Stat(written); err == nil {
		t.Error("a query wrote a file")
	}
}

// startRegistry replaces the stub with a real registry, and returns a function that pushes one score to it.
func (f *fixture) startRegistry() (push func(source, model string, value float64), stop func()) {
	cfg := f.cfg
	cfg.DataDir = f.TempDir()
	cfg.Registry.Listen = anyPort
	cfg.NATS.URL = testkit.StartDroppingServer(f, "nats")
	service := must(registry.Start(cfg, testkit.NewLogger(f), f.now))
	stop = sync.OnceFunc(func() { must(0, service.Close()) })
	f.Cleanup(stop)
	f.cfg.Registry.URL = service.URL
	return func(source, model string, value float64) {
		today := schema.NewDay(f.now())
		card := &scorecard.Scorecard{Source: source, GeneratedAt: today, Scores: []scorecard.Score{
			{Model: model, Task: "translate", Metric: "chrf", Value: value, HigherIsBetter: true, N: 50, MeasuredAt: today},
		}}
		must(client.NewRegistry(service.URL).PushScorecard(f.Context(), card, client.PushOptions{}))
	}, stop
}

func TestScoreMirror_CopiesNewestVersionsAndRetainsThemDuringRegistryOutage(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	push, stopRegistry := f.startRegistry()
	f.startCollector()
	const query = "select source, version, model, value, language from scores order by source"
	// A query waits at most scoreRefreshTimeout for the registry, which may be too short on a busy machine.
	waitForScores := func(expected string) {
		testkit.WaitUntil(t, "the scores are "+expected, func() bool {
			return fmt.Sprint(must(f.newClient().RunQuery(t.Context(), query)).Rows) == expected
		})
	}
	push("a", "m", 1)
	push("it's", "m", 2)
	waitForScores("[[a 1 m 1.0 <nil>] [it's 1 m 2.0 <nil>]]")
	push("a", "n", 3)
	const newest = "[[a 2 n 3.0 <nil>] [it's 1 m 2.0 <nil>]]"
	waitForScores(newest)

	stopRegistry()
	f.stopCollector()
	f.startCollector().assertRows(query, newest)
	if !strings.Contains(f.scrapeMetrics(), `chore_failures_total{chore="scores"} 1`) {
		t.Error("chore_failures_total does not count the failed score sync")
	}
}

func TestDocumentedQueries_ReturnExpectedRows(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	noon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	f.clockOffset.Store(int64(time.Until(noon)))
	push, _ := f.startRegistry()
	push("eval", "a/b", 41.5)
	success := stats.Attempt{
		At: noon.Add(-time.Minute), Provider: "p", Model: "a/b:free", Phase: stats.PhaseFree, Outcome: stats.OK, Ms: 40,
		Profile: "fast", Position: 2, Final: true, FirstTokenMs: 9, PromptTokens: 1, CompletionTokens: 2, CostUSD: 0.5,
	}
	failure := stats.Attempt{
		At: success.At, Provider: "p", Model: "a/b:free", Phase: stats.PhaseFree, Outcome: stats.Failed, Status: 429, Kind: "rate_limit",
	}
	earlier := success
	earlier.At = noon.AddDate(0, 0, -2)
	earlier.Ms = 10
	lines := string(earlier.AppendLine(success.AppendLine(nil))) + strings.Repeat(string(failure.AppendLine(nil)), 9) + "bad"
	must(f.startCollector().newClient().PostAttempts(t.Context(), "", []byte(lines)))
	testkit.WaitUntil(t, "the scores are copied", func() bool {
		return len(must(f.newClient().RunQuery(t.Context(), "from scores where source = 'eval'")).Rows) == 1
	})

	expected := []string{
		"[[p a/b:free 10 10.0 40 40 0.500000000]]",
		"[[p a/b:free 2 10 40 40]]",
		"[[eval 1 translate chrf <nil> <nil> p a/b:free 41.5 18.2 40 0.5]]",
		"[[p a/b:free rate_limit 429 9 2027-01-02T11:59:00Z]]",
		"[[2027-01-02T11:50:00Z p a/b:free 10 1 0]]",
		"[[p a/b:free 10 40]]",
		"[[2027-01-02 p 0.500000000 3] [2026-12-31 p 0.500000000 3]]",
		"[[fast 1 100.0 100.0 100.0]]",
		"[[p a/b:free 1 9 50.0]]",
		"[[POST /attempts the line is not a single valid JSON object 1 2027-01-02T12:",
		"[[p a/b:free 10 40]]",
	}
	examples := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/sql.md"))), -1)
	if len(examples) != len(expected) {
		t.Fatalf("docs/sql.md has %d SQL examples, expected %d", len(examples), len(expected))
	}
	for i, example := range examples {
		// now() in SQL reads the system clock rather than the fixture's clock.
		result, err := f.newClient().RunQuery(t.Context(), strings.ReplaceAll(example[1], "now()", "timestamp '2027-01-02 12:00:00'"))
		if actual := fmt.Sprint(result.Rows); err != nil || !strings.HasPrefix(actual, expected[i]) {
			t.Errorf("query %d: %v\n  actual %s\nexpected %s", i+1, err, actual, expected[i])
		}
	}
}
