package budget

import (
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/routing/internal/statetest"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/routing/state"
)

const (
	poolLimitCents   = 200
	callerLimitCents = 90
)

// clusterModel is three limiters on one store, with a reference count of the amounts that they granted.
type clusterModel struct {
	store       state.Store
	spies       [3]*statetest.Spy
	limiters    [3]*Limiter
	uncommitted []uncommittedReservation
	// poolCents and centsByCaller are the amounts reserved or spent.
	poolCents     int
	centsByCaller map[string]int
}

type uncommittedReservation struct {
	*Reservation
	caller string
	cents  int
}

func (m *clusterModel) startRouter(index int) {
	config := spend.Config{DailyUSD: new(poolLimitCents / 100.0), PerCaller: *newDailyLimit(callerLimitCents / 100.0)}
	m.spies[index] = &statetest.Spy{Store: m.store}
	m.limiters[index] = New(config, Options{Store: m.spies[index]})
}

// crashRouter restarts a router without letting it release its leases.
func (m *clusterModel) crashRouter(index int) {
	m.spies[index].Down.Store(true)
	m.limiters[index].Close()
	m.startRouter(index)
}

func (m *clusterModel) reserveRandomAmount(t *rapid.T, routerIndex int) {
	// MinOutputTokens tokens cost one cent.
	request := ReserveRequest{
		Caller:            rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "caller"),
		USDPerOutputToken: 0.01 / MinOutputTokens,
		Shrinkable:        rapid.Bool().Draw(t, "shrinkable"),
		MaxTokens:         MinOutputTokens * rapid.IntRange(1, 40).Draw(t, "cents"),
	}
	reservation, err := m.limiters[routerIndex].Reserve(t.Context(), request)
	if err != nil {
		return
	}

	cents := reservation.MaxTokens / MinOutputTokens
	m.uncommitted = append(m.uncommitted, uncommittedReservation{Reservation: reservation, caller: request.Caller, cents: cents})
	m.addUsage(request.Caller, cents)
	if m.poolCents > poolLimitCents || m.centsByCaller[request.Caller] > callerLimitCents {
		t.Fatalf("usage exceeds a limit: pool=%d cents (limit %d), callers=%v (limit %d)",
			m.poolCents, poolLimitCents, m.centsByCaller, callerLimitCents)
	}
}

// commitOldestReservation commits at most the reserved amount.
func (m *clusterModel) commitOldestReservation(costCents int) {
	oldest := m.uncommitted[0]
	m.uncommitted = m.uncommitted[1:]
	costCents = min(costCents, oldest.cents)
	oldest.Commit(float64(costCents) / 100)
	m.addUsage(oldest.caller, costCents-oldest.cents)
}

func (m *clusterModel) addUsage(caller string, cents int) {
	m.poolCents += cents
	m.centsByCaller[caller] += cents
}

func TestLimiter_RandomFaultsNeverOverspendAndOnlyCrashesLeakBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("property test with 100 random fault sequences")
	}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			model := &clusterModel{store: state.NewMemory(), centsByCaller: map[string]int{}}
			for i := range model.limiters {
				model.startRouter(i)
				defer func() { model.limiters[i].Close() }()
			}

			allowCrashes := rapid.Bool().Draw(t, "allowCrashes")
			hasCrashed := false
			for range 80 {
				routerIndex := rapid.IntRange(0, 2).Draw(t, "router")
				spy := model.spies[routerIndex]
				switch action := rapid.IntRange(0, 15).Draw(t, "action"); {
				case action < 7:
					model.reserveRandomAmount(t, routerIndex)
				case action < 11 && len(model.uncommitted) > 0:
					model.commitOldestReservation(rapid.IntRange(0, 40).Draw(t, "cost"))
				case action == 11:
					spy.Down.Store(!spy.Down.Load())
				case action == 12:
					spy.DropReplies.Store(!spy.DropReplies.Load())
				case action == 13 && allowCrashes:
					model.crashRouter(routerIndex)
					hasCrashed = true
				default:
					time.Sleep(rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, 40 * time.Second}).Draw(t, "sleep"))
				}
				synctest.Wait()
			}

			for len(model.uncommitted) > 0 {
				model.commitOldestReservation(1)
			}
			for _, spy := range model.spies {
				spy.Down.Store(false)
				spy.DropReplies.Store(false)
			}
			time.Sleep(time.Minute)

			report, err := model.limiters[0].GetPoolReport(t.Context())
			spentUSD := float64(model.poolCents) / 100
			if usedUSD := report.Day.UsedUSD; err != nil || usedUSD < spentUSD || !hasCrashed && usedUSD != spentUSD {
				t.Fatalf("pool UsedUSD = %v (error %v), expected %v, or more after a crash (hasCrashed=%v)",
					usedUSD, err, spentUSD, hasCrashed)
			}
		})
	})
}
