package faults

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

const (
	routerCount      = 5
	callersPerRouter = 4
)

// routerGroup is routers with the same router.name, each connected to one NATS server through its own proxy.
type routerGroup struct {
	t       *testing.T
	sim     *simulator.Server
	nats    *fleet.Process
	routers []*fleet.Process
	proxies []*partitionProxy
}

func startRouterGroup(t *testing.T, routerYAML string) *routerGroup {
	natsAddress := fleet.ReserveAddress(t)
	g := &routerGroup{t: t, sim: startSimulator(t), nats: fleet.NewNATS(t, natsAddress, "")}
	fleet.Start(g.nats)

	for range routerCount {
		proxy := startPartitionProxy(t, natsAddress)
		registryURL := testkit.StartDroppingServer(t, "http")
		backendsYAML := fmt.Sprintf("nats: {url: \"nats://%s\"}\nregistry: {url: %q}\n", proxy.address, registryURL)
		g.routers = append(g.routers, newRouter(t, g.sim, backendsYAML, routerYAML))
		g.proxies = append(g.proxies, proxy)
	}
	fleet.Start(g.routers...)
	return g
}

// setPartitionedCount partitions the first count routers from NATS, and reconnects the others.
func (g *routerGroup) setPartitionedCount(count int) {
	for i, proxy := range g.proxies {
		proxy.isPartitioned.Store(i < count)
	}
}

// paidLoad sends paid calls to every router, and counts each router's rejections by error.scope.
type paidLoad struct {
	unconfirmedCounts, exhaustedCounts [routerCount]atomic.Int64

	isStopping atomic.Bool
	callers    sync.WaitGroup
}

func (g *routerGroup) startPaidLoad() *paidLoad {
	load := &paidLoad{}
	g.t.Cleanup(load.stopCallers)
	for range callersPerRouter {
		for routerIndex, router := range g.routers {
			load.callers.Go(func() { load.sendCalls(g.t, router, routerIndex) })
		}
	}
	return load
}

func (l *paidLoad) sendCalls(t *testing.T, router *fleet.Process, routerIndex int) {
	for !l.isStopping.Load() {
		switch result := sendChat(router, `"model": "fast"`); {
		case result.status == http.StatusOK:
			continue
		case strings.Contains(result.body, `"unconfirmed"`):
			l.unconfirmedCounts[routerIndex].Add(1)
		case strings.Contains(result.body, `"app"`):
			l.exhaustedCounts[routerIndex].Add(1)
		default:
			t.Errorf("paid call: status = %d, expected 200 or a budget error: %s", result.status, result.body)
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (l *paidLoad) stopCallers() {
	l.isStopping.Store(true)
	l.callers.Wait()
}

func TestRouterGroup_StaysWithinSharedDailyLimit(t *testing.T) {
	setUpFaultTest(t)
	maxPaidCalls := selectByRunLength(600, 5000)
	routerYAML := fmt.Sprintf(`
  paid: {provider: sim, models: [paid], allow: true}
  spend: {dailyUsd: %g}
  profiles: {free: {paid: {}, free: {provider: sim, fast: [steady]}}}
`, float64(maxPaidCalls)*paidCallUSD)

	for name, test := range map[string]struct {
		injectFault         func(*routerGroup)
		affectedRouterCount int
	}{
		"no fault":                {func(*routerGroup) {}, 0},
		"all routers partitioned": {func(g *routerGroup) { g.setPartitionedCount(routerCount) }, routerCount},
		"two routers partitioned": {func(g *routerGroup) { g.setPartitionedCount(2) }, 2},
		"NATS killed":             {func(g *routerGroup) { g.nats.Kill() }, routerCount},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startRouterGroup(t, routerYAML)
			startDay := time.Now().UTC().Day()
			g.sim.SetModel("paid", simulator.Behaviour{
				CompletionPrice: paidCallUSD / 1000, CompletionTokens: 1000, Latency: 50 * time.Millisecond,
			})
			load := g.startPaidLoad()
			testkit.WaitUntil(t, "25% of the limit is spent", func() bool { return g.sim.CallCount("paid") > maxPaidCalls/4 })

			test.injectFault(g)
			for i, router := range g.routers[:test.affectedRouterCount] {
				initialCount := load.unconfirmedCounts[i].Load()
				testkit.WaitUntil(t, router.String()+" rejects paid calls without NATS", func() bool {
					return load.unconfirmedCounts[i].Load() > initialCount
				})
				if result := sendChat(router, `"model": "free"`); result.status != http.StatusOK {
					t.Errorf("free call without NATS: status = %d, expected 200: %s", result.status, result.body)
				}
			}
			g.setPartitionedCount(0)
			fleet.Start(g.nats)

			// A lease whose grant was lost in transit stays reserved, so the limit may not be fully spent.
			testkit.WaitUntil(t, "90% of the limit is spent", func() bool { return g.sim.CallCount("paid") >= maxPaidCalls*9/10 })
			for i, router := range g.routers {
				initialCount := load.exhaustedCounts[i].Load()
				testkit.WaitUntil(t, router.String()+" repeatedly reports an exhausted budget", func() bool {
					return load.exhaustedCounts[i].Load() > initialCount+8 || g.sim.CallCount("paid") > maxPaidCalls
				})
			}
			load.stopCallers()

			if time.Now().UTC().Day() != startDay {
				t.Skip("the daily limit was reset at midnight UTC during the test")
			}
			paidCalls := g.sim.CallCount("paid")
			t.Logf("%d of %d allowed paid calls were made", paidCalls, maxPaidCalls)
			if paidCalls > maxPaidCalls {
				t.Errorf("paid calls = %d, expected at most %d", paidCalls, maxPaidCalls)
			}
		})
	}
}

func TestRouterGroup_SharesBreakersRateLimitAndCache(t *testing.T) {
	setUpFaultTest(t)
	g := startRouterGroup(t, `
  free: {provider: sim, fast: [steady]}
  rateLimit: {max: 10, window: 1h}
  profiles: {pair: {free: {provider: sim, fast: [flaky, steady]}}}
`)
	first, others := g.routers[0], g.routers[1:]

	t.Run("open breaker propagates", func(t *testing.T) {
		g.sim.SetModel("flaky", simulator.Behaviour{Status: http.StatusServiceUnavailable})
		for _, other := range others {
			// Only the first router calls the failing model. Its calls keep the breaker open.
			testkit.WaitUntil(t, "the breaker is open at the "+other.String(), func() bool {
				sendChat(first, `"model": "pair"`)
				return scrapeMetrics(other).parseValue(t, `evalloop_router_breakers{state="open"}`) == 1
			})
		}
	})

	// A router's reads from NATS have a short timeout, so under load the following checks may need retries. Each retry
	// uses a new user or cache key.
	keyCount := 0
	t.Run("rate limit counts calls at other routers", func(t *testing.T) {
		for _, other := range others {
			testkit.WaitUntil(t, "the "+other.String()+" throttles a user who reached the limit at the first router", func() bool {
				keyCount++
				return isRateLimitShared(t, first, other, fmt.Sprint("user-", keyCount))
			})
		}
	})

	t.Run("cached response is served by other routers", func(t *testing.T) {
		for _, other := range others {
			testkit.WaitUntil(t, "the "+other.String()+" returns the first router's cached response", func() bool {
				keyCount++
				members := fmt.Sprintf(`"model": "fast", "evalloop": {"cacheKey": "%d"}`, keyCount)
				sendChat(first, members)
				time.Sleep(100 * time.Millisecond)
				initialCount := g.sim.CallCount("steady")
				return sendChat(other, members).header.Get("X-Evalloop-Model") == "steady" && g.sim.CallCount("steady") == initialCount
			})
		}
	})
}

// isRateLimitShared uses up the limit of user, 10 calls, at first. It reports whether other then throttles user before
// its local count alone would.
func isRateLimitShared(t *testing.T, first, other *fleet.Process, user string) bool {
	members := fmt.Sprintf(`"model": "fast", "user": %q`, user)
	for range 10 {
		if result := sendChat(first, members); result.status != http.StatusOK {
			t.Fatalf("call within the rate limit: status = %d, expected 200: %s", result.status, result.body)
		}
	}

	for range 9 {
		time.Sleep(200 * time.Millisecond)
		if strings.Contains(sendChat(other, members).body, `"throttled"`) {
			return true
		}
	}
	return false
}
