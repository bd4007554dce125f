package budget

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/routing/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newDailyConfig(usd float64) spend.Config {
	return spend.Config{DailyUSD: &usd}
}

func newDailyLimit(usd float64) *spend.Limits {
	return &spend.Limits{DailyUSD: &usd}
}

func newTestLimiter(t testing.TB, config spend.Config, store state.Store) *Limiter {
	limiter := New(config, Options{Store: store, Log: testkit.NewLogger(t)})
	t.Cleanup(limiter.Close)
	return limiter
}

func mustReserve(t *testing.T, limiter *Limiter, request ReserveRequest) *Reservation {
	t.Helper()
	reservation, err := limiter.Reserve(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return reservation
}

// mustSpend reserves request, and commits request.PromptUSD as its cost.
func mustSpend(t *testing.T, limiter *Limiter, request ReserveRequest) {
	t.Helper()
	mustReserve(t, limiter, request).Commit(request.PromptUSD)
}

func assertLimitError(t *testing.T, limiter *Limiter, request ReserveRequest, scope, period string) (resetsAt time.Time) {
	t.Helper()
	_, err := limiter.Reserve(t.Context(), request)
	limitErr, ok := errors.AsType[*LimitError](err)
	if !ok || limitErr.Scope != scope || limitErr.Period != period {
		t.Fatalf("Reserve() error = %v, expected a LimitError with scope=%s and period=%s", err, scope, period)
	}
	return limitErr.ResetsAt
}

func assertPoolUsage(t *testing.T, limiter *Limiter, dayUSD, monthUSD float64) {
	t.Helper()
	report, err := limiter.GetPoolReport(t.Context())
	if err != nil || report.Day.UsedUSD != dayUSD || report.Month.UsedUSD != monthUSD {
		t.Fatalf("GetPoolReport() = %+v, %v; expected UsedUSD of %v for the day and %v for the month", report, err, dayUSD, monthUSD)
	}
}

const burstSize = 1000

// reserveBurst concurrently requests burstSize reservations of $0.01, round-robin over limiters and
// seven callers. It returns the granted reservations and the number of ErrUnconfirmed results.
func reserveBurst(t *testing.T, limiters []*Limiter) (granted []*Reservation, unconfirmedCount int) {
	var mu sync.Mutex
	var requests sync.WaitGroup
	for i := range burstSize {
		requests.Go(func() {
			request := ReserveRequest{Caller: fmt.Sprint("caller", i%7), PromptUSD: 0.01}
			reservation, err := limiters[i%len(limiters)].Reserve(t.Context(), request)
			_, isLimitError := errors.AsType[*LimitError](err)

			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil:
				granted = append(granted, reservation)
			case errors.Is(err, ErrUnconfirmed):
				unconfirmedCount++
			case !isLimitError:
				t.Error(err)
			}
		})
	}
	requests.Wait()
	return granted, unconfirmedCount
}
