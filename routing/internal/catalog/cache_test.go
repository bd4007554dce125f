package catalog_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/catalog"
	"github.com/evalloop/evalloop/routing/internal/statetest"
	"github.com/evalloop/evalloop/routing/state"
)

const providerName = "p"

// fakeLister is an in-process provider, for synctest tests, which cannot use the network.
type fakeLister struct {
	latency    time.Duration
	fetchCount atomic.Int64
	isFailing  atomic.Bool
}

func (l *fakeLister) ListModels(ctx context.Context, _ string, _ []string) ([]providers.Model, error) {
	l.fetchCount.Add(1)
	if err := state.SleepContext(ctx, l.latency); err != nil || l.isFailing.Load() {
		return nil, errors.New("down")
	}
	return []providers.Model{{ID: "a"}}, nil
}

func (l *fakeLister) assertFetchCount(t *testing.T, description string, expected int64) {
	t.Helper()
	synctest.Wait()
	if actual := l.fetchCount.Load(); actual != expected {
		t.Fatalf("%s: fetch count = %d, expected %d", description, actual, expected)
	}
}

// startCache starts a cache with source added under providerName.
func startCache(t *testing.T, options catalog.Options, source catalog.Source) *catalog.Cache {
	source.Name = providerName
	options.Sources = append(options.Sources, source)
	options.Log = testkit.NewLogger(t)
	cache := catalog.NewCache(options)
	t.Cleanup(cache.Close)
	cache.Start(t.Context())
	return cache
}

func startSimulatedSource(t *testing.T, modelIDs ...string) (*simulator.Server, catalog.Source) {
	server, err := simulator.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	for _, id := range modelIDs {
		server.SetModel(id, simulator.Behaviour{})
	}
	return server, catalog.Source{ModelLister: newModelLister(t, "openrouter", server.URL), ModelIDs: modelIDs}
}

func TestCache_RefreshAllAppliesChangesAndKeepsLastGoodCatalogOnError(t *testing.T) {
	server, source := startSimulatedSource(t, "a", "b", "c")
	var changeCount atomic.Int64
	cache := startCache(t, catalog.Options{OnChange: func() { changeCount.Add(1) }}, source)
	assertRefreshResult := func(expectError bool, expectedIDs ...string) {
		t.Helper()
		changeCountBefore := changeCount.Load()
		status := cache.RefreshAll(t.Context())[0]
		if (status.Problem != "") != expectError || status.CheckedAt.IsZero() {
			t.Errorf("status = %+v, expected a non-zero CheckedAt and hasProblem=%v", status, expectError)
		}
		if !expectError && changeCount.Load() == changeCountBefore {
			t.Error("OnChange was not called after a successful refresh")
		}
		spec := catalog.ListSpec{ModelIDs: source.ModelIDs}
		assertEntryIDs(t, catalog.ResolveList(spec, cache.Get(providerName), catalog.Trust{}, time.Now()), expectedIDs...)
	}
	assertRefreshResult(false, "a", "b", "c")

	server.RemoveModel("a")
	server.SetModel("b", simulator.Behaviour{Expires: time.Now().Add(48 * time.Hour)})
	assertRefreshResult(false, "c")

	for body, status := range map[string]int{"{}": http.StatusBadGateway, `{"data":[]}`: http.StatusOK, "<html>": http.StatusOK} {
		server.SetCatalogResponse(status, body)
		assertRefreshResult(true, "c")
	}

	server.SetCatalogResponse(0, "")
	server.SetModel("a", simulator.Behaviour{})
	assertRefreshResult(false, "a", "c")
}

func TestCache_RestoresPersistedCatalogWhileProviderIsDown(t *testing.T) {
	natsServer, err := bus.StartServer(bus.ServerOptions{Listen: "127.0.0.1:0", StoreDir: t.TempDir(), Log: testkit.NewLogger(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(natsServer.Close)
	store := statetest.NewProxy(t, natsServer.URL).OpenStore("app")

	for name, options := range map[string]catalog.Options{"disk": {Dir: t.TempDir()}, "nats": {Store: store}} {
		t.Run(name, func(t *testing.T) {
			server, source := startSimulatedSource(t)
			response := readRecordedResponse(t, "openrouter")
			server.SetCatalogResponse(http.StatusOK, response)
			original := startCache(t, options, source)

			var restarted *catalog.Cache
			testkit.WaitUntil(t, "a new cache restores the persisted catalog", func() bool {
				server.SetCatalogResponse(http.StatusOK, response)
				original.RefreshAll(t.Context())
				server.SetCatalogResponse(http.StatusBadGateway, "{}")
				restarted = startCache(t, options, source)
				return restarted.Get(providerName) != nil
			})
			if diff := cmp.Diff(original.Get(providerName).Models, restarted.Get(providerName).Models); diff != "" {
				t.Errorf("restored models differ (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestCache_StartFetchesOnlyIfPersistedCatalogIsUnusable(t *testing.T) {
	for name, test := range map[string]struct {
		age             time.Duration
		source          catalog.Source
		isTruncated     bool
		expectedFetches int64
	}{
		"fresh":               {age: 23 * time.Hour},
		"older than 24h":      {age: 25 * time.Hour, expectedFetches: 1},
		"dated in the future": {age: -time.Hour, expectedFetches: 1},
		"new model ID":        {source: catalog.Source{ModelIDs: []string{"b"}}, expectedFetches: 1},
		"different identity":  {source: catalog.Source{Identity: "other"}, expectedFetches: 1},
		"truncated file":      {isTruncated: true, expectedFetches: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			getShiftedTime := func() time.Time { return time.Now().Add(-test.age) }
			startCache(t, catalog.Options{Dir: dir, Now: getShiftedTime}, catalog.Source{ModelLister: &fakeLister{}}).Close()
			files, _ := filepath.Glob(filepath.Join(dir, "*"))
			if len(files) != 1 {
				t.Fatalf("%s: persisted files = %q, expected exactly one", name, files)
			}
			if test.isTruncated {
				if err := os.Truncate(files[0], 9); err != nil {
					t.Fatal(err)
				}
			}

			lister := &fakeLister{}
			test.source.ModelLister = lister
			if startCache(t, catalog.Options{Dir: dir}, test.source).Get(providerName).Lookup("a") == nil {
				t.Errorf(`%s: Lookup("a") = nil, expected a model`, name)
			}
			lister.assertFetchCount(t, name, test.expectedFetches)
		})
	}
}

func TestCache_RoutersOnOneStoreShareOneDailyFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lister := &fakeLister{}
		options := catalog.Options{Store: state.NewMemory()}
		startCache(t, options, catalog.Source{ModelLister: lister})
		time.Sleep(time.Minute)
		second := startCache(t, options, catalog.Source{ModelLister: lister})
		time.Sleep(22 * time.Hour)
		lister.assertFetchCount(t, "after 22h", 1)

		time.Sleep(9 * 24 * time.Hour)
		if fetchCount := lister.fetchCount.Load(); fetchCount < 10 || fetchCount > 11 {
			t.Errorf("fetch count after 10 days = %d, expected 10 or 11", fetchCount)
		}
		if age := time.Since(second.ListStatuses()[0].CheckedAt); age > 24*time.Hour {
			t.Errorf("catalog age = %v, expected at most 24h", age)
		}
	})
}

func TestCache_RetriesFailedFetchWithExponentialBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lister := &fakeLister{}
		lister.isFailing.Store(true)
		cache := startCache(t, catalog.Options{}, catalog.Source{ModelLister: lister})
		time.Sleep(15 * time.Second)
		lister.assertFetchCount(t, "after backoffs of 2, 4 and 8 s", 4)
		if status := cache.ListStatuses()[0]; status.Problem != "down" || cache.Get(providerName) != nil {
			t.Errorf(`status = %+v, expected Problem="down" and no catalog`, status)
		}

		lister.isFailing.Store(false)
		time.Sleep(10 * time.Hour)
		lister.assertFetchCount(t, "after recovery", 5)
		if status := cache.ListStatuses()[0]; status.Problem != "" || status.Models != 1 {
			t.Errorf("status = %+v, expected no Problem and Models=1", status)
		}
	})
}

func TestCache_HangingProviderBlocksNeitherStartNorOtherProviders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		hanging := catalog.Source{Name: "hanging", ModelLister: &fakeLister{latency: time.Hour}}
		cache := startCache(t, catalog.Options{Sources: []catalog.Source{hanging}}, catalog.Source{ModelLister: &fakeLister{}})
		if elapsed := time.Since(start); elapsed > 3*time.Second || cache.Get(providerName) == nil {
			t.Errorf("Start() took %v with statuses %+v, expected the healthy catalog within 3s", elapsed, cache.ListStatuses())
		}

		time.Sleep(time.Minute)
		const expected = "model catalog request timed out after 30s"
		if actual := cache.ListStatuses()[0].Problem; actual != expected {
			t.Errorf("Problem = %q, expected %q", actual, expected)
		}
	})
}

func TestCache_ConcurrentRefreshesAreCoalesced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lister := &fakeLister{latency: time.Second}
		cache := startCache(t, catalog.Options{}, catalog.Source{ModelLister: lister})
		var refreshes sync.WaitGroup
		for range 100 {
			refreshes.Go(func() { cache.RefreshAll(t.Context()) })
			synctest.Wait()
		}
		refreshes.Wait()
		lister.assertFetchCount(t, "one for Start, one for the first refresh and one for the other 99", 3)
	})
}
