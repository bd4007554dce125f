package breaker

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/routing/internal/statetest"
	"github.com/evalloop/evalloop/routing/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newTestBreaker(t testing.TB, store state.Store) *Breaker {
	breaker := New(Options{Store: store})
	t.Cleanup(breaker.Close)
	return breaker
}

// runTestWithCircuit runs test with a new circuit on a fake clock.
func runTestWithCircuit(t *testing.T, test func(*testing.T, *Circuit)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, newTestBreaker(t, nil).GetCircuit("a/b:free"))
	})
}

func mustAcquirePermit(t *testing.T, circuit *Circuit) Permit {
	t.Helper()
	permit, ok := circuit.AcquirePermit(time.Now())
	if !ok {
		t.Fatal("AcquirePermit() = false, expected a permit")
	}
	return permit
}

func recordFailures(t *testing.T, circuit *Circuit, count int) {
	t.Helper()
	for range count {
		mustAcquirePermit(t, circuit).RecordFailure(time.Now())
	}
}

// assertBlockedFor checks the remaining block duration. An expected duration of 0 means not blocked.
func assertBlockedFor(t *testing.T, circuit *Circuit, expected time.Duration) {
	t.Helper()
	var actual time.Duration
	if block, blocked := circuit.CheckBlocked(time.Now()); blocked {
		actual = time.Until(block.Until)
		if _, ok := circuit.AcquirePermit(time.Now()); ok {
			t.Fatal("AcquirePermit() = true on a blocked circuit, expected false")
		}
	}
	if actual != expected {
		t.Fatalf("block duration = %v, expected %v", actual, expected)
	}
}

func TestCircuit_FailedProbesDoubleBackoffAndSuccessResetsIt(t *testing.T) {
	runTestWithCircuit(t, func(t *testing.T, circuit *Circuit) {
		recordFailures(t, circuit, 2)
		mustAcquirePermit(t, circuit).RecordSuccess(time.Now())
		recordFailures(t, circuit, 3)
		for _, backoffSeconds := range []time.Duration{5, 10, 20, 40, 80, 120, 120} {
			assertBlockedFor(t, circuit, backoffSeconds*time.Second)
			time.Sleep(backoffSeconds * time.Second)
			assertBlockedFor(t, circuit, 0)
			recordFailures(t, circuit, 1)
		}

		time.Sleep(2 * time.Minute)
		mustAcquirePermit(t, circuit).RecordSuccess(time.Now())
		recordFailures(t, circuit, 3)
		assertBlockedFor(t, circuit, 5*time.Second)
	})
}

func TestCircuit_OpensOnlyWhenFailureRateReachesHalf(t *testing.T) {
	runTestWithCircuit(t, func(t *testing.T, circuit *Circuit) {
		for range 10 {
			mustAcquirePermit(t, circuit).RecordSuccess(time.Now())
		}
		recordFailures(t, circuit, 10)
		assertBlockedFor(t, circuit, 5*time.Second)
	})
}

func TestCircuit_StaysClosedAtFivePercentFailureRateUnderLoad(t *testing.T) {
	runTestWithCircuit(t, func(t *testing.T, circuit *Circuit) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 50_000 {
			time.Sleep(20 * time.Millisecond)
			permit := mustAcquirePermit(t, circuit)
			if random.Float64() < 0.05 {
				permit.RecordFailure(time.Now())
			} else {
				permit.RecordSuccess(time.Now())
			}
		}
	})
}

func TestCircuit_FailuresExpireAfterTenMinutes(t *testing.T) {
	runTestWithCircuit(t, func(t *testing.T, circuit *Circuit) {
		for _, delayMinutes := range []time.Duration{0, 6, 6, 4} {
			time.Sleep(delayMinutes * time.Minute)
			recordFailures(t, circuit, 1)
		}
		assertBlockedFor(t, circuit, 5*time.Second)

		time.Sleep(10 * time.Minute)
		recordFailures(t, circuit, 3)
		assertBlockedFor(t, circuit, 5*time.Second)
	})
}

func TestCircuit_HalfOpenAdmitsExactlyOneConcurrentProbe(t *testing.T) {
	runTestWithCircuit(t, func(t *testing.T, circuit *Circuit) {
		recordFailures(t, circuit, 3)
		time.Sleep(5 * time.Second)

		var permitCount atomic.Int64
		var requests sync.WaitGroup
		for range 1000 {
			requests.Go(func() {
				if _, ok := circuit.AcquirePermit(time.Now()); ok {
					permitCount.Add(1)
				}
			})
		}
		requests.Wait()
		if permitCount.Load() != 1 {
			t.Errorf("probe permit count = %d, expected 1", permitCount.Load())
		}
	})
}

func TestCircuit_ReleasedOrTimedOutProbeAllowsNextProbe(t *testing.T) {
	runTestWithCircuit(t, func(t *testing.T, circuit *Circuit) {
		recordFailures(t, circuit, 3)
		time.Sleep(5 * time.Second)
		mustAcquirePermit(t, circuit).Release()

		timedOutProbe := mustAcquirePermit(t, circuit)
		time.Sleep(30 * time.Second)
		streamingProbe := mustAcquirePermit(t, circuit)
		timedOutProbe.Release()
		timedOutProbe.RecordFailure(time.Now())
		assertBlockedFor(t, circuit, 30*time.Second)

		time.Sleep(time.Minute)
		mustAcquirePermit(t, circuit)
		streamingProbe.RecordSuccess(time.Now())
		assertBlockedFor(t, circuit, 0)
	})
}

func TestPermit_ResultFromEarlierGenerationIsIgnored(t *testing.T) {
	runTestWithCircuit(t, func(t *testing.T, circuit *Circuit) {
		var stalePermits [5]Permit
		for i := range stalePermits {
			stalePermits[i] = mustAcquirePermit(t, circuit)
		}
		recordFailures(t, circuit, 3)
		stalePermits[0].RecordSuccess(time.Now())
		stalePermits[1].RecordFailure(time.Now())
		assertBlockedFor(t, circuit, 5*time.Second)

		time.Sleep(5 * time.Second)
		mustAcquirePermit(t, circuit).RecordSuccess(time.Now())
		for _, permit := range stalePermits[2:] {
			permit.RecordFailure(time.Now())
		}
		assertBlockedFor(t, circuit, 0)
	})
}

func TestCircuit_LongestCooldownAppliesUntilForcedAttemptSucceeds(t *testing.T) {
	runTestWithCircuit(t, func(t *testing.T, circuit *Circuit) {
		earlierPermit := mustAcquirePermit(t, circuit)
		circuit.StartCooldown(time.Now().Add(time.Hour), "daily")
		circuit.StartCooldown(time.Now().Add(time.Minute), "minute")
		earlierPermit.RecordSuccess(time.Now())
		for range 5 {
			circuit.ForcePermit().RecordFailure(time.Now())
		}
		if block, _ := circuit.CheckBlocked(time.Now()); !block.InCooldown || block.Cause != "daily" {
			t.Errorf(`CheckBlocked() = %+v, expected a cooldown with cause "daily"`, block)
		}
		assertBlockedFor(t, circuit, time.Hour)

		circuit.ForcePermit().RecordSuccess(time.Now())
		assertBlockedFor(t, circuit, 0)
		circuit.StartCooldown(time.Now().Add(time.Minute), "minute")
		assertBlockedFor(t, circuit, time.Minute)
		circuit.StartCooldown(time.Now().AddDate(5000, 0, 0), "invalid")
		assertBlockedFor(t, circuit, maxCooldown)
	})
}

func TestBreaker_StateReplicatesAfterOutageAndPersistsAcrossRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &statetest.Spy{Store: state.NewMemory()}
		first := newTestBreaker(t, store)
		second := newTestBreaker(t, store)
		cooldownEnd := time.Now().Add(time.Hour)

		store.Down.Store(true)
		recordFailures(t, first.GetCircuit("model"), 3)
		first.GetCircuit("key").StartCooldown(cooldownEnd, "daily")
		time.Sleep(time.Second)
		second.GetCircuit("key").StartCooldown(cooldownEnd, "daily")
		store.Down.Store(false)
		time.Sleep(2 * time.Second)
		assertBlockedFor(t, second.GetCircuit("model"), 2*time.Second)

		convergedLog := store.WriteLog()
		time.Sleep(2 * time.Second)
		if actual := store.WriteLog(); actual != convergedLog {
			t.Errorf("writes after convergence = %q, expected none", strings.TrimPrefix(actual, convergedLog))
		}
		mustAcquirePermit(t, second.GetCircuit("model")).RecordSuccess(time.Now())
		time.Sleep(2 * time.Second)
		recordFailures(t, first.GetCircuit("model"), 2)

		restarted := newTestBreaker(t, store)
		synctest.Wait()
		assertBlockedFor(t, restarted.GetCircuit("key"), time.Until(cooldownEnd))
		restarted.GetCircuit("key").ForcePermit().RecordSuccess(time.Now())
		time.Sleep(2 * time.Second)
		assertBlockedFor(t, first.GetCircuit("key"), 0)
	})
}

func TestBreaker_SnapshotListsUsedCircuitsSortedByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		breaker := newTestBreaker(t, nil)
		breaker.GetCircuit("unused")
		mustAcquirePermit(t, breaker.GetCircuit("a")).RecordSuccess(time.Now())
		recordFailures(t, breaker.GetCircuit("b"), 3)
		breaker.GetCircuit("c").StartCooldown(time.Now().Add(time.Minute), "credit")

		actual, _ := json.Marshal(breaker.Snapshot())
		expected := `[{"name":"a","state":"closed","attempts":1,"failures":0},` +
			`{"name":"b","state":"open","until":"2000-01-01T00:00:05Z","cause":"failing","attempts":3,"failures":3},` +
			`{"name":"c","state":"resting","until":"2000-01-01T00:01:00Z","cause":"credit","attempts":0,"failures":0}]`
		if string(actual) != expected {
			t.Errorf("Snapshot() = %s, expected %s", actual, expected)
		}
	})
}

func TestBreaker_UnreferencedCircuitsAreFreedAfterStateExpires(t *testing.T) {
	now := time.Now()
	breaker := New(Options{Now: func() time.Time { return now }})
	breaker.Close()
	referenced := breaker.GetCircuit("referenced")
	for i := range 2 * maxSharedCircuits {
		breaker.GetCircuit(fmt.Sprint(i)).StartCooldown(now.Add(time.Minute), "minute")
	}
	breaker.syncWithStore(t.Context())
	breaker.syncWithStore(t.Context())
	runtime.GC()
	if localCount := len(breaker.Snapshot()); localCount != 2*maxSharedCircuits || len(breaker.storedStates) != maxSharedCircuits {
		t.Fatalf("circuit count = %d local and %d stored, expected %d and %d",
			localCount, len(breaker.storedStates), 2*maxSharedCircuits, maxSharedCircuits)
	}

	now = now.Add(time.Hour)
	breaker.syncWithStore(t.Context())
	runtime.GC()
	breaker.syncWithStore(t.Context())
	if len(breaker.circuitsByName) != 1 || len(breaker.storedStates) != 0 {
		t.Errorf("circuit count = %d local and %d stored, expected 1 and 0", len(breaker.circuitsByName), len(breaker.storedStates))
	}
	if breaker.GetCircuit("referenced") != referenced {
		t.Error(`GetCircuit("referenced") returned a new circuit, expected the existing instance`)
	}
}

func BenchmarkClosedCircuit(b *testing.B) {
	circuit := newTestBreaker(b, nil).GetCircuit("model")
	now := time.Now()
	for b.Loop() {
		circuit.CheckBlocked(now)
		permit, _ := circuit.AcquirePermit(now)
		permit.RecordSuccess(now)
	}
}
