package ratelimit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/internal/statetest"
	"github.com/evalloop/evalloop/routing/state"
	"github.com/evalloop/evalloop/schema"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newTestLimiter(t testing.TB, store state.Store, maxPerMinute int) *Limiter {
	limiter := New(Config{Max: maxPerMinute, Window: time.Minute}, Options{Store: store, Log: testkit.NewLogger(t)})
	t.Cleanup(limiter.Close)
	return limiter
}

// sendBurst makes requestCount concurrent requests, and returns the number that were allowed.
func sendBurst(t *testing.T, limiter *Limiter, caller string, requestCount int) int {
	var allowedCount atomic.Int64
	var requests sync.WaitGroup
	for range requestCount {
		requests.Go(func() {
			if ok, _ := limiter.Allow(t.Context(), caller); ok {
				allowedCount.Add(1)
			}
		})
	}
	requests.Wait()
	return int(allowedCount.Load())
}

func TestLimiter_BurstAllowsExactlyMaxAndStoresNoCallerID(t *testing.T) {
	store := &statetest.Spy{Store: state.NewMemory()}
	limiter := newTestLimiter(t, store, 20)
	for caller, expected := range map[string]int{"ada@example.com": 20, "192.0.2.1": 20, "": 1000} {
		if actual := sendBurst(t, limiter, caller, 1000); actual != expected {
			t.Errorf("allowed requests of caller %q = %d, expected %d", caller, actual, expected)
		}
	}

	limiter.Close()
	writeLog := store.WriteLog()
	if !strings.Contains(writeLog, `"n":1`) || strings.Contains(writeLog, "ada@") || strings.Contains(writeLog, "192.0") {
		t.Errorf("expected the stored values to contain request counts and no caller ID:\n%s", writeLog)
	}
}

// The reference is an exact log of request times. The limiter must never allow more than the
// reference, and may reject for at most one bucket width longer.
func TestLimiter_MatchesExactSlidingWindowWithinBucketWidth(t *testing.T) {
	for limit, tolerance := range map[int]time.Duration{1: 0, 7: 0, maxBuckets: 0, 500: time.Minute / maxBuckets} {
		synctest.Test(t, func(t *testing.T) {
			limiter := newTestLimiter(t, nil, limit)
			random := rand.New(rand.NewPCG(1, uint64(limit)))
			var allowedTimes []time.Time
			for range min(3000, 60*limit) {
				time.Sleep(time.Duration(random.Int64N(3)) * time.Minute / time.Duration(3*limit))
				var expectedWait time.Duration
				if len(allowedTimes) >= limit {
					expectedWait = time.Until(allowedTimes[len(allowedTimes)-limit].Add(time.Minute))
				}

				ok, retryAfter := limiter.Allow(t.Context(), "ada")
				isRetryAfterValid := retryAfter > 0 && retryAfter >= expectedWait && retryAfter <= expectedWait+tolerance
				if ok && expectedWait > 0 || !ok && !isRetryAfterValid {
					t.Fatalf("max=%d: Allow() = %v, %v; expected a wait of %v", limit, ok, retryAfter, expectedWait)
				}
				if ok {
					allowedTimes = append(allowedTimes, time.Now())
				}
			}
		})
	}
}

func TestLimiter_RoutersOnOneStoreShareOneLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		limiters := []*Limiter{newTestLimiter(t, store, 20), newTestLimiter(t, store, 20), newTestLimiter(t, store, 20)}
		allowedCount := 0
		for i := range 100 {
			allowedCount += sendBurst(t, limiters[i%3], "ada", 1)
			time.Sleep(time.Millisecond)
		}
		if allowedCount < 20 || allowedCount > 22 {
			t.Errorf("allowed requests = %d, expected 20 plus at most 1 for each additional router", allowedCount)
		}
	})
}

func TestLimiter_CountsPersistAcrossStoreOutageAndRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &statetest.Spy{Store: state.NewMemory()}
		store.Down.Store(true)
		if actual := sendBurst(t, newTestLimiter(t, store, 20), "ada", 100); actual != 20 {
			t.Errorf("allowed requests while the store is down = %d, expected 20", actual)
		}
		store.Down.Store(false)
		time.Sleep(10 * time.Second)

		restarted := newTestLimiter(t, store, 20)
		if ok, retryAfter := restarted.Allow(t.Context(), "ada"); ok || retryAfter != 50*time.Second {
			t.Errorf("Allow() after a restart = %v, %v; expected false, 50s", ok, retryAfter)
		}

		requestCountBefore := store.RequestCount.Load()
		sendBurst(t, restarted, "ada", 100)
		time.Sleep(time.Second)
		if actual := store.RequestCount.Load() - requestCountBefore; actual != 0 {
			t.Errorf("store requests caused by rejected requests = %d, expected 0", actual)
		}
	})
}

func TestLimiter_IdleCallersExpireFromMemoryAndStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newTestLimiter(t, nil, 20)
		for caller := range 1000 {
			limiter.Allow(t.Context(), fmt.Sprint(caller))
		}
		time.Sleep(2 * time.Minute)

		key, _ := limiter.hasher.Hash(t.Context(), statesync.DigestCaller("7"))
		if entry, _ := limiter.options.Store.Get(t.Context(), state.BucketRates, key); entry.Revision != 0 {
			t.Errorf("stored value = %q, expected an absent key", entry.Value)
		}
		if actual := limiter.counters.EstimatedSize(); actual != 0 {
			t.Errorf("counters in memory = %d, expected 0", actual)
		}
	})
}

func TestConfig_ValidateReportsEachInvalidField(t *testing.T) {
	var problems schema.Problems
	Config{Max: 20, Window: time.Hour, WhenOver: FreeOnly}.Validate("valid.", &problems)
	Config{WhenOver: "drop"}.Validate("invalid.", &problems)

	var paths []string
	for _, problem := range problems {
		paths = append(paths, problem.Path)
	}
	if expected := []string{"invalid.max", "invalid.window", "invalid.whenOver"}; !slices.Equal(paths, expected) {
		t.Errorf("problem paths = %q, expected %q", paths, expected)
	}
}

func BenchmarkAllow(b *testing.B) {
	limiter := newTestLimiter(b, nil, 1<<40)
	for b.Loop() {
		limiter.Allow(b.Context(), "ada@example.com")
	}
}
