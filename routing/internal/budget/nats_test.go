package budget

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing/internal/statetest"
	"github.com/evalloop/evalloop/routing/spend"
)

func startProxiedNATS(t testing.TB) *statetest.Proxy {
	if testing.Short() {
		t.Skip("sends bursts through a NATS server that fsyncs every write")
	}
	natsServer, err := server.NewServer(&server.Options{
		Host:       "127.0.0.1",
		Port:       server.RANDOM_PORT,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   t.TempDir(),
		SyncAlways: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	natsServer.Start()
	t.Cleanup(natsServer.WaitForShutdown)
	t.Cleanup(natsServer.Shutdown)
	if !natsServer.ReadyForConnections(time.Minute) {
		t.Fatal("the NATS server did not accept connections within 1m")
	}
	return statetest.NewProxy(t, natsServer.ClientURL())
}

func newFiveLimiters(t *testing.T, proxy *statetest.Proxy, config spend.Config) (limiters []*Limiter) {
	for range 5 {
		limiters = append(limiters, newTestLimiter(t, config, proxy.OpenStore("app")))
	}
	return limiters
}

// assertExhaustedAfter sends bursts until the pool is exhausted, and checks the total number of granted
// reservations. One burst is not enough: on a loaded machine, part of it can fail with ErrUnconfirmed.
func assertExhaustedAfter(t *testing.T, limiters []*Limiter, expectedGranted int) {
	t.Helper()
	totalGranted := 0
	testkit.WaitUntil(t, "the pool is exhausted", func() bool {
		granted, unconfirmedCount := reserveBurst(t, limiters)
		t.Logf("burst result: %d granted, %d unconfirmed", len(granted), unconfirmedCount)
		for _, reservation := range granted {
			reservation.Commit(0.01)
		}
		totalGranted += len(granted)
		return totalGranted >= expectedGranted && len(granted)+unconfirmedCount == 0
	})
	if totalGranted != expectedGranted {
		t.Fatalf("granted reservations = %d, expected %d", totalGranted, expectedGranted)
	}
}

func TestLimiter_FiveRoutersOnNATSShareOneBudget(t *testing.T) {
	t.Parallel()
	limiters := newFiveLimiters(t, startProxiedNATS(t), spend.Config{DailyUSD: new(6.0), PerCaller: *newDailyLimit(1)})
	assertExhaustedAfter(t, limiters, 600)
}

func TestLimiter_NATSOutageLimitsSpendingToExistingLeases(t *testing.T) {
	for name, injectFault := range map[string]func(*statetest.Proxy){
		"disconnected": (*statetest.Proxy).Disconnect,
		"frozen":       (*statetest.Proxy).Freeze,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := startProxiedNATS(t)
			limiters := newFiveLimiters(t, proxy, newDailyConfig(5))
			for _, limiter := range limiters {
				testkit.WaitUntil(t, "the limiter has a lease", func() bool {
					reservation, err := limiter.Reserve(t.Context(), ReserveRequest{PromptUSD: 0.01})
					reservation.Commit(0.01)
					return err == nil
				})
			}

			injectFault(proxy)
			// Each of the five leases covers about 10 reservations.
			granted, unconfirmedCount := reserveBurst(t, limiters)
			if len(granted) < 45 || len(granted) > 50 || len(granted)+unconfirmedCount != burstSize {
				t.Errorf("reservations = %d granted and %d unconfirmed, expected 45 to 50 granted and all others unconfirmed",
					len(granted), unconfirmedCount)
			}
			if _, err := limiters[0].GetPoolReport(t.Context()); !errors.Is(err, ErrUnconfirmed) {
				t.Errorf("GetPoolReport() error = %v, expected ErrUnconfirmed", err)
			}

			proxy.Restore()
			assertExhaustedAfter(t, limiters, 495-len(granted))
		})
	}
}

// BenchmarkReserve measures Reserve and Commit against a real NATS server.
func BenchmarkReserve(b *testing.B) {
	for name, test := range map[string]struct {
		perCaller   spend.Limits
		callerCount int
	}{
		"pool":          {spend.Limits{}, 1},
		"known callers": {*newDailyLimit(1e6), 100},
		"new callers":   {*newDailyLimit(1e6), 1 << 40},
	} {
		b.Run(name, func(b *testing.B) {
			config := spend.Config{DailyUSD: new(1e6), PerCaller: test.perCaller}
			limiter := newTestLimiter(b, config, startProxiedNATS(b).OpenStore("app"))
			requestCount := 0
			reserveAndCommitCost := func() {
				request := ReserveRequest{Caller: fmt.Sprint(requestCount % test.callerCount), PromptUSD: 0.001, USDPerOutputToken: 15e-6}
				reservation, err := limiter.Reserve(b.Context(), request)
				if err != nil {
					b.Fatal(err)
				}
				reservation.Commit(0.004)
				requestCount++
			}

			for range 100 {
				reserveAndCommitCost()
			}
			for b.Loop() {
				reserveAndCommitCost()
			}
		})
	}
}
