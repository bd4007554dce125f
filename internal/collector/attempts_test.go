package collector

import (
	"encoding/json/v2"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/stats"
)

func TestPostAttempts_StoresValidLinesOncePerKey(t *testing.T) {
	f := newFixture(t).startCollector()
	postAttempts := func(key, lines string) (client.IngestResponse, error) {
		return f.newClient().PostAttempts(t.Context(), key, []byte(lines))
	}
	for _, invalidBody := range []string{"", "{}\nx"} {
		_, err := postAttempts("k", invalidBody)
		apiErr, _ := errors.AsType[*client.Error](err)
		if apiErr == nil || apiErr.Status != 400 || len(apiErr.Problems) != len(strings.Fields(invalidBody)) {
			t.Errorf("body %q: error = %v, expected 400 with one problem per line", invalidBody, err)
		}
	}

	lines := formatLine(stats.OK, 1) + formatLine(stats.OK, -1) + formatLine(stats.Failed, 2)
	problems := schema.Problems{{Path: "line 2", Message: "ms must be a number from 0 to 2147483647"}}
	expected := client.IngestResponse{Accepted: 2, Rejected: 1, Problems: problems}
	for _, expected.Duplicate = range []bool{false, true} {
		if diff := cmp.Diff(expected, must(postAttempts("k", lines))); diff != "" {
			t.Error(diff)
		}
	}
	if status, body := f.sendRequest(http.MethodPost, "/attempts", formatLine(stats.OK, 9), "Idempotency-Key", "k"); status != 422 {
		t.Errorf("response to a reused key with a different body = %d %s, expected 422", status, body)
	}
	must(postAttempts("", formatLine(stats.OK, 3)))
	must(postAttempts("", formatLine(stats.OK, 3)))

	f.assertRows("select ms from attempts order by ms", "[[1] [2] [3] [3]]")
	f.assertRows("select origin, count(*) from rejected_lines group by all", "[[POST /attempts 3]]")
	for _, counter := range []string{
		"attempts_total 4", "bad_lines_total 3", "duplicate_batches_total 1", "queries_total 2", "failed_writes_total 0",
	} {
		if !strings.Contains(f.scrapeMetrics(), "evalloop_collector_"+counter+"\n") {
			t.Errorf("/metrics does not contain %s", counter)
		}
	}
}

func TestPostAttempts_NeverStoresUnknownFieldsInvalidLinesOrKeys(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	log := must(os.Create(filepath.Join(f.cfg.DataDir, "log")))
	defer log.Close()
	f.Service = must(Start(f.cfg, slog.New(slog.NewTextHandler(log, nil)), f.now))
	defer f.stopCollector()
	lines := strings.Replace(formatLine(stats.OK, 1), "{", `{"prompt":"SECRET","SECRET":1,`, 1) + formatLine("SECRET", 2) + "SECRET\n"
	status, body := f.sendRequest(http.MethodPost, "/attempts", lines, "Idempotency-Key", "SECRET")
	if status != 200 || strings.Contains(body+f.scrapeMetrics(), "SECRET") {
		t.Errorf("response = %d %s, expected 200 and no SECRET in the response or the metrics", status, body)
	}
	// The write-ahead log is not compressed, so any stored text is visible in it.
	var storedBytes []byte
	must(0, filepath.WalkDir(f.cfg.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path) // NATS may just have renamed it.
			storedBytes = append(storedBytes, content...)
		}
		return err
	}))
	if strings.Contains(string(storedBytes), "SECRET") || !strings.Contains(string(storedBytes), "not a single valid JSON object") {
		t.Error("the data directory contains the content of an invalid line, or lacks its cause")
	}
}

func TestCollector_RejectsNonLoopbackListenersAndCrossSiteRequests(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	publicHTTP, publicNATS := f.cfg, f.cfg
	publicHTTP.Collector.Listen, publicNATS.NATS.Listen = ":0", ":0"
	for key, cfg := range map[string]config.Config{"collector.listen": publicHTTP, "nats.listen": publicNATS} {
		if _, err := Start(cfg, testkit.NewLogger(t), f.now); err == nil || !strings.Contains(err.Error(), key+`: ":0" is not a loopback`) {
			t.Errorf("%s: Start error = %v, expected a non-loopback address to be rejected", key, err)
		}
	}
	f.startCollector()
	if status, _ := f.sendRequest(http.MethodPost, "/attempts", formatLine(stats.OK, 1), "Sec-Fetch-Site", "cross-site"); status != 403 {
		t.Errorf("status of a cross-site request = %d, expected 403", status)
	}
	f.assertRows("select count(*) from attempts", "[[0]]")
}

func TestOpenAPI_DescribesEveryRoute(t *testing.T) {
	_, body := newFixture(t).startCollector().sendRequest(http.MethodGet, "/openapi.json", "")
	var document struct {
		Paths map[string]map[string]any `json:"paths"`
	}
	must(0, json.Unmarshal([]byte(body), &document))

	var actual []string
	for path, operations := range document.Paths {
		for method := range operations {
			actual = append(actual, method+" "+path)
		}
	}
	slices.Sort(actual)
	expected := []string{
		"get /backup", "get /backup/ledgers", "get /chart", "get /export", "get /export/days", "get /healthz", "get /metrics",
		"get /openapi.json", "get /readyz", "get /scorecard", "post /attempts", "post /query",
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("operations (-expected +actual):\n%s", diff)
	}
}
