package duckdb

import (
	"context"
	"time"

	"github.com/evalloop/evalloop/stats/warehouse"
)

const slotTimeout = time.Second

// concurrencyLimiter holds one element per running request. Each kind of request has its own limiter, so that slow
// queries do not delay charts.
type concurrencyLimiter chan struct{}

// acquireSlot reserves one slot, or returns warehouse.ErrBusy if none becomes free within slotTimeout.
func (l concurrencyLimiter) acquireSlot(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(slotTimeout):
		return warehouse.ErrBusy
	}
}

func (l concurrencyLimiter) releaseSlot() { <-l }

func (l concurrencyLimiter) countRunning() int { return len(l) }
