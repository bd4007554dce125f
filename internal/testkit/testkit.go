// Package testkit has the helpers that many packages' tests share.
package testkit

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// GetSharedDataPath returns the path of a file in the recorded data directory next to
// the checkout. Without that directory the test is skipped, or fails if
// EVALLOOP_REQUIRE_DATA is set.
func GetSharedDataPath(t testing.TB, elements ...string) string {
	t.Helper()
	_, thisFile, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(thisFile), "..", "..", "..", "shared", "data")
	if _, err := os.Stat(root); err != nil {
		if os.Getenv("EVALLOOP_REQUIRE_DATA") != "" {
			t.Fatalf("EVALLOOP_REQUIRE_DATA is set, but the recorded data directory is missing: %v", err)
		}
		t.Skip("the recorded data directory is missing")
	}
	return filepath.Join(root, filepath.Join(elements...))
}

// ReadSharedData reads the file at GetSharedDataPath(t, elements...).
func ReadSharedData(t testing.TB, elements ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(GetSharedDataPath(t, elements...))
	failOnError(t, err)
	return data
}

// WaitUntil polls until condition returns true. Its timeout only ends a failing test, and is not an assertion on speed.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// NewLogger returns a logger that writes to the test's output.
func NewLogger(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), nil))
}

// StartDroppingServer returns the URL of a loopback server that closes every connection.
func StartDroppingServer(t testing.TB, scheme string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	failOnError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			conn.Close()
		}
	}()
	return scheme + "://" + listener.Addr().String()
}

func failOnError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
