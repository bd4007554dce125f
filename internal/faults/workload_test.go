package faults

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/publisher"
)

const (
	versionedSource = "eval"
	eventsPerBatch  = 10
	retryInterval   = 20 * time.Millisecond
)

// workload sends calls, events and scorecard versions to a deployment, and records what was acknowledged. Its own
// events have a sequence number in the field ms, so that a duplicate cannot mask a loss.
type workload struct {
	*deployment
	isStopping    atomic.Bool
	activeWorkers atomic.Int64
	publisher     *publisher.Publisher

	callCount, httpEventCount, natsEventCount, versionCount atomic.Int64
	// acknowledgedVersions is a set whose keys are the registry's client.DocumentInfo responses.
	acknowledgedVersions sync.Map
}

// workloadTask is one iteration of a worker. iteration starts at 1.
type workloadTask func(ctx context.Context, iteration int)

// startWorkload starts the deployment and the workers, and waits until every kind of work has succeeded.
func (d *deployment) startWorkload() *workload {
	d.startProcesses()
	conn := must(bus.Connect(d.buildNATSURL(), "load", testkit.NewLogger(d.t)))
	w := &workload{deployment: d, publisher: publisher.New(conn, publisher.Options{Log: testkit.NewLogger(d.t)})}

	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	d.t.Cleanup(func() {
		cancel()
		workers.Wait()
		w.publisher.Close()
		conn.Close()
	})
	startWorker := func(delay time.Duration, task workloadTask) {
		w.activeWorkers.Add(1)
		workers.Go(func() {
			defer w.activeWorkers.Add(-1)
			for iteration := 1; !w.isStopping.Load() && ctx.Err() == nil; iteration++ {
				task(ctx, iteration)
				time.Sleep(delay)
			}
		})
	}

	startWorker(20*time.Millisecond, w.newCallTask(`"model": "fast"`))
	startWorker(40*time.Millisecond, w.newCallTask(`"model": "fast", "stream": true`))
	startWorker(40*time.Millisecond, w.newCallTask(`"model": "paid"`))
	startWorker(200*time.Millisecond, func(_ context.Context, iteration int) {
		w.sendCall(fmt.Sprintf(`"model": "fast", "evalloop": {"cacheKey": "%d", "cacheTtl": "10s"}`, iteration), iteration)
	})
	startWorker(50*time.Millisecond, w.publishEvents)
	startWorker(100*time.Millisecond, w.postEvents)
	startWorker(200*time.Millisecond, w.newMergeTask("flaky"))
	startWorker(200*time.Millisecond, w.newMergeTask("steady"))

	w.waitForProgress()
	return w
}

func (w *workload) newCallTask(members string) workloadTask {
	return func(_ context.Context, iteration int) { w.sendCall(members, iteration) }
}

// sendCall does not retry: a free model is always available, so any failed call fails the test.
func (w *workload) sendCall(members string, iteration int) {
	result := sendChat(w.router, fmt.Sprintf(`%s, "user": "user-%d"`, members, iteration%5))
	if result.status != http.StatusOK || strings.Contains(result.body, `"error"`) {
		w.t.Errorf("a call failed although a provider was available: status %d: %s", result.status, result.body)
		w.isStopping.Store(true)
	}
	w.callCount.Add(1)
}

// newSequencedEvent stores transport, "http" or "nats", in the field model.
func newSequencedEvent(transport string, sequence int64) stats.Attempt {
	return stats.Attempt{At: time.Now(), Provider: "sequenced", Model: transport, Phase: "free", Outcome: "ok", Ms: int(sequence)}
}

func (w *workload) publishEvents(context.Context, int) {
	for range eventsPerBatch {
		w.publisher.Publish(newSequencedEvent("nats", w.natsEventCount.Add(1)))
	}
}

func (w *workload) postEvents(ctx context.Context, iteration int) {
	var lines []byte
	for i := range int64(eventsPerBatch) {
		event := newSequencedEvent("http", w.httpEventCount.Load()+i+1)
		lines = event.AppendLine(lines)
	}

	retryUntilSuccess(ctx, func(int) error {
		_, err := w.newCollectorClient().PostAttempts(ctx, fmt.Sprint("batch-", iteration), lines)
		return err
	})
	w.httpEventCount.Add(eventsPerBatch)
}

// newMergeTask returns a task that merges a new score for model into versionedSource. Each iteration must create exactly
// one version, however often it is retried. Requests rotate through the registry replicas.
func (w *workload) newMergeTask(model string) workloadTask {
	today := time.Now().UTC().Format(time.DateOnly)
	return func(ctx context.Context, iteration int) {
		card := must(scorecard.ParseText(buildScorecardJSON(versionedSource, model, iteration, today), time.Now()))
		retryUntilSuccess(ctx, func(retryCount int) error {
			registry := newRegistryClient(w.registries[(iteration+retryCount)%len(w.registries)])
			version, err := registry.PushScorecard(ctx, card, client.PushOptions{Merge: true})
			if err == nil {
				w.acknowledgedVersions.Store(version, nil)
			}
			return err
		})
		w.versionCount.Add(1)
	}
}

func buildScorecardJSON(source, model string, value int, day string) string {
	return fmt.Sprintf(`{"schema": "model-scorecard/1", "source": %q, "generatedAt": %[2]q, "scores": [
		{"model": %q, "task": "t", "metric": "m", "value": %d, "higherIsBetter": true, "n": 50, "measuredAt": %[2]q}]}`,
		source, day, model, value)
}

// retryUntilSuccess also returns if ctx is cancelled.
func retryUntilSuccess(ctx context.Context, send func(retryCount int) error) {
	for retryCount := 0; send(retryCount) != nil && ctx.Err() == nil; retryCount++ {
		time.Sleep(retryInterval)
	}
}

// waitForProgress waits until the count of every kind of completed work has increased.
func (w *workload) waitForProgress() {
	w.t.Helper()
	counters := map[string]func() int64{
		"completed calls":          w.callCount.Load,
		"paid calls":               func() int64 { return int64(w.sim.CallCount("paid")) },
		"acknowledged HTTP events": w.httpEventCount.Load,
		"stored versions":          w.versionCount.Load,
		"stored NATS events":       w.countStoredNATSEvents,
	}

	initialCounts := map[string]int64{}
	for name, readCount := range counters {
		initialCounts[name] = readCount()
	}
	for name, readCount := range counters {
		testkit.WaitUntil(w.t, "the count of "+name+" increases", func() bool { return readCount() > initialCounts[name] })
	}
}

// countStoredNATSEvents returns 0 if the collector is unavailable. It sleeps so that polling does not starve the workload.
func (w *workload) countStoredNATSEvents() int64 {
	time.Sleep(100 * time.Millisecond)
	count, _ := w.countAttempts("model = 'nats'")
	return count
}
