package state_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing/state"
)

// These tests pin the NATS stream names, subjects and backup format through which a router finds the
// data of other versions.

const (
	goldenRouterName = "my app"
	goldenNamespace  = "evalloop_my-app_zM36aK0M"
	goldenKey        = "app/2000-01"
	goldenKeyToken   = "-_bWQ6TAc_jDM4Edrk8CeDo_"
)

// openGoldenStore starts an empty NATS server, and opens the store of goldenRouterName on it.
func openGoldenStore(t *testing.T) (state.Store, jetstream.JetStream) {
	server, err := bus.StartServer(bus.ServerOptions{Listen: "127.0.0.1:0", StoreDir: t.TempDir(), Log: testkit.NewLogger(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	conn, err := nats.Connect(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	store, err := state.NewNATS(conn, goldenRouterName)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	return store, js
}

func TestNATSStore_UsesGoldenStreamNamesSubjectsAndLimits(t *testing.T) {
	t.Parallel()
	store, js := openGoldenStore(t)
	for bucket, expected := range map[state.Bucket]struct{ name, limits string }{
		state.BucketPool:          {"pool", "8 MiB DiscardNew"},
		state.BucketCallerLedgers: {"callers", "256 MiB DiscardNew"},
		state.BucketCatalogs:      {"catalogues", "32 MiB DiscardNew"},
		state.BucketCircuits:      {"circuits", "4 MiB DiscardOld"},
		state.BucketRates:         {"rates", "64 MiB DiscardOld"},
		state.BucketCache:         {"cache", "128 MiB DiscardOld"},
	} {
		if err := store.Put(t.Context(), bucket, goldenKey, []byte("value"), 1500*time.Second); err != nil {
			t.Fatal(err)
		}
		bucketName := goldenNamespace + "_" + expected.name
		stream, err := js.Stream(t.Context(), "KV_"+bucketName)
		if err != nil {
			t.Fatalf("opening stream KV_%s: %v", bucketName, err)
		}
		config := stream.CachedInfo().Config
		if actual := fmt.Sprint(config.MaxBytes>>20, " MiB ", config.Discard); actual != expected.limits {
			t.Errorf("limits of %s = %s, expected %s", config.Name, actual, expected.limits)
		}
		if actual := config.Metadata["evalloop.format"]; actual != "1" {
			t.Errorf(`evalloop.format of %s = %q, expected "1"`, config.Name, actual)
		}

		subject := "$KV." + bucketName + "." + goldenKeyToken
		message, err := stream.GetLastMsgForSubject(t.Context(), subject)
		if err != nil || string(message.Data) != "value" || message.Header.Get("Nats-TTL") != "25m0s" {
			t.Errorf(`message at %s = %+v (error %v), expected "value" with a TTL of 25m0s`, subject, message, err)
		}
	}
}

func TestNATSStore_PublishesOnGoldenSubject(t *testing.T) {
	t.Parallel()
	store, js := openGoldenStore(t)
	subscription, err := js.Conn().SubscribeSync("evalloop.state." + goldenNamespace)
	if err != nil {
		t.Fatal(err)
	}
	store.Publish("message")
	if message, err := subscription.NextMsg(time.Minute); err != nil || string(message.Data) != "message" {
		t.Errorf(`received message = %+v (error %v), expected "message"`, message, err)
	}
}

func TestRestoreLedgers_RestoresGoldenBackupAndSaveLedgersReproducesItsEntries(t *testing.T) {
	t.Parallel()
	backup, err := os.ReadFile("testdata/ledgers.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	store, js := openGoldenStore(t)
	if skipped, err := state.RestoreLedgers(t.Context(), js, strings.NewReader(string(backup))); err != nil || len(skipped) > 0 {
		t.Fatalf("RestoreLedgers() = %q, %v; expected no skipped streams and no error", skipped, err)
	}
	for _, bucket := range []state.Bucket{state.BucketPool, state.BucketCallerLedgers} {
		if entry, err := store.Get(t.Context(), bucket, goldenKey); err != nil || string(entry.Value) != "value" {
			t.Errorf(`restored value in bucket %d = %q (error %v), expected "value"`, bucket, entry.Value, err)
		}
	}

	var saved strings.Builder
	if err := state.SaveLedgers(t.Context(), js, &saved); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(backup)) {
		// A bucket record continues with the server's stream config, which depends on the NATS version.
		expected, _, _ := strings.Cut(line, `"retention"`)
		if !strings.Contains(saved.String(), expected) {
			t.Errorf("expected the new backup to contain %s\n%s", expected, saved.String())
		}
	}
}
