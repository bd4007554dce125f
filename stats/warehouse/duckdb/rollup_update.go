package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/evalloop/evalloop/stats"
)

// advanceWatermark adds the events between from and to to every level. Rows are incremented rather than recomputed,
// because their earlier events may have expired. The aggregation is done in Go, which is three times faster than SQL.
func advanceWatermark(ctx context.Context, conn *sql.Conn, from, to watermark) error {
	scratch := new(binScratch)
	increments, err := aggregateBetweenWatermarks(ctx, conn, from, to, scratch)
	if err != nil {
		return err
	}

	for _, level := range rollupLevels {
		var coarserIncrements aggregates
		if int(level)+1 < len(rollupLevels) {
			if coarserIncrements, err = computeCoarserIncrements(ctx, conn, level, increments, from, to, scratch); err != nil {
				return err
			}
		}
		if err := level.upsertRows(ctx, conn, increments, scratch); err != nil {
			return err
		}
		increments = coarserIncrements
	}
	_, err = conn.ExecContext(ctx, `update store.rollup_mark set commit_id = ?, sealed_ms = ?`, to.commitID, to.sealedMs)
	return err
}

// computeCoarserIncrements returns the increments of level+1: the increments of level that fall in an ended coarser
// bucket, plus the stored rows of level in any coarser bucket that ended between from and to.
func computeCoarserIncrements(
	ctx context.Context, conn *sql.Conn, level rollupLevel, increments aggregates, from, to watermark, scratch *binScratch,
) (aggregates, error) {
	coarser := level + 1
	oldBoundaryMs, newBoundaryMs := coarser.floorToBucket(from.sealedMs), coarser.floorToBucket(to.sealedMs)
	result := aggregates{}
	addRow := func(key aggregateKey, row *aggregate) {
		if key.startMs < newBoundaryMs {
			key.startMs = coarser.floorToBucket(key.startMs)
			result.getOrCreateAggregate(key).mergeAggregate(row, scratch)
		}
	}

	for key, row := range increments {
		row.compactLatencies(scratch)
		addRow(key, row)
	}
	if oldBoundaryMs >= newBoundaryMs {
		return result, nil
	}
	query := fmt.Sprintf("select %s from store.rollup_%s where start_ms >= %d and start_ms < %d",
		aggregateColumns, level.Name(), oldBoundaryMs, newBoundaryMs)
	return result, scanAggregates(ctx, conn, query, addRow)
}

// aggregateBetweenWatermarks aggregates by minute the events that to covers and from does not.
func aggregateBetweenWatermarks(ctx context.Context, conn *sql.Conn, from, to watermark, scratch *binScratch) (aggregates, error) {
	newEvents := fmt.Sprintf("commit_id > %d and commit_id <= %d and at_ms < %d", from.commitID, to.commitID, to.sealedMs)
	rows, err := aggregateEvents(ctx, conn, newEvents)
	if err != nil {
		return nil, err
	}

	// Events of earlier commits were left out while their minute was open. A busy minute has too many to read at once.
	var lastCommitID int64
	for hasMore := from.sealedMs < to.sealedMs; hasMore; {
		newlySealed := fmt.Sprintf("commit_id > %d and commit_id <= %d and at_ms >= %d and at_ms < %d",
			lastCommitID, from.commitID, from.sealedMs, to.sealedMs)
		lastCommitID, hasMore, err = findCommitLimit(ctx, conn, newlySealed, rollupTxEvents)
		if err != nil || lastCommitID == 0 {
			return rows, err
		}

		partial, err := aggregateEvents(ctx, conn, fmt.Sprint(newlySealed, " and commit_id <= ", lastCommitID))
		if err != nil {
			return nil, err
		}
		for key, row := range partial {
			rows.getOrCreateAggregate(key).mergeAggregate(row, scratch)
		}
	}
	return rows, nil
}

// labelState holds what aggregation needs from one row of store.labels.
type labelState struct {
	isCounted, isSuccess, isTimeout bool
	// lastRow is the aggregate at lastKey, to which the previous event with these labels was added.
	lastKey aggregateKey
	lastRow *aggregate
}

func loadLabelStates(ctx context.Context, conn *sql.Conn, condition string) (map[int64]*labelState, error) {
	states := map[int64]*labelState{}
	var id int64
	var key aggregateKey
	var outcome stats.Outcome
	var isCounted bool
	query := `select id, provider, model, outcome, counted from store.labels
		where id in (select distinct labels_id from store.events where ` + condition + ")"
	err := scanRows(ctx, conn, query, []any{&id, &key.provider, &key.model, &outcome, &isCounted}, func() {
		states[id] = &labelState{
			isCounted: isCounted,
			isSuccess: isCounted && outcome == stats.OK,
			isTimeout: isCounted && outcome == stats.Timeout,
			lastKey:   key,
		}
	})
	return states, err
}

// aggregateEvents aggregates by minute the events that match condition. It holds all of them in memory.
func aggregateEvents(ctx context.Context, conn *sql.Conn, condition string) (aggregates, error) {
	rows := aggregates{}
	labelStates, err := loadLabelStates(ctx, conn, condition)
	if err != nil || len(labelStates) == 0 {
		return rows, err
	}

	bins := getBinTables()
	minuteMs := minuteLevel.WidthMs()
	query := "select at_ms, labels_id, ms, prompt_tokens, completion_tokens, cost_usd from store.events where " + condition
	return rows, scanChunks(conn, query, func(c chunk) {
		labelsIDs := getColumn[int64](c, 1)
		ms := getColumn[int32](c, 2)
		promptTokens := getColumn[int32](c, 3)
		completionTokens := getColumn[int32](c, 4)
		costUSD := getColumn[float64](c, 5)
		for i, atMs := range getColumn[int64](c, 0) {
			labels := labelStates[labelsIDs[i]]
			if labels.lastRow == nil || atMs < labels.lastKey.startMs || atMs >= labels.lastKey.startMs+minuteMs {
				labels.lastKey.startMs = minuteLevel.floorToBucket(atMs)
				labels.lastRow = rows.getOrCreateAggregate(labels.lastKey)
			}

			row := labels.lastRow
			row.sums[sumAttempts]++
			row.sums[sumPromptTokens] += int64(promptTokens[i])
			row.sums[sumCompletionTokens] += int64(completionTokens[i])
			row.nanoUSD.add(uint128{low: uint64(math.Round(costUSD[i] * 1e9))})
			if labels.isCounted {
				row.sums[sumCounted]++
				row.sums[sumMs] += int64(ms[i])
			}
			if labels.isTimeout {
				row.sums[sumTimeouts]++
			}
			if labels.isSuccess {
				row.sums[sumSuccesses]++
				row.latencies = append(row.latencies, newBinCount(bins.findBin(uint32(ms[i])), 1))
			}
		}
	})
}
