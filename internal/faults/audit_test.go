package faults

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
	"github.com/evalloop/evalloop/stats"
)

const eventStreamName = "EVALLOOP_ATTEMPTS"

// stopAndAudit restarts any killed process, stops the workload, and compares the stored data with what was acknowledged.
func (w *workload) stopAndAudit() {
	w.t.Helper()
	w.startProcesses()
	w.waitForProgress()
	w.isStopping.Store(true)
	testkit.WaitUntil(w.t, "all workers have exited", func() bool { return w.activeWorkers.Load() == 0 })

	w.waitForEventsToDrain()
	w.auditSequencedEvents("http", w.httpEventCount.Load())
	w.auditSequencedEvents("nats", w.natsEventCount.Load())
	routerEventCount := w.auditRouterEvents()
	w.auditRollups()
	for _, replica := range w.registries {
		w.auditVersions(replica)
	}
	w.auditSpend()

	newestRef := fmt.Sprintf("%s@%d", versionedSource, w.versionCount.Load())
	testkit.WaitUntil(w.t, "the router's order cites "+newestRef, func() bool {
		return strings.Contains(sendGet(w.router.URL+"/order?profile=best").body, newestRef)
	})
	eventCount := routerEventCount + w.httpEventCount.Load() + w.natsEventCount.Load()
	w.t.Logf("audited %d calls, %d events and %d versions", w.callCount.Load(), eventCount, w.versionCount.Load())
}

// waitForEventsToDrain waits until no event, and so no duplicate, can still be delivered.
func (w *workload) waitForEventsToDrain() {
	testkit.WaitUntil(w.t, "the publishers' queues are empty", func() bool {
		return w.publisher.Counts().Queued == 0 && scrapeMetrics(w.router).parseValue(w.t, "evalloop_router_events_queued") == 0
	})
	js := w.connectJetStream()
	testkit.WaitUntil(w.t, "the event stream is empty", func() bool {
		stream, err := js.Stream(w.t.Context(), eventStreamName)
		return err == nil && stream.CachedInfo().State.Msgs == 0
	})
}

// auditSequencedEvents asserts that each sequence number from 1 to sentCount is stored exactly once.
func (w *workload) auditSequencedEvents(transport string, sentCount int64) {
	result := must(w.newCollectorClient().RunQuery(w.t.Context(), "select list(ms) from attempts where model = '"+transport+"'"))
	values, _ := result.Rows[0][0].([]any)
	var sequences []int64
	for _, value := range values {
		sequences = append(sequences, must(value.(json.Number).Int64()))
	}

	storedCount := len(sequences)
	slices.Sort(sequences)
	distinct := slices.Compact(sequences)
	if int64(storedCount) != sentCount || len(distinct) != storedCount || distinct[storedCount-1] != sentCount {
		w.t.Errorf("transport %s: %d events are stored, with %d distinct sequence numbers; expected the numbers 1 to %d",
			transport, storedCount, len(distinct), sentCount)
	}
}

// auditRouterEvents compares the router's stored events with the provider's and the workload's counts. It returns the
// number of events that the router published.
func (w *workload) auditRouterEvents() int64 {
	assertAttemptCount := func(condition string, expected int64) {
		if actual := must(w.countAttempts(condition)); actual != expected {
			w.t.Errorf("count of attempts where %s = %d, expected %d", condition, actual, expected)
		}
	}

	for _, model := range []string{"flaky", "steady", "paid"} {
		assertAttemptCount("outcome != 'skipped' and model = '"+model+"'", int64(w.sim.CallCount(model)))
	}
	publishedCount := int64(scrapeMetrics(w.router).parseValue(w.t, "evalloop_router_events_published_total"))
	assertAttemptCount("provider = 'sim'", publishedCount)
	assertAttemptCount("provider = 'sim' and outcome = 'ok'", w.callCount.Load())
	return publishedCount
}

func (w *workload) auditRollups() {
	chart := must(w.newCollectorClient().GetChart(w.t.Context(), stats.ChartOptions{Model: "http"}))
	if actual, expected := chart.Series[0].Attempts, w.httpEventCount.Load(); actual != expected {
		w.t.Errorf("the chart counts %d HTTP events, expected %d", actual, expected)
	}
}

// auditVersions asserts that replica lists every acknowledged version, without gaps, and that each matches its digest.
func (w *workload) auditVersions(replica *fleet.Process) {
	registry := newRegistryClient(replica)
	listedVersions := map[client.DocumentInfo]bool{}
	expectedVersion := int(w.versionCount.Load())
	options := client.ListOptions{Source: versionedSource, Limit: 1000}
	for {
		page := must(registry.ListScorecards(w.t.Context(), options))
		for _, record := range page.Items {
			if record.Version != expectedVersion {
				w.t.Fatalf("%s lists version %d, expected %d, after %d acknowledged writes",
					replica, record.Version, expectedVersion, w.versionCount.Load())
			}
			document := sendGet(replica.URL + "/scorecards/" + record.Ref() + "?cases=true").body
			if digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(document))); digest != record.Digest {
				w.t.Fatalf("digest of %s = %s, expected %s: %s", record.Ref(), digest, record.Digest, document)
			}
			listedVersions[record.DocumentInfo] = true
			expectedVersion--
		}
		if page.Next == "" {
			break
		}
		options.Cursor = page.Next
	}

	if expectedVersion != 0 {
		w.t.Errorf("%s does not list the versions 1 to %d", replica, expectedVersion)
	}
	for version := range w.acknowledgedVersions.Range {
		if !listedVersions[version.(client.DocumentInfo)] {
			w.t.Fatalf("the acknowledged version %+v is missing or modified", version)
		}
	}
}

// auditSpend reads the ledger through a new router, which has only the state that NATS persisted.
func (w *workload) auditSpend() {
	backendsYAML := fmt.Sprintf("nats: {url: %q}\nregistry: {url: %q}\n", w.buildNATSURL(), w.registries[0].URL)
	router := newRouter(w.t, w.sim, backendsYAML, workloadRouterYAML)
	fleet.Start(router)
	defer router.Kill()

	const series = `evalloop_router_spend_used_usd{period="month"}`
	var metrics metricsText
	testkit.WaitUntil(w.t, "the new router has read the ledger", func() bool {
		metrics = scrapeMetrics(router)
		return strings.Contains(string(metrics), series)
	})

	billedUSD := float64(w.sim.CallCount("paid")) * paidCallUSD
	if recordedUSD := metrics.parseValue(w.t, series); recordedUSD < billedUSD-1e-6 {
		w.t.Errorf("ledger total = $%.2f, expected at least the billed $%.2f", recordedUSD, billedUSD)
	}
}
