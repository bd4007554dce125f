package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/robfig/cron/v3"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	rollupInterval    = 30 * time.Second
	pruneInterval     = 10 * time.Minute
	scoreSyncInterval = time.Minute
	// scoreRefreshTimeout is how long a query waits for the registry before it uses the last copy of the scores.
	scoreRefreshTimeout = 2 * time.Second
)

// maintenance is the set of periodic jobs that maintain the store.
type maintenance struct {
	jobs      []*maintenanceJob
	scoresJob *maintenanceJob
}

func hasScheduledExport(cfg config.Collector) bool { return cfg.Export.Schedule != "" }

func newMaintenance(
	cfg config.Collector, store warehouse.Store, scores *scoreMirror, metrics *metrics, log *slog.Logger,
) (*maintenance, error) {
	m := &maintenance{}
	addJob := func(name string, schedule cron.Schedule, work func(context.Context) error) *maintenanceJob {
		job := &maintenanceJob{
			name:        name,
			schedule:    schedule,
			work:        work,
			failures:    metrics.jobFailures.WithLabelValues(name),
			lastSuccess: metrics.jobLastSuccess.WithLabelValues(name),
			log:         log,
		}
		job.lastSuccess.SetToCurrentTime()
		m.jobs = append(m.jobs, job)
		return job
	}

	// The trigger updates the rollups during a backlog, so that a chart does not have to wait for all of it.
	rollupJob := addJob("rollups", periodic.Every(rollupInterval), store.UpdateRollups)
	rollupJob.trigger = store.RollupsDue()

	m.scoresJob = addJob("scores", periodic.Every(scoreSyncInterval), func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, scoreSyncInterval)
		defer cancel()
		return scores.syncScores(ctx)
	})

	retention := warehouse.Retention{MaxAge: cfg.Retention, AwaitExport: hasScheduledExport(cfg)}
	addJob("tidy", periodic.Every(pruneInterval), func(ctx context.Context) error { return store.Prune(ctx, retention) })

	if hasScheduledExport(cfg) {
		schedule, err := cron.ParseStandard(cfg.Export.Schedule)
		if err != nil {
			return nil, fmt.Errorf("collector.export.schedule: %w", err)
		}
		addJob("export", schedule, store.ExportNewEvents)
	}
	return m, nil
}

// Run runs the jobs on their schedules until ctx ends.
func (m *maintenance) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, job := range m.jobs {
		running.Go(func() {
			periodic.Run(ctx, periodic.Job{Schedule: job.schedule, Trigger: job.trigger, Run: job.runAndRecordResult})
		})
	}
	running.Wait()
}

// refreshScores synchronizes the view `scores` with the registry, for at most scoreRefreshTimeout. It is called before a query,
// so that the result includes a scorecard that was just pushed.
func (m *maintenance) refreshScores(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, scoreRefreshTimeout)
	defer cancel()
	m.scoresJob.runAndRecordResult(ctx)
}

// maintenanceJob is a periodic job that reports its results in metrics and in the log.
type maintenanceJob struct {
	// name is the value of the metric label `chore`.
	name     string
	schedule cron.Schedule
	trigger  <-chan struct{}
	work     func(context.Context) error

	failures    prometheus.Counter
	lastSuccess prometheus.Gauge
	log         *slog.Logger
	// isFailing limits consecutive failures to one log line.
	isFailing atomic.Bool
}

func (j *maintenanceJob) runAndRecordResult(ctx context.Context) {
	err := j.work(ctx)
	if err == nil {
		j.isFailing.Store(false)
		j.lastSuccess.SetToCurrentTime()
		return
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}

	j.failures.Inc()
	if !j.isFailing.Swap(true) {
		j.log.Warn("a maintenance job failed; retrying on its schedule", "chore", j.name, "error", err)
	}
}
