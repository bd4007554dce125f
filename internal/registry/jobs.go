package registry

import (
	"context"
	"time"

	"github.com/evalloop/evalloop/internal/periodic"
)

const downsamplingInterval = time.Minute

// listJobs returns the background jobs. Their state is in the database, which every replica polls.
func (c *components) listJobs() []periodic.Job {
	return []periodic.Job{
		{Schedule: periodic.Every(downsamplingInterval), Run: c.downsampleLiveVersions},
		c.newPollingJob(c.worker.StartQueuedRuns, c.runsTrigger, "failed to acquire queued runs"),
		c.newPollingJob(c.services.Scheduler.FireDueSchedules, nil, "failed to fire due schedules"),
		c.newPollingJob(c.services.Retention.PruneTrials, nil, "failed to delete expired trials"),
		c.newPollingJob(c.claimChecker.CheckDueClaims, c.claimsTrigger, "failed to check due claims"),
		c.newPollingJob(c.outbox.DeliverDueMessages, c.webhooksTrigger, "failed to process due webhook deliveries"),
	}
}

// newPollingJob calls poll at startup, when trigger fires, and on each whole second, which is when cron expressions
// become due. trigger may be nil.
func (c *components) newPollingJob(
	poll func(context.Context) error, trigger periodic.Trigger, errorMessage string,
) periodic.Job {
	return periodic.Job{
		Schedule:   periodic.Aligned(time.Second),
		Trigger:    trigger,
		RunAtStart: true,
		Run:        func(ctx context.Context) { c.errorLog.logJobError(ctx, errorMessage, poll(ctx)) },
	}
}

// releaseStaleLeases releases all run leases, so that interrupted runs resume immediately. On a shared database, leases
// must expire instead.
func (c *components) releaseStaleLeases(ctx context.Context) {
	if !c.db.IsShared() {
		c.errorLog.logJobError(ctx, "failed to release the leases of interrupted runs", c.db.ReleaseAllLeases(ctx))
	}
}

func (c *components) downsampleLiveVersions(ctx context.Context) {
	deletedCount, err := c.db.DownsampleLiveVersions(ctx, c.now())
	c.metrics.downsampledVersions.Add(float64(deletedCount))
	if err != nil && ctx.Err() == nil {
		c.log.Error("failed to downsample old versions of the live scorecard", "error", err)
	}
}
