package budget_test

import (
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/routing/internal/budget"
	"github.com/evalloop/evalloop/routing/internal/statetest"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/routing/state"
)

// These tests pin the keys, documents and messages that routers of different versions exchange. The
// synctest clock starts on 2000-01-01, which is day 10957.

// goldenPoolLedger is the result of spending $0.25 on each of the first four days.
const goldenPoolLedger = `{"format":1,"closed":250000,"openFrom":10958,"days":{` +
	`"10958":{"ROUTER":{"claimed":250000,"spent":250000}},` +
	`"10959":{"ROUTER":{"claimed":250000,"spent":250000}},` +
	`"10960":{"ROUTER":{"claimed":250000,"spent":250000}}}}`

var routerIDPattern = regexp.MustCompile(`\b[A-Z2-7]{12}\b`)

func maskRouterIDs(text string) string {
	return routerIDPattern.ReplaceAllString(text, "ROUTER")
}

func putValue(t *testing.T, store state.Store, bucket state.Bucket, key, value string) {
	t.Helper()
	if err := store.Put(t.Context(), bucket, key, []byte(value), 0); err != nil {
		t.Fatal(err)
	}
}

func assertStoredValue(t *testing.T, store state.Store, bucket state.Bucket, key, expected string) {
	t.Helper()
	entry, err := store.Get(t.Context(), bucket, key)
	if actual := maskRouterIDs(string(entry.Value)); err != nil || actual != expected {
		t.Errorf("value of %s = %s (error %v)\nexpected %s", key, actual, err, expected)
	}
}

func reserveAndCommitCost(t *testing.T, limiter *budget.Limiter, request budget.ReserveRequest) {
	t.Helper()
	reservation, err := limiter.Reserve(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	reservation.Commit(request.PromptUSD)
}

func TestLimiter_WritesGoldenPoolLedger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		for range 4 {
			limiter := budget.New(spend.Config{DailyUSD: new(1.0)}, budget.Options{Store: store})
			reserveAndCommitCost(t, limiter, budget.ReserveRequest{PromptUSD: 0.25})
			limiter.Close()
			time.Sleep(24 * time.Hour)
		}
		assertStoredValue(t, store, state.BucketPool, "app/2000-01", goldenPoolLedger)
	})
}

func TestLimiter_ReadsGoldenPoolLedger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		putValue(t, store, state.BucketPool, "app/2000-01", goldenPoolLedger)
		time.Sleep(3 * 24 * time.Hour)
		limiter := budget.New(spend.Config{DailyUSD: new(1.0)}, budget.Options{Store: store})
		defer limiter.Close()

		report, err := limiter.GetPoolReport(t.Context())
		if err != nil || report.Day.SettledUSD != 0.25 || report.Month.SettledUSD != 1 || report.Month.UsedUSD != 1 {
			t.Errorf("GetPoolReport() = %+v, %v; expected $0.25 for the day and $1 for the month", report, err)
		}
	})
}

func TestLimiter_WritesGoldenKeyForEachCallerScope(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		putValue(t, store, state.BucketPool, "secret", "golden-secret")
		limiter := budget.New(spend.Config{}, budget.Options{Store: store})
		limits := &spend.Limits{DailyUSD: new(1.0)}
		share := spend.Share{Name: "shop", Limits: limits}
		reserveAndCommitCost(t, limiter, budget.ReserveRequest{Caller: "ada", Cap: limits, Share: share, PromptUSD: 0.25})
		reserveAndCommitCost(t, limiter, budget.ReserveRequest{Caller: "ada", Cap: limits, OwnKey: true, PromptUSD: 0.25})
		limiter.Close()

		const expected = `{"format":1,"openFrom":10955,"days":{"10957":{"ROUTER":{"claimed":250000,"spent":250000}}}}`
		for _, key := range []string{
			"caller/2000-01/46cbe1559181294840938f7619ff9391",
			"own-key/2000-01/46cbe1559181294840938f7619ff9391",
			"share/2000-01/34fa9f9549d7995330bfcedd42081e1b",
		} {
			assertStoredValue(t, store, state.BucketCallerLedgers, key, expected)
		}
	})
}

func TestLimiter_PublishesGoldenRevocationMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &statetest.Spy{Store: state.NewMemory()}
		putValue(t, store, state.BucketPool, "app/2000-01", `{"format":1,"days":{"10957":{"other":{"claimed":900000}}}}`)
		limiter := budget.New(spend.Config{DailyUSD: new(1.0)}, budget.Options{Store: store})
		defer limiter.Close()
		if _, err := limiter.Reserve(t.Context(), budget.ReserveRequest{PromptUSD: 0.5}); err == nil {
			t.Error("Reserve() succeeded, expected a LimitError")
		}

		const expected = "ROUTER app/2000-01/10957"
		if writeLog := maskRouterIDs(store.WriteLog()); !strings.Contains(writeLog, "\n"+expected+"\n") {
			t.Errorf("expected the message %q among:\n%s", expected, writeLog)
		}
	})
}

func TestLimiter_AcknowledgesGoldenRevocationMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		limiter := budget.New(spend.Config{DailyUSD: new(1.0)}, budget.Options{Store: store})
		defer limiter.Close()
		reserveAndCommitCost(t, limiter, budget.ReserveRequest{PromptUSD: 0.25})
		synctest.Wait()

		store.Publish("other app/2000-01/10957")
		synctest.Wait()
		const expected = `{"format":1,"openFrom":10955,"days":{"10957":{"ROUTER":{"claimed":250000,"spent":250000,"recalls":1}}}}`
		assertStoredValue(t, store, state.BucketPool, "app/2000-01", expected)
	})
}
