package cache

import (
	"context"
	"encoding/binary"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing/internal/statetest"
	"github.com/evalloop/evalloop/routing/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newTestCache(t testing.TB, store state.Store) *Cache {
	cache := New(Options{Store: store, Log: testkit.NewLogger(t)})
	t.Cleanup(cache.Close)
	return cache
}

func makeKey(id int) (key [32]byte) {
	binary.BigEndian.PutUint64(key[:], uint64(id))
	return key
}

// assertCachedValue checks that the value cached for keyID equals expected. If expected is "", it expects a cache miss.
func assertCachedValue(t *testing.T, cache *Cache, keyID int, expected string) {
	t.Helper()
	if actual, ok := cache.Get(t.Context(), makeKey(keyID)); string(actual) != expected || ok != (expected != "") {
		t.Fatalf("Get(key %d) = %.20q, %v; expected %q", keyID, actual, ok, expected)
	}
}

func TestCache_EntriesAreSharedBetweenRoutersUntilExpiry(t *testing.T) {
	for _, test := range []struct{ requestedTTL, expectedTTL time.Duration }{
		{1500 * time.Millisecond, 1500 * time.Millisecond},
		{0, DefaultTTL},
		{100 * MaxTTL, MaxTTL},
	} {
		synctest.Test(t, func(t *testing.T) {
			now := time.Now()
			options := Options{Store: state.NewMemory(), Now: func() time.Time { return now }}
			writer := New(options)
			defer writer.Close()
			reader := New(options)
			defer reader.Close()

			value := []byte("answer")
			writer.Put(makeKey(1), value, test.requestedTTL)
			clear(value)
			synctest.Wait()

			now = now.Add(test.expectedTTL - 1)
			assertCachedValue(t, writer, 1, "answer")
			assertCachedValue(t, reader, 1, "answer")
			assertCachedValue(t, reader, 2, "")

			now = now.Add(1)
			assertCachedValue(t, writer, 1, "")
			assertCachedValue(t, reader, 1, "")
		})
	}
}

// blockingStore blocks each Get and Put until its context is done.
type blockingStore struct{ state.Store }

func (blockingStore) Get(ctx context.Context, _ state.Bucket, _ string) (state.Entry, error) {
	<-ctx.Done()
	return state.Entry{}, ctx.Err()
}

func (blockingStore) Put(ctx context.Context, _ state.Bucket, _ string, _ []byte, _ time.Duration) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestCache_BlockedStoreKeepsLatencyAndMemoryBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := newTestCache(t, blockingStore{state.NewMemory()})
		start := time.Now()
		cache.Put(makeKey(1), []byte("answer"), 0)
		assertCachedValue(t, cache, 1, "answer")
		cache.Put(makeKey(2), make([]byte, MaxEntryBytes+1), 0)
		assertCachedValue(t, cache, 2, "")
		for keyID := range 100 {
			cache.Put(makeKey(keyID), make([]byte, MaxEntryBytes), 0)
		}

		if elapsed := time.Since(start); elapsed > 20*time.Millisecond {
			t.Errorf("elapsed time = %v, expected at most 20ms", elapsed)
		}
		cache.local.CleanUp()
		if actual := cache.local.WeightedSize(); actual > maxLocalBytes {
			t.Errorf("local cache size = %d bytes, expected at most %d", actual, maxLocalBytes)
		}
		if actual := cache.queuedBytes.Load(); actual > maxQueuedBytes {
			t.Errorf("write queue size = %d bytes, expected at most %d", actual, maxQueuedBytes)
		}
	})
}

func TestCache_MaxSizeEntryIsSharedThroughNATS(t *testing.T) {
	if testing.Short() {
		t.Skip("transfers 1 MB entries through a NATS server")
	}
	server, err := bus.StartServer(bus.ServerOptions{Listen: "127.0.0.1:0", StoreDir: t.TempDir(), Log: testkit.NewLogger(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	proxy := statetest.NewProxy(t, server.URL)

	newTestCache(t, proxy.OpenStore("app")).Put(makeKey(1), make([]byte, MaxEntryBytes), 0)
	reader := newTestCache(t, proxy.OpenStore("app"))
	testkit.WaitUntil(t, "the second cache returns the entry", func() bool {
		value, _ := reader.Get(t.Context(), makeKey(1))
		return len(value) == MaxEntryBytes
	})
}

func BenchmarkHit(b *testing.B) {
	cache := newTestCache(b, nil)
	cache.Put(makeKey(1), make([]byte, 1024), 0)
	for b.Loop() {
		cache.Get(b.Context(), makeKey(1))
	}
}
