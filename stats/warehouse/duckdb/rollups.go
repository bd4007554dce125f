package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/evalloop/evalloop/stats"
)

const (
	rollupViewPrefix = "attempts_by_"
	// sealDelay is how long after a minute ends its row is written. An event that arrives later causes a row rewrite.
	sealDelay = 10 * time.Second
	// rollupTxEvents is the approximate number of events per rollup transaction, which bounds its memory.
	rollupTxEvents = 350_000
)

// rollupLevel is an index into stats.ChartSteps. Its exported methods are used by the migration templates.
type rollupLevel int

const minuteLevel rollupLevel = 0

var rollupLevels = [len(stats.ChartSteps)]rollupLevel{0, 1, 2, 3}

func (l rollupLevel) Name() string               { return [...]string{"minute", "10_minutes", "hour", "day"}[l] }
func (l rollupLevel) WidthMs() int64             { return stats.ChartSteps[l].Milliseconds() }
func (l rollupLevel) CoarserWidthMs() int64      { return (l + 1).WidthMs() }
func (l rollupLevel) FinerLevels() []rollupLevel { return rollupLevels[:l] }

// floorToBucket returns the start of the bucket that contains unixMs.
func (l rollupLevel) floorToBucket(unixMs int64) int64 {
	return unixMs - (unixMs%l.WidthMs()+l.WidthMs())%l.WidthMs()
}

func computeSealedMs(now time.Time) int64 {
	return minuteLevel.floorToBucket(now.Add(-sealDelay).UnixMilli())
}

// watermark means that the rollup tables cover the events up to commitID whose time is before sealedMs.
type watermark struct{ commitID, sealedMs int64 }

func readWatermark(ctx context.Context, conn *sql.Conn) (mark watermark, err error) {
	err = conn.QueryRowContext(ctx, `from store.rollup_mark`).Scan(&mark.commitID, &mark.sealedMs)
	return mark, err
}

// rollups maintains the rollup tables.
type rollups struct {
	database *database
	now      func() time.Time
	// updateLock serializes updates. Unlike a mutex, waiting for it can be cancelled.
	updateLock *semaphore.Weighted

	due chan struct{}
	// eventsSinceSignal is guarded by writer.mu.
	eventsSinceSignal int
}

func newRollups(db *database, now func() time.Time) *rollups {
	return &rollups{database: db, now: now, updateLock: semaphore.NewWeighted(1), due: make(chan struct{}, 1)}
}

// UpdateRollups adds the pending events to the rollup tables. It implements warehouse.Maintainer.
func (r *rollups) UpdateRollups(ctx context.Context) error {
	if err := r.updateLock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.updateLock.Release(1)
	return r.aggregatePendingEvents(ctx)
}

// RollupsDue returns a channel that is signaled each time that rollupTxEvents events have been stored.
func (r *rollups) RollupsDue() <-chan struct{} { return r.due }

// recordStoredEvents adds eventCount to r.eventsSinceSignal, and signals r.due at rollupTxEvents. The caller holds writer.mu.
func (r *rollups) recordStoredEvents(eventCount int) {
	r.eventsSinceSignal += eventCount
	if r.eventsSinceSignal < rollupTxEvents {
		return
	}

	r.eventsSinceSignal = 0
	select {
	case r.due <- struct{}{}:
	default:
	}
}

// prepareRollupsForRead updates the rollups if a read of their views could miss events, which happens in two cases:
//   - An event arrived after its minute was sealed. No view includes that event until the update.
//   - More than one transaction of events is pending. The first transaction could seal a minute during the read, which
//     would hide that minute's events in the second.
func (r *rollups) prepareRollupsForRead(ctx context.Context) error {
	if err := r.updateLock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.updateLock.Release(1)

	var needsUpdate bool
	err := r.database.withTx(ctx, func(conn *sql.Conn) error {
		return conn.QueryRowContext(ctx, `
			select count(*) > ? or count(*) filter (at_ms < (select sealed_ms from store.rollup_mark)) > 0
			from store.events where commit_id > (select commit_id from store.rollup_mark)`, rollupTxEvents).Scan(&needsUpdate)
	})
	if err != nil || !needsUpdate {
		return err
	}
	return r.aggregatePendingEvents(ctx)
}

// aggregatePendingEvents adds the events beyond the watermark to the rollups, about rollupTxEvents per transaction. The caller
// holds r.updateLock.
func (r *rollups) aggregatePendingEvents(ctx context.Context) error {
	for hasMore := true; hasMore; {
		err := r.database.withTx(ctx, func(conn *sql.Conn) error {
			from, err := readWatermark(ctx, conn)
			if err != nil {
				return err
			}
			var commitID int64
			commitID, hasMore, err = findCommitLimit(ctx, conn, fmt.Sprint("commit_id > ", from.commitID), rollupTxEvents)
			if err != nil {
				return err
			}

			// The watermark is monotonic even if the clock is not.
			to := watermark{max(from.commitID, commitID), max(from.sealedMs, computeSealedMs(r.now()))}
			if to == from {
				return nil
			}
			return advanceWatermark(ctx, conn, from, to)
		})
		if err != nil {
			return fmt.Errorf("updating rollups: %w", err)
		}
	}
	return nil
}
