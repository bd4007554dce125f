package main

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/state"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// The collector's defaults.
const (
	windowSize      = 200
	publishInterval = time.Second
	maxAttemptAge   = 168 * time.Hour
)

const (
	providerName = "world"
	requestBody  = `{"model": "quickest", "messages": [{"role": "user", "content": "Hello"}]}`
	// leaderChangeMessage is the message that a router logs for each change of leader.
	leaderChangeMessage = "the leader changed"
)

// deployment is a set of real routers. A real stats.Window replaces NATS, the collector and the registry.
type deployment struct {
	routers []*routing.Router
	request *routing.Request

	// mu guards the fields below.
	mu             sync.Mutex
	window         *stats.Window
	hasNewAttempts bool
	// leaderChangeCount counts only the first router's changes.
	leaderChangeCount int
}

func startDeployment(t *testing.T, provider *simulatedProvider, hedgeAfter string) *deployment {
	d := &deployment{window: stats.NewWindow(windowSize)}
	config := routing.Config{
		Providers: map[string]routing.ProviderConfig{providerName: {}},
		Lists:     routing.Lists{Free: &routing.FreeList{Provider: providerName, Fast: provider.listModelNames()}},
		Profiles: map[string]routing.Profile{
			"quickest": {Quality: &scorecard.Query{Task: stats.TaskLatency, Metric: stats.TimePerAnswer}, HedgeAfter: hedgeAfter},
			"reliable": {}, // No request uses this built-in profile, so ordering it would only slow the run.
		},
	}
	options := routing.Options{
		Adapters:  map[string]providers.Provider{providerName: provider},
		OnAttempt: d.recordAttempt,
		Store:     state.NewMemory(),
		Log:       slog.New(leaderChangeCounter{Handler: slog.DiscardHandler, deployment: d}),
	}
	for range provider.routerCount {
		router, err := routing.New(config, options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(router.Close)
		d.routers = append(d.routers, router)
		options.Log = slog.New(slog.DiscardHandler)
		// A router seeds its sampling sequence with its start time.
		time.Sleep(time.Millisecond + time.Duration(provider.seed))
	}

	request, err := routing.ParseRequest([]byte(requestBody))
	if err != nil {
		t.Fatal(err)
	}
	d.request = request
	go d.publishScorecards(t.Context())
	return d
}

// sendRequest sends the request through the router at routerIndex, and returns the model that responded, or "" on failure.
func (d *deployment) sendRequest(ctx context.Context, routerIndex int) string {
	answer, err := d.routers[routerIndex].Do(ctx, d.request)
	if err != nil {
		return ""
	}
	return answer.Model
}

func (d *deployment) recordAttempt(attempt stats.Attempt) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.window.Add(&attempt)
	d.hasNewAttempts = d.hasNewAttempts || attempt.IsCounted()
}

func (d *deployment) getLeaderChangeCount() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.leaderChangeCount
}

func (d *deployment) publishScorecards(ctx context.Context) {
	ticks := time.Tick(publishInterval)
	for version := 1; ; version++ {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if card := d.buildScorecardIfChanged(); card != nil {
			indexes := []*scorecard.Index{scorecard.NewIndex(card, version)}
			for _, router := range d.routers {
				router.SetScorecards(indexes)
			}
		}
	}
}

func (d *deployment) buildScorecardIfChanged() *scorecard.Scorecard {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.hasNewAttempts {
		return nil
	}
	d.hasNewAttempts = false
	return d.window.BuildScorecard(time.Now(), maxAttemptAge)
}

// leaderChangeCounter is a slog.Handler that counts a router's leader changes.
type leaderChangeCounter struct {
	slog.Handler
	deployment *deployment
}

func (leaderChangeCounter) Enabled(context.Context, slog.Level) bool { return true }

func (c leaderChangeCounter) Handle(_ context.Context, record slog.Record) error {
	c.deployment.mu.Lock()
	defer c.deployment.mu.Unlock()
	if record.Message == leaderChangeMessage {
		c.deployment.leaderChangeCount++
	}
	return nil
}
