package feed_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing/feed"
	"github.com/evalloop/evalloop/scorecard"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func formatScorecard(source string, value int) []byte {
	return fmt.Appendf(nil, `{"schema": "model-scorecard/1", "source": %q, "generatedAt": "2026-01-01", "scores": [
		{"model": "m", "task": "t", "metric": "x", "value": %d, "higherIsBetter": true, "n": 50, "measuredAt": "2026-01-01"}]}`,
		source, value)
}

// startFeed returns the feed, and a function that returns the sorted refs of its last OnChange call.
func startFeed(t *testing.T, options feed.Options) (*feed.Feed, func() string) {
	t.Helper()
	var lastRefs atomic.Value
	lastRefs.Store("")
	options.Log = testkit.NewLogger(t)
	options.OnChange = func(indexes []*scorecard.Index) {
		var refs []string
		for _, index := range indexes {
			refs = append(refs, index.Ref())
		}
		slices.Sort(refs)
		lastRefs.Store(strings.Join(refs, " "))
	}

	scorecards, err := feed.Follow(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	t.Cleanup(scorecards.Close)
	return scorecards, func() string { return lastRefs.Load().(string) }
}

func TestFollow_RegistryRefIsUpdatedAndPreservedDuringOutage(t *testing.T) {
	cfg := config.Default()
	cfg.DataDir = t.TempDir()
	cfg.Registry.Listen = "127.0.0.1:0"
	cfg.NATS.URL = testkit.StartDroppingServer(t, "nats")
	service, err := registry.Start(cfg, testkit.NewLogger(t), time.Now)
	if err != nil {
		t.Fatal(err)
	}
	options := feed.Options{Sources: []string{"eval", "unused"}, Registry: client.NewRegistry(service.URL), SnapshotDir: t.TempDir()}
	first, getRefs := startFeed(t, options)

	for version := 1; version <= 2; version++ {
		card, _ := scorecard.Parse(formatScorecard("eval", version), time.Now())
		if _, err := options.Registry.PushScorecard(t.Context(), card, client.PushOptions{}); err != nil {
			t.Fatal(err)
		}
		testkit.WaitUntil(t, "the feed has the new version", func() bool { return getRefs() == fmt.Sprint("eval@", version) })
	}
	if statuses := first.ListStatuses(); statuses[0].Problem != "" || !strings.Contains(statuses[1].Problem, "no such scorecard") {
		t.Errorf("statuses = %+v, expected a problem only for the unpublished ref", statuses)
	}

	if err := service.Close(); err != nil {
		t.Fatal(err)
	}
	testkit.WaitUntil(t, "the status reports the outage", func() bool { return first.ListStatuses()[0].Problem != "" })
	first.Close()
	if _, getRestartedRefs := startFeed(t, options); getRefs() != "eval@2" || getRestartedRefs() != "eval@2" {
		t.Errorf("refs = %q during the outage and %q after a restart, expected eval@2 for both", getRefs(), getRestartedRefs())
	}

	snapshotPaths, _ := filepath.Glob(filepath.Join(options.SnapshotDir, "*.json"))
	for _, path := range snapshotPaths {
		saved, _ := os.ReadFile(path)
		if err := os.WriteFile(path, []byte(strings.Replace(string(saved), `"format":1`, `"format":7`, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if _, getDowngradedRefs := startFeed(t, options); getDowngradedRefs() != "" {
		t.Errorf("refs = %q from a snapshot with a newer format version, expected none", getDowngradedRefs())
	}
}

func TestFollow_FileIsReloadedAndInvalidEditIsIgnored(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for two file polls")
	}
	path := filepath.Join(t.TempDir(), "scores.json")
	if _, err := feed.Follow(feed.Options{Sources: []string{path}}); err == nil || !strings.Contains(err.Error(), "scores.json") {
		t.Errorf("error for a missing file = %v, expected it to name scores.json", err)
	}
	writeFile := func(content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	writeFile(formatScorecard("first", 1))
	scorecards, getRefs := startFeed(t, feed.Options{Sources: []string{path}})

	writeFile([]byte("{"))
	testkit.WaitUntil(t, "the status reports the invalid file", func() bool { return scorecards.ListStatuses()[0].Problem != "" })
	if getRefs() != "first" {
		t.Errorf("refs = %q after an invalid edit, expected first", getRefs())
	}

	writeFile(formatScorecard("second", 1))
	testkit.WaitUntil(t, "the feed has the corrected file", func() bool { return getRefs() == "second" })
}

func TestFollow_URLIsFetchedAndItsQueryIsRedacted(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(formatScorecard("site", 1))
	}))
	defer server.Close()
	sources := []string{server.URL + "/a?token=secret", testkit.StartDroppingServer(t, "http") + "/b?token=secret"}
	scorecards, getRefs := startFeed(t, feed.Options{Sources: sources})

	testkit.WaitUntil(t, "both URLs have been fetched", func() bool {
		hasProblem := slices.ContainsFunc(scorecards.ListStatuses(), func(status feed.Status) bool { return status.Problem != "" })
		return getRefs() == "site" && hasProblem
	})
	if statuses := fmt.Sprint(scorecards.ListStatuses()); strings.Contains(statuses, "secret") {
		t.Errorf("statuses %s contain the URL's token", statuses)
	}
}
