package cache_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/routing/internal/cache"
	"github.com/evalloop/evalloop/routing/state"
)

// goldenEntry is the storage format of the value "answer" with an expiry of 2000-01-01T01:00:00Z.
const goldenEntry = "\x0d\x23\x50\x15\x82\xfb\xa0\x00answer"

var goldenKey = [32]byte([]byte("0123456789abcdef0123456789abcdef"))

func TestCache_WritesGoldenEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		writer := cache.New(cache.Options{Store: store})
		writer.Put(goldenKey, []byte("answer"), time.Hour)
		writer.Close()

		entry, err := store.Get(t.Context(), state.BucketCache, string(goldenKey[:]))
		if err != nil || string(entry.Value) != goldenEntry {
			t.Errorf("stored entry = %+q (error %v), expected %+q", entry.Value, err, goldenEntry)
		}
	})
}

func TestCache_ReadsGoldenEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		if err := store.Put(t.Context(), state.BucketCache, string(goldenKey[:]), []byte(goldenEntry), 0); err != nil {
			t.Fatal(err)
		}
		reader := cache.New(cache.Options{Store: store})
		defer reader.Close()

		if actual, _ := reader.Get(t.Context(), goldenKey); string(actual) != "answer" {
			t.Errorf(`Get() = %q, expected "answer"`, actual)
		}
	})
}
