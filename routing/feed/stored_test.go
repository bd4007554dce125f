package feed_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing/feed"
)

// The snapshot file of version 3 of the ref "eval". Routers read such files after an upgrade.
const (
	storedSnapshotName    = "1bbd174404efbce95f1af489ef93f4aa0f4d55718f24c3504682216afa7b7fb1.json"
	storedSnapshotContent = `{"format":1,"document":` +
		`"eyJzY2hlbWEiOiJtb2RlbC1zY29yZWNhcmQvMSIsInNvdXJjZSI6ImV2YWwiLCJnZW5lcmF0ZWRBdCI6IjIwMjYtMDEtMDEiLCJzY29yZXMiOltdfQ==",` +
		`"version":3}`
)

const registryFeedResponse = `{"scorecards":[{"version":3,"scorecard":` +
	`{"schema":"model-scorecard/1","source":"eval","generatedAt":"2026-01-01","scores":[]}}]}`

func TestSnapshot_WritesStoredNameAndFormat(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") != "" {
			<-r.Context().Done()
			return
		}
		w.Header().Set("ETag", `"3"`)
		_, _ = w.Write([]byte(registryFeedResponse))
	}))
	t.Cleanup(server.Close)
	dir := t.TempDir()
	startFeed(t, feed.Options{Sources: []string{"eval"}, Registry: client.NewRegistry(server.URL), SnapshotDir: dir})

	// Follow returns after its startup timeout even if the first fetch has not finished.
	path := filepath.Join(dir, storedSnapshotName)
	testkit.WaitUntil(t, "the snapshot file exists", func() bool {
		_, err := os.Stat(path)
		return err == nil
	})
	actual, err := os.ReadFile(path)
	if err != nil || string(actual) != storedSnapshotContent {
		t.Errorf("snapshot file = %s (error %v), expected %s", actual, err, storedSnapshotContent)
	}
}

func TestSnapshot_RestoresStoredFile(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, storedSnapshotName), []byte(storedSnapshotContent), 0o600); err != nil {
		t.Fatal(err)
	}
	_, getRefs := startFeed(t, feed.Options{Sources: []string{"eval"}, SnapshotDir: dir})
	if actual := getRefs(); actual != "eval@3" {
		t.Errorf("refs = %q, expected eval@3", actual)
	}
}
