package registry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
)

type metrics struct {
	storedDocuments     *prometheus.CounterVec
	labelMoves          *prometheus.CounterVec
	finishedRuns        *prometheus.CounterVec
	firings             *prometheus.CounterVec
	missedFirings       prometheus.Counter
	downsampledVersions prometheus.Counter
	droppedUpdates      prometheus.Counter
	waitingPolls        prometheus.Gauge
}

func newMetrics() *metrics {
	return &metrics{
		storedDocuments: newCounterVec("documents_stored_total", "Versions and drafts stored, by document kind.",
			"kind", store.Scorecards, store.Candidates),
		labelMoves: newCounterVec("label_moves_total", "Label moves, by kind of move.",
			"how", client.MoveFirst, client.MovePassed, client.MoveOverride, client.MoveRollback),
		finishedRuns: newCounterVec("runs_total", "Runs finished by this replica, by final status.",
			"status", client.StatusSucceeded, client.StatusFailed),
		firings: newCounterVec("schedule_firings_total", "Schedule firings, by outcome.",
			"outcome", client.FiringStarted, client.FiringIdle, client.FiringOverlapped, client.FiringRejected),
		missedFirings: newCounter("schedule_firings_missed_total",
			"Schedule firings skipped because no registry was running or the previous run was still active."),
		downsampledVersions: newCounter("versions_thinned_total",
			"Old versions of the live scorecard deleted by downsampling."),
		droppedUpdates: newCounter("announcements_dropped_total",
			"Notifications of new versions and label moves that could not be published to NATS."),
		waitingPolls: prometheus.NewGauge(prometheus.GaugeOpts(
			newMetricOpts("polls_waiting", "Long polls on /feed that are waiting for a change."))),
	}
}

func (m *metrics) registerCollectors(registry prometheus.Registerer, cache *documents.Cache) {
	options := newMetricOpts("cache_bytes", "Estimated size in bytes of the cached documents and score indexes.")
	cacheBytes := prometheus.NewGaugeFunc(prometheus.GaugeOpts(options), func() float64 { return float64(cache.CountBytes()) })
	registry.MustRegister(m.storedDocuments, m.labelMoves, m.finishedRuns, m.firings, m.missedFirings,
		m.downsampledVersions, m.droppedUpdates, m.waitingPolls, cacheBytes)
}

func newMetricOpts(name, help string) prometheus.Opts {
	return prometheus.Opts{Namespace: "evalloop", Subsystem: "registry", Name: name, Help: help}
}

func newCounter(name, help string) prometheus.Counter {
	return prometheus.NewCounter(prometheus.CounterOpts(newMetricOpts(name, help)))
}

// newCounterVec returns a counter vector with one label. It creates a series for each of values, so that they are
// exported at zero from startup.
func newCounterVec[T ~string](name, help, label string, values ...T) *prometheus.CounterVec {
	counters := prometheus.NewCounterVec(prometheus.CounterOpts(newMetricOpts(name, help)), []string{label})
	for _, value := range values {
		counters.WithLabelValues(string(value))
	}
	return counters
}
