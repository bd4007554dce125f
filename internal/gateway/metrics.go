package gateway

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/publisher"
)

const spendScrapeTimeout = time.Second

// metricsObserver is the routing.Observer that updates the Prometheus metrics. All label values come from
// the config or from fixed sets, so callers cannot create series.
type metricsObserver struct {
	routing.NopObserver
	requests       *prometheus.CounterVec
	attempts       *prometheus.CounterVec
	costUSD        *prometheus.CounterVec
	attemptSeconds *prometheus.HistogramVec
	// okRequests avoids a label lookup for the most common result.
	okRequests prometheus.Counter
}

func newMetricsObserver() *metricsObserver {
	newCounter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "evalloop_router_" + name, Help: help}, labels)
	}
	m := &metricsObserver{
		requests: newCounter("calls_total", "Requests, by result: ok, cached or the error kind.", "result"),
		attempts: newCounter("attempts_total", "Attempts, by provider, phase and outcome.", "provider", "phase", "outcome"),
		costUSD:  newCounter("cost_usd_total", "Recorded attempt cost in USD. Unpriced models use the default price.", "provider"),
		attemptSeconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "evalloop_router_attempt_seconds",
			Help:    "Attempt duration in seconds.",
			Buckets: prometheus.ExponentialBuckets(0.125, 2, 11),
		}, []string{"provider"}),
	}
	m.okRequests = m.requests.WithLabelValues("ok")
	return m
}

// EndAttempt implements routing.Observer.
func (m *metricsObserver) EndAttempt(_ context.Context, event stats.Attempt) {
	m.recordEvent(&event)
}

// SkipModel implements routing.Observer.
func (m *metricsObserver) SkipModel(_ context.Context, event stats.Attempt) {
	m.recordEvent(&event)
}

func (m *metricsObserver) recordEvent(event *stats.Attempt) {
	m.attempts.WithLabelValues(event.Provider, string(event.Phase), string(event.Outcome)).Inc()
	if event.Outcome != stats.Skipped {
		m.attemptSeconds.WithLabelValues(event.Provider).Observe(float64(event.Ms) / 1000)
	}
	if event.CostUSD > 0 {
		m.costUSD.WithLabelValues(event.Provider).Add(event.CostUSD)
	}
}

// EndRequest implements routing.Observer. A stream is counted when it ends. If it fails after its first
// content it still counts as "ok", and the failure shows in the attempt metrics.
func (m *metricsObserver) EndRequest(_ context.Context, result routing.RequestResult) {
	switch {
	case !result.Answered:
		m.requests.WithLabelValues(string(result.ErrorKind)).Inc()
	case result.Cached:
		m.requests.WithLabelValues("cached").Inc()
	default:
		m.okRequests.Inc()
	}
}

func (s *Service) registerMetrics(registry *prometheus.Registry) {
	m := s.metrics
	registry.MustRegister(m.requests, m.attempts, m.costUSD, m.attemptSeconds, routerCollector{acquireGeneration: s.acquireGeneration})
	if s.events != nil {
		registerPublisherMetrics(registry, s.events)
	}
}

func registerPublisherMetrics(registry *prometheus.Registry, events *publisher.Publisher) {
	registry.MustRegister(
		prometheus.NewCounterFunc(
			prometheus.CounterOpts{Name: "evalloop_router_events_published_total", Help: "Attempt events acknowledged by NATS."},
			func() float64 { return float64(events.Counts().Published) }),
		prometheus.NewCounterFunc(
			prometheus.CounterOpts{Name: "evalloop_router_events_dropped_total", Help: "Attempt events dropped from a full queue."},
			func() float64 { return float64(events.Counts().Dropped) }),
		prometheus.NewGaugeFunc(
			prometheus.GaugeOpts{Name: "evalloop_router_events_queued", Help: "Attempt events queued for NATS."},
			func() float64 { return float64(events.Counts().Queued) }),
	)
}

var (
	breakersDesc = prometheus.NewDesc("evalloop_router_breakers",
		"Circuit breakers of recently used models and keys, by state.", []string{"state"}, nil)
	listsOKDesc = prometheus.NewDesc("evalloop_router_lists_ok",
		"0 if a catalog fetch failed or a list has too few models, otherwise 1.", nil, nil)
	spendUsedDesc = prometheus.NewDesc("evalloop_router_spend_used_usd",
		"Committed, reserved and leased spend of the pool in USD.", []string{"period"}, nil)
	spendLimitDesc = prometheus.NewDesc("evalloop_router_spend_limit_usd",
		"Spend limit of the pool in USD.", []string{"period"}, nil)
)

// routerCollector is a prometheus.Collector that reads the current router's state at each scrape.
type routerCollector struct {
	acquireGeneration func() *generation
}

// Describe implements prometheus.Collector.
func (routerCollector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{breakersDesc, listsOKDesc, spendUsedDesc, spendLimitDesc} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector.
func (c routerCollector) Collect(metrics chan<- prometheus.Metric) {
	g := c.acquireGeneration()
	if g == nil {
		return
	}
	defer g.releaseLock()
	sendGauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}

	countByState := map[string]float64{"closed": 0, "open": 0, "probing": 0, "resting": 0}
	for _, circuit := range g.router.ListBreakers() {
		countByState[circuit.State]++
	}
	for state, count := range countByState {
		sendGauge(breakersDesc, count, state)
	}

	listsOK := 0.0
	if g.router.LastModelCheck().OK {
		listsOK = 1
	}
	sendGauge(listsOKDesc, listsOK)

	// While the ledgers are unavailable the spend series are absent, which an alert can detect.
	ctx, cancel := context.WithTimeout(context.Background(), spendScrapeTimeout)
	defer cancel()
	report, _ := g.router.Spend(ctx)
	if report == nil {
		return
	}
	for period, usage := range map[string]spend.Usage{"day": report.Day, "month": report.Month} {
		sendGauge(spendUsedDesc, usage.UsedUSD, period)
		if usage.LimitUSD != nil {
			sendGauge(spendLimitDesc, *usage.LimitUSD, period)
		}
	}
}
