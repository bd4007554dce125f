package httpserver

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// ProcessState is shared by the services of one process, which report it in /readyz and /metrics.
type ProcessState struct {
	Stopping atomic.Bool
	// Reloads counts successful config reloads.
	Reloads atomic.Int64
	// ReloadFailed means that the last config reload failed.
	ReloadFailed atomic.Bool
	// RestartNeeded means that the config file has changes that a reload cannot apply.
	RestartNeeded atomic.Bool
}

func (p *ProcessState) registerMetrics(registry *prometheus.Registry) {
	reloads := prometheus.CounterOpts{Name: "evalloop_config_reloads_total", Help: "Number of successful config reloads."}
	registry.MustRegister(
		prometheus.NewCounterFunc(reloads, func() float64 { return float64(p.Reloads.Load()) }),
		newBooleanGauge("evalloop_config_reload_failed", "1 if the last reload failed and the previous config is in use.", &p.ReloadFailed),
		newBooleanGauge("evalloop_config_restart_needed", "1 if the config has changes that require a restart.", &p.RestartNeeded),
	)
}
