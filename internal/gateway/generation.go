package gateway

import (
	"net/http"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/feed"
	"github.com/evalloop/evalloop/scorecard"
)

// generation is the router and the feed of one version of the config. All generations share one store, as the
// routers of a fleet do, so spend, breakers, rate limits and the cache survive a reload.
type generation struct {
	config   config.Router
	router   *routing.Router
	feed     *feed.Feed
	registry *client.Registry
	// Each request holds inUse for reading. drainAndCloseRouter locks it for writing, and never unlocks it.
	inUse sync.RWMutex
}

func (s *Service) newGeneration(section config.Router) (*generation, error) {
	dir := filepath.Join(s.config.DataDir, "router")
	options := routing.Options{
		Observers:    s.listObservers(),
		Store:        s.store,
		CatalogueDir: filepath.Join(dir, "catalogues"),
		Log:          s.log,
		Now:          s.now,
	}
	if previous := s.current.Load(); previous != nil {
		options.Previous = previous.router
	}
	router, err := routing.New(section.Config, options)
	if err != nil {
		return nil, err
	}

	registry := s.config.NewRegistryClient(section.Token)
	scorecards, err := feed.Follow(feed.Options{
		Sources:     append([]string{scorecard.LiveSource}, section.Scorecards...),
		Registry:    registry,
		SnapshotDir: filepath.Join(dir, "scorecards"),
		OnChange:    router.SetScorecards,
		Log:         s.log,
		Now:         s.now,
	})
	if err != nil {
		router.Close()
		return nil, err
	}

	if !router.HasModels() {
		s.log.Warn("no callable model is configured; set OPENROUTER_API_KEY, or configure a provider and a model list")
	}
	return &generation{config: section, router: router, feed: scorecards, registry: registry}, nil
}

// Reload sends new requests to a router built from cfg. Requests in flight finish on the old router.
// It must not run concurrently with itself or with Close.
func (s *Service) Reload(cfg config.Config) error {
	running := s.current.Load().config
	section := running.MergeReloaded(cfg.Router)
	if reflect.DeepEqual(section, running) {
		return nil
	}
	next, err := s.newGeneration(section)
	if err != nil {
		return err
	}
	s.replaceGeneration(next)
	return nil
}

// replaceGeneration installs next as the current generation. next is nil when the service stops.
func (s *Service) replaceGeneration(next *generation) {
	if previous := s.current.Swap(next); previous != nil {
		s.draining.Go(previous.drainAndCloseRouter)
	}
}

func (g *generation) drainAndCloseRouter() {
	g.feed.Close()
	g.inUse.Lock()
	g.router.Close()
}

// acquireGeneration returns the current generation, or nil once the service is stopping.
// The caller must call releaseLock on a result that is not nil.
func (s *Service) acquireGeneration() *generation {
	g := s.current.Load()
	// TryRLock fails only for a generation that has been replaced.
	for g != nil && !g.inUse.TryRLock() {
		g = s.current.Load()
	}
	return g
}

func (g *generation) releaseLock() {
	g.inUse.RUnlock()
}

type generationHandler func(*generation, *gin.Context) error

// bindGeneration returns a handler that runs handle on the generation that is current when a request arrives.
func (s *Service) bindGeneration(handle generationHandler) httpserver.Handler {
	return func(c *gin.Context) error {
		g := s.acquireGeneration()
		if g == nil {
			return httpserver.NewError(http.StatusServiceUnavailable, "the router is shutting down and accepts no new requests")
		}
		defer g.releaseLock()
		return handle(g, c)
	}
}
