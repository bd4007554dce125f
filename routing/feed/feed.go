// Package feed keeps a router supplied with scorecards from a registry, URLs and files.
// While a source is unavailable, its last scorecard stays in use.
package feed

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/scorecard"
)

const (
	// startupTimeout bounds how long Follow waits for the first fetch of each source.
	startupTimeout = 2 * time.Second
	minRetryDelay  = 500 * time.Millisecond
)

// Options configures a Feed.
type Options struct {
	// Sources are http(s) URLs, file paths (ending in .json, or starting with "/" or "."), or else refs of Registry.
	Sources  []string
	Registry *client.Registry
	// SnapshotDir, if set, keeps the last scorecards across restarts.
	SnapshotDir string
	// OnChange receives all current scorecards before Follow returns, and again whenever one changes.
	// Calls are serialized. Pass a Router's SetScorecards.
	OnChange func([]*scorecard.Index)
	// Log and Now are optional.
	Log *slog.Logger
	Now func() time.Time
}

// Status is the state of one source.
type Status struct {
	Source string `json:"source"`
	// Version is the ref of the scorecard in use, as in "naija-eval@3". It is empty if there is none.
	Version     string     `json:"version,omitempty"`
	GeneratedAt *time.Time `json:"generatedAt,omitempty"`
	AgeSeconds  int        `json:"ageSeconds,omitempty"`
	// Problem is the error of the last fetch, or says that the source has no scorecard.
	Problem string `json:"problem,omitempty"`
}

// Feed polls sources until it is closed.
type Feed struct {
	options Options
	cancel  context.CancelFunc
	pollers sync.WaitGroup

	// mu guards started and each entry's index, generatedAt and problem. It also serializes OnChange.
	mu      sync.Mutex
	entries []*entry
	// started enables OnChange after the first fetches, because a subset of the scorecards could give a wrong order.
	started bool
}

// entry is the state of one source.
type entry struct {
	source source
	// etag identifies the content that was last applied. Only the entry's poller uses it.
	etag        string
	index       *scorecard.Index
	generatedAt time.Time
	problem     string
}

// Follow loads the snapshots, fetches each source once, and continues to poll them in the background.
// It returns an error only if a file source cannot be read or parsed.
func Follow(options Options) (*Feed, error) {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	ctx, cancel := context.WithCancel(context.Background())
	feed := &Feed{options: options, cancel: cancel}
	for _, location := range slices.Compact(slices.Sorted(slices.Values(options.Sources))) {
		feed.entries = append(feed.entries, &entry{source: newSource(location, options.Registry)})
	}
	for _, e := range feed.entries {
		if err := feed.loadLocalState(ctx, e); err != nil {
			cancel()
			return nil, fmt.Errorf("loading scorecard %s: %w", e.source.name, err)
		}
	}

	feed.startPollers(ctx)

	feed.mu.Lock()
	defer feed.mu.Unlock()
	feed.started = true
	feed.notifyChangeLocked()
	return feed, nil
}

// loadLocalState reads a file source, or the snapshot of any other source.
func (f *Feed) loadLocalState(ctx context.Context, e *entry) error {
	if e.source.isFile {
		return f.refreshEntry(ctx, e)
	}
	if err := f.restoreSnapshot(e); err != nil {
		f.options.Log.Warn("cannot restore scorecard snapshot; ignoring it", "source", e.source.name, "error", err)
	}
	return nil
}

// startPollers starts polling every source in the background. It returns when every source has been fetched once, or
// after startupTimeout.
func (f *Feed) startPollers(ctx context.Context) {
	firstFetches := make(chan struct{}, len(f.entries))
	for _, e := range f.entries {
		f.pollers.Go(func() { f.pollSource(ctx, e, firstFetches) })
	}

	startupCtx, cancel := context.WithTimeout(ctx, startupTimeout)
	defer cancel()
	for range f.entries {
		select {
		case <-firstFetches:
		case <-startupCtx.Done():
		}
	}
}

func (f *Feed) pollSource(ctx context.Context, e *entry, firstFetches chan<- struct{}) {
	signalFirstFetch := sync.OnceFunc(func() { firstFetches <- struct{}{} })
	for {
		err := f.refreshEntry(ctx, e)
		if ctx.Err() != nil {
			return
		}
		f.recordFetchResult(e, err)
		signalFirstFetch()

		delay := e.source.pollInterval
		if err != nil {
			// The jitter keeps a fleet's routers from retrying at the same time.
			delay = max(delay/10, minRetryDelay) + rand.N(minRetryDelay)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
	}
}

func (f *Feed) refreshEntry(ctx context.Context, e *entry) error {
	latest, err := e.source.fetch(ctx, e.etag)
	if err != nil || latest == nil {
		return err
	}
	if err := f.applyContent(e, latest); err != nil {
		return err
	}
	e.etag = latest.etag

	if err := f.saveSnapshot(e, latest); err != nil {
		f.options.Log.Warn("cannot save scorecard snapshot", "source", e.source.name, "error", err)
	}
	return nil
}

func (f *Feed) applyContent(e *entry, latest *content) error {
	var index *scorecard.Index
	var generatedAt time.Time
	if latest.Document != nil {
		card, err := scorecard.Parse(latest.Document, f.options.Now())
		if err != nil {
			return err
		}
		index = scorecard.NewIndex(card, latest.Version)
		generatedAt = card.GeneratedAt.Time
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	e.index = index
	e.generatedAt = generatedAt
	if f.started {
		f.notifyChangeLocked()
	}
	return nil
}

func (f *Feed) notifyChangeLocked() {
	var indexes []*scorecard.Index
	for _, e := range f.entries {
		if e.index != nil {
			indexes = append(indexes, e.index)
		}
	}
	f.options.OnChange(indexes)
}

// recordFetchResult records err, which is nil on success, as the status of e. It logs only the start and the end of an
// outage, not each retry.
func (f *Feed) recordFetchResult(e *entry, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		if e.problem != "" {
			f.options.Log.Info("scorecard source recovered", "source", e.source.name)
		}
		e.problem = ""
		return
	}
	if e.problem == "" {
		f.options.Log.Warn("cannot fetch scorecard; keeping the last known order", "source", e.source.name, "error", err)
	}
	e.problem = err.Error()
}

// ListStatuses returns the state of each source.
func (f *Feed) ListStatuses() []Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	statuses := make([]Status, len(f.entries))
	for i, e := range f.entries {
		status := Status{Source: e.source.name, Problem: e.problem}
		if e.index != nil {
			status.Version = e.index.Ref()
			status.GeneratedAt = new(e.generatedAt)
			status.AgeSeconds = int(f.options.Now().Sub(e.generatedAt).Seconds())
		} else if e.problem == "" {
			status.Problem = "no such scorecard: no version of " + e.source.name + " has been published to the registry"
		}
		statuses[i] = status
	}
	return statuses
}

// Close stops polling, and waits for the pollers to return.
func (f *Feed) Close() {
	f.cancel()
	f.pollers.Wait()
}
