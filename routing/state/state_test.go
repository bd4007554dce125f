package state_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/internal/statetest"
	"github.com/evalloop/evalloop/routing/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startNATS(t *testing.T, listenAddress, storeDir string) *bus.Server {
	t.Helper()
	server, err := bus.StartServer(bus.ServerOptions{Listen: listenAddress, StoreDir: storeDir, Log: testkit.NewLogger(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func startProxiedNATS(t *testing.T) *statetest.Proxy {
	return statetest.NewProxy(t, startNATS(t, "127.0.0.1:0", t.TempDir()).URL)
}

// runOnEachStore runs test on each Store implementation. first and second are two routers' clients
// of the same deployment.
func runOnEachStore(t *testing.T, test func(t *testing.T, first, second state.Store)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		store := state.NewMemory()
		test(t, store, store)
	})
	t.Run("nats", func(t *testing.T) {
		t.Parallel()
		proxy := startProxiedNATS(t)
		test(t, proxy.OpenStore("app"), proxy.OpenStore("app"))
	})
}

func putValue(t *testing.T, store state.Store, bucket state.Bucket, key, value string, ttl time.Duration) {
	t.Helper()
	if err := store.Put(t.Context(), bucket, key, []byte(value), ttl); err != nil {
		t.Fatal(err)
	}
}

func retryPutUntilSuccess(t *testing.T, store state.Store, key string) {
	t.Helper()
	testkit.WaitUntil(t, "Put succeeds", func() bool {
		return store.Put(t.Context(), state.BucketPool, key, []byte("v"), 0) == nil
	})
}

func getEntry(t *testing.T, store state.Store, bucket state.Bucket, key string) state.Entry {
	t.Helper()
	entry, err := store.Get(t.Context(), bucket, key)
	if err != nil {
		t.Fatal(err)
	}
	return entry
}

func hashCaller(t *testing.T, store state.Store, caller string) string {
	t.Helper()
	hash, err := statesync.NewCallerHasher(store).Hash(t.Context(), statesync.DigestCaller(caller))
	if err != nil {
		t.Error(err)
	}
	return hash
}

func TestStore_AcceptsAnyStringAsKey(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, first, second state.Store) {
		keys := []string{"", "a/b:free", "A/B:free", "chrf++", "*", ">", "a..b", "\x00\xff \r\n", strings.Repeat("long", 10_000)}
		for i, key := range keys {
			putValue(t, first, state.BucketCatalogs, key, strconv.Itoa(i), 0)
		}
		for i, key := range keys {
			if actual := getEntry(t, second, state.BucketCatalogs, key).Value; string(actual) != strconv.Itoa(i) {
				t.Errorf("value of key %.20q = %q, expected %d", key, actual, i)
			}
		}
		if entry := getEntry(t, second, state.BucketPool, "chrf++"); entry.Value != nil || entry.Revision != 0 {
			t.Errorf("entry in another bucket = %+v, expected the zero Entry", entry)
		}
	})
}

func TestStore_CompareAndSwapRejectsStaleRevision(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, first, second state.Store) {
		assertSwapResult := func(store state.Store, revision uint64, expectedErr error) {
			t.Helper()
			err := store.CompareAndSwap(t.Context(), state.BucketPool, "k", []byte("v"), time.Hour, revision)
			if !errors.Is(err, expectedErr) {
				t.Fatalf("CompareAndSwap(revision=%d) = %v, expected %v", revision, err, expectedErr)
			}
		}
		assertSwapResult(first, 7, state.ErrConflict)
		assertSwapResult(first, 0, nil)
		assertSwapResult(second, 0, state.ErrConflict)

		revision := getEntry(t, second, state.BucketPool, "k").Revision
		assertSwapResult(second, revision, nil)
		assertSwapResult(first, revision, state.ErrConflict)
	})
}

func TestUpdate_ConcurrentWritersLoseNoUpdates(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, first, second state.Store) {
		stores := []state.Store{first, second}
		appendByte := func(current []byte) ([]byte, error) { return append(current, 'x'), nil }
		var writers sync.WaitGroup
		for i := range 20 {
			writers.Go(func() {
				if err := statesync.Update(t.Context(), stores[i%2], state.BucketPool, "k", 0, appendByte); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()

		if actual := len(getEntry(t, first, state.BucketPool, "k").Value); actual != 20 {
			t.Errorf("stored update count = %d, expected 20", actual)
		}
	})
}

func TestStore_EntryExpiresAfterTTLOfLastWrite(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, store, _ state.Store) {
		const bucket = state.BucketCallerLedgers
		putValue(t, store, bucket, "extended", "v", time.Second)
		putValue(t, store, bucket, "extended", "v", time.Hour)
		putValue(t, store, bucket, "shortened", "v", time.Hour)
		putValue(t, store, bucket, "shortened", "v", time.Millisecond)

		testkit.WaitUntil(t, `key "shortened" expires`, func() bool {
			return getEntry(t, store, bucket, "shortened").Revision == 0
		})
		if getEntry(t, store, bucket, "extended").Revision == 0 {
			t.Error(`key "extended" expired, expected its TTL to be 1h`)
		}
		if err := store.CompareAndSwap(t.Context(), bucket, "shortened", []byte("v"), 0, 0); err != nil {
			t.Errorf("CompareAndSwap(revision=0) on an expired key = %v, expected nil", err)
		}
	})
}

func TestStore_FullBucketEvictsOrRejectsWithoutAffectingOtherBuckets(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, store, _ state.Store) {
		maxValue := bytes.Repeat([]byte("x"), state.MaxValueBytes)
		err := store.Put(t.Context(), state.BucketCache, "k", append(maxValue, 'x'), 0)
		if err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("Put() of MaxValueBytes+1 bytes = %v, expected a size limit error", err)
		}

		for i := range 6 {
			putValue(t, store, state.BucketCircuits, strconv.Itoa(i), string(maxValue), time.Hour)
		}
		if getEntry(t, store, state.BucketCircuits, "0").Revision != 0 {
			t.Error("the oldest entry of the full circuits bucket is present, expected it to be evicted")
		}
		if !bytes.Equal(getEntry(t, store, state.BucketCircuits, "5").Value, maxValue) {
			t.Error("the newest entry of the full circuits bucket differs from the written value")
		}

		err = nil
		for i := 0; i < 10 && err == nil; i++ {
			err = store.Put(t.Context(), state.BucketPool, strconv.Itoa(i), maxValue, 0)
		}
		if err == nil || errors.Is(err, state.ErrUnavailable) {
			t.Errorf("Put() on the full pool bucket = %v, expected an error other than ErrUnavailable", err)
		}
		if getEntry(t, store, state.BucketPool, "0").Revision == 0 {
			t.Error("the full pool bucket evicted its oldest entry, expected no eviction")
		}
		putValue(t, store, state.BucketCallerLedgers, "k", "v", 0)
	})
}

func TestStore_PublishReachesSubscriberOfAnotherRouter(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, publisher, subscriber state.Store) {
		received := make(chan string, 1)
		subscriber.Subscribe(t.Context(), func(message string) { received <- message })
		// A round trip on the same connection guarantees that the server has registered the subscription.
		getEntry(t, subscriber, state.BucketPool, "k")

		publisher.Publish("message")
		if actual := <-received; actual != "message" {
			t.Errorf(`received message = %q, expected "message"`, actual)
		}
	})
}

func TestCallerHasher_HashIsEqualAcrossRoutersAndUniquePerCallerAndDeployment(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, first, second state.Store) {
		var firstHash string
		var hashing sync.WaitGroup
		hashing.Go(func() { firstHash = hashCaller(t, first, "192.0.2.1") })
		secondHash := hashCaller(t, second, "192.0.2.1")
		hashing.Wait()

		if firstHash != secondHash {
			t.Errorf("hashes on two routers = %s and %s, expected equal hashes", firstHash, secondHash)
		}
		if firstHash == hashCaller(t, first, "192.0.2.2") {
			t.Errorf("two callers have the same hash %s", firstHash)
		}
		if firstHash == hashCaller(t, state.NewMemory(), "192.0.2.1") {
			t.Errorf("two deployments have the same hash %s", firstHash)
		}
	})
}

func TestNATSStore_RouterNamesHaveIsolatedKeySpaces(t *testing.T) {
	t.Parallel()
	proxy := startProxiedNATS(t)
	for _, name := range []string{"my app", "my.app", "my-app", "", strings.Repeat("é", 100)} {
		store := proxy.OpenStore(name)
		if entry := getEntry(t, store, state.BucketPool, "k"); entry.Revision != 0 {
			t.Errorf("store %q returned the entry of store %q, expected an absent key", name, entry.Value)
		}
		putValue(t, store, state.BucketPool, "k", name, 0)
	}
}

func TestNATSStore_OpensWhileServerIsDownAndRecoversAfterRestarts(t *testing.T) {
	t.Parallel()
	storeDir := t.TempDir()
	server := startNATS(t, "127.0.0.1:0", storeDir)
	address := strings.TrimPrefix(server.URL, "nats://")
	proxy := statetest.NewProxy(t, server.URL)
	proxy.Disconnect()
	store := proxy.OpenStore("app")
	if _, err := store.Get(t.Context(), state.BucketPool, "k"); !errors.Is(err, state.ErrUnavailable) {
		t.Fatalf("Get() while disconnected = %v, expected ErrUnavailable", err)
	}
	proxy.Restore()
	retryPutUntilSuccess(t, store, "first")
	hashBeforeRestart := hashCaller(t, store, "ada")

	server.Close()
	server = startNATS(t, address, storeDir)
	retryPutUntilSuccess(t, store, "second")
	if getEntry(t, store, state.BucketPool, "first").Revision == 0 {
		t.Error(`key "first" is absent after the restart`)
	}
	if actual := hashCaller(t, store, "ada"); actual != hashBeforeRestart {
		t.Errorf("caller hash after the restart = %s, expected %s", actual, hashBeforeRestart)
	}

	server.Close()
	startNATS(t, address, t.TempDir())
	retryPutUntilSuccess(t, store, "after data loss")
}

func TestNATSStore_AwaitReturnsErrUnavailableWhileServerIsFrozen(t *testing.T) {
	t.Parallel()
	proxy := startProxiedNATS(t)
	store := proxy.OpenStore("app")
	putValue(t, store, state.BucketPool, "k", "v", 0)

	proxy.Freeze()
	// These writes fill the socket buffer, which blocks every user of the connection.
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			_ = store.Put(t.Context(), state.BucketCache, fmt.Sprint(i), make([]byte, state.MaxValueBytes), 0)
		})
	}
	if err := store.Await(t.Context(), nil); !errors.Is(err, state.ErrUnavailable) {
		t.Fatalf("Await() = %v, expected ErrUnavailable", err)
	}

	proxy.Restore()
	writers.Wait()
	testkit.WaitUntil(t, "Await blocks until its deadline", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		return errors.Is(store.Await(ctx, nil), context.DeadlineExceeded)
	})
}
