package ratelimit_test

import (
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/routing/internal/ratelimit"
	"github.com/evalloop/evalloop/routing/state"
)

// The storage format that routers of different versions exchange: three requests of the caller "ada"
// from 2000-01-01T00:00:00Z, with the HMAC secret "golden-secret".
const (
	goldenKey   = "46cbe1559181294840938f7619ff9391"
	goldenValue = `{"WRITER":[{"t":946684800000000000,"n":2},{"t":946684801000000000,"n":1}]}`
)

var (
	goldenConfig    = ratelimit.Config{Max: 3, Window: time.Minute}
	writerIDPattern = regexp.MustCompile(`"[A-Z2-7]{12}"`)
)

func newStoreWithSecret(t *testing.T) state.Store {
	store := state.NewMemory()
	if err := store.Put(t.Context(), state.BucketPool, "secret", []byte("golden-secret"), 0); err != nil {
		t.Fatal(err)
	}
	return store
}

func TestLimiter_WritesGoldenKeyAndValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStoreWithSecret(t)
		limiter := ratelimit.New(goldenConfig, ratelimit.Options{Store: store})
		limiter.Allow(t.Context(), "ada")
		limiter.Allow(t.Context(), "ada")
		time.Sleep(time.Second)
		limiter.Allow(t.Context(), "ada")
		limiter.Close()

		entry, err := store.Get(t.Context(), state.BucketRates, goldenKey)
		if actual := writerIDPattern.ReplaceAllString(string(entry.Value), `"WRITER"`); err != nil || actual != goldenValue {
			t.Errorf("stored value = %s (error %v), expected %s", actual, err, goldenValue)
		}
	})
}

func TestLimiter_ReadsGoldenKeyAndValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStoreWithSecret(t)
		if err := store.Put(t.Context(), state.BucketRates, goldenKey, []byte(goldenValue), 0); err != nil {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Second)
		limiter := ratelimit.New(goldenConfig, ratelimit.Options{Store: store})
		defer limiter.Close()

		if ok, retryAfter := limiter.Allow(t.Context(), "ada"); ok || retryAfter != 50*time.Second {
			t.Errorf("Allow() = %v, %v; expected false, 50s", ok, retryAfter)
		}
	})
}
