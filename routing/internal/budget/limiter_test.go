package budget

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/internal/statetest"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/routing/state"
	"github.com/evalloop/evalloop/schema"
)

func TestReserve_ConcurrentBurstIsGrantedExactlyUpToLimit(t *testing.T) {
	for name, test := range map[string]struct {
		config          spend.Config
		expectedGranted int
	}{
		"limit equals burst": {newDailyConfig(10), 1000},
		"daily limit":        {newDailyConfig(3), 300},
		"monthly limit":      {spend.Config{DailyUSD: new(9.0), MonthlyUSD: new(0.07)}, 7},
		"per-caller limit":   {spend.Config{DailyUSD: new(9.0), PerCaller: *newDailyLimit(0.5)}, 350},
		"zero limit":         {newDailyConfig(0), 0},
	} {
		for _, routerCount := range []int{1, 5} {
			t.Run(fmt.Sprintf("%s, %d routers", name, routerCount), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					store := state.NewMemory()
					var limiters []*Limiter
					for range routerCount {
						limiters = append(limiters, newTestLimiter(t, test.config, store))
					}

					granted, unconfirmedCount := reserveBurst(t, limiters)
					if len(granted) != test.expectedGranted || unconfirmedCount != 0 {
						t.Fatalf("reservations = %d granted and %d unconfirmed, expected %d and 0",
							len(granted), unconfirmedCount, test.expectedGranted)
					}

					for _, reservation := range granted {
						reservation.Commit(0)
					}
					time.Sleep(time.Minute)
					for _, limiter := range limiters {
						assertPoolUsage(t, limiter, 0, 0)
					}
				})
			})
		}
	}
}

func TestReserve_EnforcesEachScopeAndStoresNoCallerID(t *testing.T) {
	store := &statetest.Spy{Store: state.NewMemory()}
	limiter := newTestLimiter(t, spend.Config{DailyUSD: new(1.0), PerCaller: *newDailyLimit(0.5)}, store)
	const ada, bob = "ada@example.com", "192.0.2.1"

	mustSpend(t, limiter, ReserveRequest{Caller: ada, PromptUSD: 0.4})
	assertLimitError(t, limiter, ReserveRequest{Caller: ada, PromptUSD: 0.2, Cap: newDailyLimit(100)}, spend.ScopeCaller, PeriodDay)
	assertLimitError(t, limiter, ReserveRequest{Caller: ada, PromptUSD: 0.001, Cap: newDailyLimit(0.4)}, spend.ScopeCaller, PeriodDay)
	monthlyCap := &spend.Limits{MonthlyUSD: new(0.4)}
	assertLimitError(t, limiter, ReserveRequest{Caller: ada, PromptUSD: 0.001, Cap: monthlyCap}, spend.ScopeCaller, PeriodMonth)

	mustSpend(t, limiter, ReserveRequest{PromptUSD: 0.55})
	assertLimitError(t, limiter, ReserveRequest{Caller: bob, PromptUSD: 0.5}, spend.ScopeApp, PeriodDay)

	ownKeyCap := newDailyLimit(2)
	mustSpend(t, limiter, ReserveRequest{Caller: bob, PromptUSD: 2, OwnKey: true, Cap: ownKeyCap})
	assertLimitError(t, limiter, ReserveRequest{Caller: bob, PromptUSD: 0.01, OwnKey: true, Cap: ownKeyCap}, spend.ScopeOwnKey, PeriodDay)
	assertPoolUsage(t, limiter, 0.95, 0.95)
	if report, err := limiter.GetCallerReport(t.Context(), bob); err != nil || report.Day.UsedUSD != 0 || report.OwnKey.Day.UsedUSD != 2 {
		t.Errorf("GetCallerReport() = %+v, %v; expected $0 on the router's keys and $2 on the caller's key", report, err)
	}

	if _, err := limiter.Reserve(t.Context(), ReserveRequest{Cap: newDailyLimit(1)}); !errors.Is(err, ErrCapRequiresCaller) {
		t.Errorf("Reserve() with Cap and no Caller = %v, expected ErrCapRequiresCaller", err)
	}

	limiter.Close()
	writeLog := store.WriteLog()
	if !strings.Contains(writeLog, "own-key/") {
		t.Errorf("expected a write to an own-key ledger:\n%s", writeLog)
	}
	unkeyedDigest := statesync.DigestCaller(ada)
	for _, identifier := range []string{ada, bob, hex.EncodeToString(unkeyedDigest[:8])} {
		if strings.Contains(writeLog, identifier) {
			t.Errorf("the stored data contains the caller identifier %q:\n%s", identifier, writeLog)
		}
	}
}

func TestReserve_ShareLimitAppliesInAdditionToCallerAndPoolLimits(t *testing.T) {
	limiter := newTestLimiter(t, spend.Config{DailyUSD: new(1.0), PerCaller: *newDailyLimit(0.3)}, nil)
	shop := spend.Share{Name: "shop", Limits: newDailyLimit(0.5)}
	batch := spend.Share{Name: "batch", Limits: newDailyLimit(0.9)}

	mustSpend(t, limiter, ReserveRequest{Caller: "ada", Share: shop, PromptUSD: 0.3})
	assertLimitError(t, limiter, ReserveRequest{Caller: "ada", Share: shop, PromptUSD: 0.1}, spend.ScopeCaller, PeriodDay)
	mustSpend(t, limiter, ReserveRequest{Caller: "shop", Share: shop, PromptUSD: 0.1})
	assertLimitError(t, limiter, ReserveRequest{Caller: "bob", Share: shop, PromptUSD: 0.2}, spend.ScopeShare, PeriodDay)
	assertLimitError(t, limiter, ReserveRequest{Share: shop, PromptUSD: 0.2}, spend.ScopeShare, PeriodDay)
	mustSpend(t, limiter, ReserveRequest{Caller: "bob", Share: shop, PromptUSD: 2, OwnKey: true})
	assertLimitError(t, limiter, ReserveRequest{Share: batch, PromptUSD: 0.7}, spend.ScopeApp, PeriodDay)
	// This succeeds only if the rejected requests released their partial reservations.
	mustSpend(t, limiter, ReserveRequest{Caller: "bob", Share: batch, PromptUSD: 0.3})

	for share, expectedUSD := range map[spend.Share]float64{shop: 0.4, batch: 0.3} {
		report, err := limiter.GetShareReport(t.Context(), share)
		if err != nil || report.Day.UsedUSD != expectedUSD || *report.Day.LimitUSD != *share.Limits.DailyUSD {
			t.Errorf("GetShareReport(%s) = %+v, %v; expected $%v used of $%v", share.Name, report, err, expectedUSD, *share.Limits.DailyUSD)
		}
	}
}

func TestRequiresReservation_IsTrueOnlyIfALimitApplies(t *testing.T) {
	noLimits := newTestLimiter(t, spend.Config{}, nil)
	perCaller := newTestLimiter(t, spend.Config{PerCaller: *newDailyLimit(0)}, nil)
	for name, test := range map[string]struct {
		limiter  *Limiter
		spendCap *spend.Limits
		ownKey   bool
		expected bool
	}{
		"no limit":                    {limiter: noLimits},
		"empty cap":                   {limiter: noLimits, spendCap: &spend.Limits{}},
		"cap":                         {limiter: noLimits, spendCap: newDailyLimit(1), expected: true},
		"per-caller limit":            {limiter: perCaller, expected: true},
		"per-caller limit on own key": {limiter: perCaller, ownKey: true},
		"cap on own key":              {limiter: perCaller, spendCap: newDailyLimit(0), ownKey: true, expected: true},
	} {
		if actual := test.limiter.RequiresReservation(test.spendCap, spend.Share{}, test.ownKey); actual != test.expected {
			t.Errorf("%s: RequiresReservation() = %v, expected %v", name, actual, test.expected)
		}
	}
}

func TestReserve_ShrinkableRequestLowersMaxTokensToFitBudget(t *testing.T) {
	limiter := newTestLimiter(t, spend.Config{DailyUSD: new(0.3), PerCaller: *newDailyLimit(0.2)}, nil)
	request := ReserveRequest{Caller: "ada", PromptUSD: 0.01, USDPerOutputToken: 15e-6}
	assertLimitError(t, limiter, request, spend.ScopeCaller, PeriodDay)

	request.Shrinkable = true
	first := mustReserve(t, limiter, request)
	request.Caller = "bob"
	second := mustReserve(t, limiter, request)
	if first.MaxTokens != 12666 || second.MaxTokens != 6000 {
		t.Errorf("MaxTokens = %d and %d, expected 12666 and 6000", first.MaxTokens, second.MaxTokens)
	}
	if report, _ := limiter.GetCallerReport(t.Context(), "bob"); report.Day.UsedUSD != 0.1 {
		t.Errorf("caller's UsedUSD = %v, expected the 0.1 that the pool granted", report.Day.UsedUSD)
	}

	// The remaining budget now covers one token fewer than MinOutputTokens.
	first.Commit(0.2 - 0.01 - 255*15e-6)
	assertLimitError(t, limiter, request, spend.ScopeApp, PeriodDay)
	request.MaxTokens = 100
	if actual := mustReserve(t, limiter, request).MaxTokens; actual != 100 {
		t.Errorf("MaxTokens = %d, expected 100", actual)
	}
}

func TestCommit_RecordsCostOnceIncludingInvalidAndExcessCosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		limiter := newTestLimiter(t, newDailyConfig(1), store)
		committedTwice := mustReserve(t, limiter, ReserveRequest{PromptUSD: 0.5})
		committedTwice.Commit(0.07)
		committedTwice.Commit(0.5)
		mustReserve(t, limiter, ReserveRequest{PromptUSD: 0.1}).Commit(math.NaN())
		mustReserve(t, limiter, ReserveRequest{PromptUSD: 0.1}).Commit(-1)
		mustReserve(t, limiter, ReserveRequest{PromptUSD: 0.1}).Commit(1e-8)
		assertPoolUsage(t, limiter, 0.270001, 0.270001)

		mustReserve(t, limiter, ReserveRequest{PromptUSD: 0.1}).Commit(5)
		synctest.Wait()
		assertPoolUsage(t, newTestLimiter(t, newDailyConfig(1), store), 5.270001, 5.270001)
		assertLimitError(t, limiter, ReserveRequest{}, spend.ScopeApp, PeriodDay)
	})
}

func TestReserve_RejectsInvalidPricesAndTokenCounts(t *testing.T) {
	limiter := newTestLimiter(t, newDailyConfig(1), nil)
	for _, request := range []ReserveRequest{
		{PromptUSD: -1},
		{USDPerOutputToken: math.NaN()},
		{MaxTokens: -1},
		{USDPerOutputToken: 1, MaxTokens: math.MaxInt},
	} {
		if _, err := limiter.Reserve(t.Context(), request); err == nil {
			t.Errorf("Reserve(%+v) succeeded, expected an error", request)
		}
	}
}

func TestLimiter_PeriodsResetAtUTCMidnightAndCostsCountOnReservationDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Date(2028, 2, 24, 23, 59, 59, 0, time.UTC).In(time.FixedZone("", 5*3600))
		limiter := New(spend.Config{DailyUSD: new(1.0), MonthlyUSD: new(5.5)}, Options{Now: func() time.Time { return now }})
		defer limiter.Close()
		advanceClock := func(duration time.Duration) {
			synctest.Wait()
			now = now.Add(duration)
			limiter.maintainAccounts()
			synctest.Wait()
		}

		overnight := mustReserve(t, limiter, ReserveRequest{PromptUSD: 1})
		resetsAt := assertLimitError(t, limiter, ReserveRequest{}, spend.ScopeApp, PeriodDay)
		if expected := now.Add(time.Second); !resetsAt.Equal(expected) {
			t.Errorf("daily ResetsAt = %v, expected %v", resetsAt, expected)
		}
		advanceClock(time.Second)
		overnight.Commit(0.75)
		advanceClock(0)
		assertPoolUsage(t, limiter, 0, 0.75)

		for range 4 {
			mustSpend(t, limiter, ReserveRequest{PromptUSD: 1})
			advanceClock(24 * time.Hour)
		}
		overnight = mustReserve(t, limiter, ReserveRequest{PromptUSD: 0.75})
		resetsAt = assertLimitError(t, limiter, ReserveRequest{}, spend.ScopeApp, PeriodMonth)
		if expected := time.Date(2028, 3, 1, 0, 0, 0, 0, time.UTC); !resetsAt.Equal(expected) {
			t.Errorf("monthly ResetsAt = %v, expected %v", resetsAt, expected)
		}
		advanceClock(24 * time.Hour)
		overnight.Commit(0.75)
		mustSpend(t, limiter, ReserveRequest{PromptUSD: 1})
		assertPoolUsage(t, limiter, 1, 1)
	})
}

func TestLimiter_LeasesAndCachedRejectionsBoundStoreRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &statetest.Spy{Store: state.NewMemory()}
		limiter := newTestLimiter(t, newDailyConfig(10), store)
		for range 10_000 {
			mustSpend(t, limiter, ReserveRequest{PromptUSD: 0.001})
		}
		if actual := store.RequestCount.Load(); actual > 250 {
			t.Errorf("store requests for 10,000 reservations = %d, expected at most 250", actual)
		}
		limiter.Close()

		exhausted := newTestLimiter(t, newDailyConfig(10), store)
		requestCountBefore := store.RequestCount.Load()
		for range 1000 {
			assertLimitError(t, exhausted, ReserveRequest{PromptUSD: 0.001}, spend.ScopeApp, PeriodDay)
			time.Sleep(time.Millisecond)
		}
		if actual := store.RequestCount.Load() - requestCountBefore; actual > 5 {
			t.Errorf("store requests for 1 s of rejections = %d, expected at most 5", actual)
		}
	})
}

func TestReserve_RevokesAnotherRoutersUnusedLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		config := spend.Config{PerCaller: *newDailyLimit(0.1)}
		limiters := []*Limiter{newTestLimiter(t, config, store), newTestLimiter(t, config, store)}
		for i := range 10 {
			reservation := mustReserve(t, limiters[i%2], ReserveRequest{Caller: "ada", USDPerOutputToken: 1e-5, Shrinkable: true})
			if expected := 10_000 - 1000*i; reservation.MaxTokens != expected {
				t.Fatalf("MaxTokens of reservation %d = %d, expected %d", i, reservation.MaxTokens, expected)
			}
			reservation.Commit(0.01)
			time.Sleep(200 * time.Millisecond)
		}
	})
}

func TestLimiter_EvictsIdleAccountsAndRetainsTheirSpend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newTestLimiter(t, spend.Config{PerCaller: *newDailyLimit(1)}, nil)
		for range 2 {
			for caller := range 100 {
				mustSpend(t, limiter, ReserveRequest{Caller: fmt.Sprint(caller), PromptUSD: 0.4})
			}
			time.Sleep(time.Minute)
			synctest.Wait()
			if len(limiter.accounts)+len(limiter.accountsByTopic) != 0 {
				t.Fatalf("accounts in memory = %d by ID and %d by topic, expected 0", len(limiter.accounts), len(limiter.accountsByTopic))
			}
		}
		assertLimitError(t, limiter, ReserveRequest{Caller: "7", PromptUSD: 0.4}, spend.ScopeCaller, PeriodDay)
		assertPoolUsage(t, limiter, 80, 80)

		report, _ := limiter.GetCallerReport(t.Context(), "7")
		actual, _ := json.Marshal(report.Report)
		expected := `{"day":{"usedUsd":0.8,"settledUsd":0.8,"limitUsd":1,"resetsAt":"2000-01-02T00:00:00Z"},` +
			`"month":{"usedUsd":0.8,"settledUsd":0.8,"limitUsd":null,"resetsAt":"2000-02-01T00:00:00Z"}}`
		if string(actual) != expected {
			t.Errorf("caller report = %s, expected %s", actual, expected)
		}
	})
}

func TestLimiter_CrashLeaksUnusedLeaseAndCloseReleasesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		crashedStore := &statetest.Spy{Store: store}
		crashed := newTestLimiter(t, newDailyConfig(10), crashedStore)
		mustSpend(t, crashed, ReserveRequest{PromptUSD: 4})
		mustSpend(t, crashed, ReserveRequest{PromptUSD: 0.01})
		synctest.Wait()
		crashedStore.Down.Store(true)

		closed := newTestLimiter(t, newDailyConfig(10), store)
		assertPoolUsage(t, closed, 4.2, 4.2)
		mustSpend(t, closed, ReserveRequest{PromptUSD: 1})
		closed.Close()

		survivor := newTestLimiter(t, newDailyConfig(10), store)
		assertLimitError(t, survivor, ReserveRequest{PromptUSD: 4.81}, spend.ScopeApp, PeriodDay)
		mustSpend(t, survivor, ReserveRequest{PromptUSD: 4.8})
	})
}

type slowStore struct{ state.Store }

func (s slowStore) Get(ctx context.Context, bucket state.Bucket, key string) (state.Entry, error) {
	time.Sleep(100 * time.Millisecond)
	return s.Store.Get(ctx, bucket, key)
}

func TestReserve_TimeoutAtAnyStageLeaksNoBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newTestLimiter(t, spend.Config{DailyUSD: new(1.0), PerCaller: *newDailyLimit(1)}, slowStore{state.NewMemory()})
		for timeout := time.Duration(0); timeout <= 400*time.Millisecond; timeout += 50 * time.Millisecond {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			reservation, err := limiter.Reserve(ctx, ReserveRequest{Caller: "ada", PromptUSD: 1})
			cancel()
			if err != nil && !errors.Is(err, context.DeadlineExceeded) {
				t.Fatal(err)
			}
			reservation.Commit(0)
			time.Sleep(time.Minute)
		}
		mustSpend(t, limiter, ReserveRequest{Caller: "ada", PromptUSD: 1})
	})
}

func TestReserve_UnreadableLedgerFailsClosedAndLogsCause(t *testing.T) {
	for storedValue, expectedCause := range map[string]string{`{"format":2}`: "format 2", `{"days":`: "corrupt"} {
		synctest.Test(t, func(t *testing.T) {
			store := state.NewMemory()
			if err := store.Put(t.Context(), state.BucketPool, "app/2000-01", []byte(storedValue), 0); err != nil {
				t.Fatal(err)
			}
			var log strings.Builder
			limiter := New(newDailyConfig(1), Options{Store: store, Log: slog.New(slog.NewTextHandler(&log, nil))})

			_, err := limiter.Reserve(t.Context(), ReserveRequest{})
			limiter.Close()
			if !errors.Is(err, ErrUnconfirmed) {
				t.Errorf("Reserve() error = %v, expected ErrUnconfirmed", err)
			}
			if !strings.Contains(log.String(), expectedCause) {
				t.Errorf("log = %q, expected it to contain %q", log.String(), expectedCause)
			}
		})
	}
}

func TestSpendConfig_ValidateReportsEachInvalidField(t *testing.T) {
	var problems schema.Problems
	spend.Config{DailyUSD: new(0.0), PerCaller: *newDailyLimit(0.1)}.Validate("valid.", &problems)
	spend.Config{DailyUSD: new(-1.0), PerCaller: spend.Limits{MonthlyUSD: new(math.NaN())}, MaxTokens: -1}.Validate("spend.", &problems)
	expected := `3 problems:
  spend.dailyUsd: must be from 0 to 1000000000 USD; got -1
  spend.perCaller.monthlyUsd: must be from 0 to 1000000000 USD; got NaN
  spend.maxTokens: must be positive; got -1`
	if actual := problems.Error(); actual != expected {
		t.Errorf("problems = %s\nexpected %s", actual, expected)
	}
}
