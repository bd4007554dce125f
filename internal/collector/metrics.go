package collector

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/evalloop/evalloop/stats/warehouse"
)

// readKind is a value of the metric label `kind`.
type readKind string

const (
	queryRead  readKind = "query"
	chartRead  readKind = "chart"
	exportRead readKind = "export"
	backupRead readKind = "backup"
)

// metrics has no label from an event, because provider and model names have unbounded cardinality.
type metrics struct {
	storedAttempts, invalidLines, duplicateBatches, failedWrites prometheus.Counter
	posts, failedPosts                                           prometheus.Counter
	queries, failedQueries                                       prometheus.Counter

	backlogMessages prometheus.Gauge
	commitSeconds   prometheus.Histogram
	readSeconds     *prometheus.HistogramVec
	jobFailures     *prometheus.CounterVec
	jobLastSuccess  *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer, store warehouse.Store) *metrics {
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("evalloop_collector_", registry))
	newCounter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	buildDurationOpts := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: []float64{0.01, 0.05, 0.2, 1, 5, 30}}
	}

	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "disk_bytes", Help: "Size of the DuckDB file and its write-ahead log, in bytes."},
		func() float64 { return float64(store.MeasureDiskBytes()) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "series", Help: "Series (provider and model pairs) in the sliding window."},
		func() float64 { return float64(store.CountSeries()) })

	m := &metrics{
		storedAttempts:   newCounter("attempts_total", "Attempt events stored."),
		invalidLines:     newCounter("bad_lines_total", "Lines rejected as invalid events."),
		duplicateBatches: newCounter("duplicate_batches_total", "Batches skipped by deduplication."),
		failedWrites:     newCounter("failed_writes_total", "Failed write transactions, whose batches are retried."),
		posts:            newCounter("scorecard_posts_total", "Live scorecards accepted by the registry."),
		failedPosts:      newCounter("failed_scorecard_posts_total", "Failed requests to publish the live scorecard."),
		queries:          newCounter("queries_total", "SQL queries that succeeded."),
		failedQueries:    newCounter("failed_queries_total", "SQL queries that were rejected, were cancelled or failed."),

		backlogMessages: factory.NewGauge(prometheus.GaugeOpts{
			Name: "backlog_messages",
			Help: "Messages pending in JetStream when the last message was received.",
		}),
		commitSeconds: factory.NewHistogram(buildDurationOpts("commit_seconds", "Duration of a write transaction.")),
		readSeconds: factory.NewHistogramVec(
			buildDurationOpts("read_seconds", "Duration of a query, chart, export or backup request."), []string{"kind"}),
		jobFailures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "chore_failures_total",
			Help: "Failed runs of a maintenance job.",
		}, []string{"chore"}),
		jobLastSuccess: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "chore_last_success_timestamp_seconds",
			Help: "Unix time of a maintenance job's last success, or of the collector's start if there is none.",
		}, []string{"chore"}),
	}
	for _, kind := range []readKind{queryRead, chartRead, exportRead, backupRead} {
		m.readSeconds.WithLabelValues(string(kind))
	}
	return m
}
