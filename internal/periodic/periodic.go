// Package periodic runs background jobs on a schedule, on demand, or both.
package periodic

import (
	"context"
	"time"
)

// Job is a function that runs repeatedly. Its runs never overlap: the scheduled
// times that pass during a run cause one more run after it.
type Job struct {
	// Schedule is nil for a job that runs only when it is triggered.
	Schedule Schedule
	// Trigger starts an additional run for each value that it receives. It may be nil.
	Trigger <-chan struct{}
	// RunAtStart makes the first run immediate.
	RunAtStart bool
	Run        func(ctx context.Context)
}

// Run runs job until ctx is cancelled, and returns after the last run has finished.
func Run(ctx context.Context, job Job) {
	deadline := job.scheduleNextRun()
	if job.RunAtStart && ctx.Err() == nil {
		job.Run(ctx)
	}
	for {
		select {
		case <-deadline:
			// Scheduling before the run keeps the run's duration out of the interval.
			deadline = job.scheduleNextRun()
		case <-job.Trigger:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
		job.Run(ctx)
	}
}

// scheduleNextRun returns a channel that receives at the next scheduled time. It returns a nil channel, which blocks
// forever, if no run is scheduled.
func (j Job) scheduleNextRun() <-chan time.Time {
	if j.Schedule == nil {
		return nil
	}
	now := time.Now()
	next := j.Schedule.Next(now.UTC())
	if next.IsZero() {
		return nil
	}
	return time.After(next.Sub(now))
}
