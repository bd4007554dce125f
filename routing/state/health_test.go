package state

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestHealthChecker_WaitsForSlowJobAndFailsFastWhilePingsHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var isFrozen atomic.Bool
		ping := func(ctx context.Context) error {
			for isFrozen.Load() {
				if SleepContext(ctx, time.Millisecond) != nil {
					return ErrUnavailable
				}
			}
			return nil
		}
		checker := newHealthChecker(ping, ping)
		defer checker.close()

		// assertWaitResult waits for a job that takes one second.
		assertWaitResult := func(expectedErr error, maxDuration time.Duration) {
			t.Helper()
			done := make(chan struct{})
			timer := time.AfterFunc(time.Second, func() { close(done) })
			defer timer.Stop()

			start := time.Now()
			err := checker.waitWhileResponsive(t.Context(), done)
			if elapsed := time.Since(start); !errors.Is(err, expectedErr) || elapsed > maxDuration {
				t.Fatalf("waitWhileResponsive() = %v after %v, expected %v within %v", err, elapsed, expectedErr, maxDuration)
			}
		}
		assertWaitResult(nil, time.Second)

		isFrozen.Store(true)
		assertWaitResult(ErrUnavailable, 45*time.Millisecond)
		assertWaitResult(ErrUnavailable, 0)
		time.Sleep(10 * time.Second)
		assertWaitResult(ErrUnavailable, 0)

		isFrozen.Store(false)
		time.Sleep(2 * probeRetryInterval)
		assertWaitResult(nil, time.Second)
	})
}
