package periodic

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robfig/cron/v3"
)

// recordRunOffsets runs job for ten seconds of fake time, and returns the start of each run in milliseconds.
func recordRunOffsets(t *testing.T, job Job, runDuration time.Duration) []int64 {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	start := time.Now()
	var offsets []int64
	job.Run = func(context.Context) {
		offsets = append(offsets, time.Since(start).Milliseconds())
		time.Sleep(runDuration)
	}
	Run(ctx, job)
	return offsets
}

func TestRun_StartsJobAtScheduledTimes(t *testing.T) {
	impossibleDate, err := cron.ParseStandard("0 0 30 2 *")
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		job         Job
		runDuration time.Duration
		expected    []int64
	}{
		"interval excludes run duration": {Job{Schedule: Every(3 * time.Second)}, time.Second, []int64{3000, 6000, 9000}},
		"run at start":                   {Job{Schedule: Every(4 * time.Second), RunAtStart: true}, 0, []int64{0, 4000, 8000}},
		"slow runs do not overlap":       {Job{Schedule: Every(time.Second)}, 4 * time.Second, []int64{1000, 5000, 9000}},
		"aligned to clock":               {Job{Schedule: Aligned(4 * time.Second)}, 0, []int64{3500, 7500}},
		"schedule without next time":     {Job{Schedule: impossibleDate}, 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(500 * time.Millisecond)
				actual := recordRunOffsets(t, test.job, test.runDuration)
				if !slices.Equal(actual, test.expected) {
					t.Errorf("run offsets = %v, expected %v", actual, test.expected)
				}
			})
		})
	}
}

func TestRun_TriggersAreCoalescedAndDoNotDelaySchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trigger := NewTrigger()
		time.AfterFunc(time.Second, trigger.Fire)
		time.AfterFunc(1200*time.Millisecond, trigger.Fire)
		time.AfterFunc(1400*time.Millisecond, trigger.Fire)
		actual := recordRunOffsets(t, Job{Schedule: Every(6 * time.Second), Trigger: trigger}, time.Second)
		if expected := []int64{1000, 2000, 6000}; !slices.Equal(actual, expected) {
			t.Errorf("run offsets = %v, expected %v", actual, expected)
		}
	})
}
