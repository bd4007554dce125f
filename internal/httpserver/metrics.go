package httpserver

import (
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// The values of the reason label of evalloop_http_cut_off_total.
const (
	reasonTooManyConnections = "too_many_connections"
	reasonSlowBody           = "slow_body"
	reasonTooManyUploads     = "too_many_uploads"
	reasonSlowReader         = "slow_reader"
	reasonTokenRevoked       = "token_revoked"
)

func newDisconnectCounter() *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "evalloop_http_cut_off_total",
		Help: "Number of client connections that the server closed, by reason.",
	}, []string{"reason"})
	for _, reason := range []string{reasonTooManyConnections, reasonSlowBody, reasonTooManyUploads, reasonSlowReader, reasonTokenRevoked} {
		counter.WithLabelValues(reason)
	}
	return counter
}

// failureCounter counts responses with a 5xx status.
type failureCounter struct{ *prometheus.CounterVec }

func newFailureCounter() failureCounter {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "evalloop_http_failures_total",
		Help: "Number of HTTP responses with a 5xx status, by status code.",
	}, []string{"status"})
	statuses := []int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusInsufficientStorage}
	for _, status := range statuses {
		counter.WithLabelValues(strconv.Itoa(status))
	}
	return failureCounter{counter}
}

func (f failureCounter) recordFailure(status int) {
	f.WithLabelValues(strconv.Itoa(status)).Inc()
}

func newBooleanGauge(name, help string, value *atomic.Bool) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
		if value.Load() {
			return 1
		}
		return 0
	})
}
