package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	duckdbgo "github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// aggregateColumns is the select list that scanAggregates expects.
const aggregateColumns = `start_ms, provider, model, ` + sumColumns + `,
	cost_usd, [bin.ms for bin in latencies], [bin.n for bin in latencies]`

// The column indexes of a rollup table.
const (
	startMsColumn = iota
	providerColumn
	modelColumn
	firstSumColumn
)

const (
	costColumn = firstSumColumn + sumColumnCount + iota
	latenciesColumn
	p50Column
	p95Column
)

// upsertBatchRows bounds the memory for the stored rows that late events update. Each batch scans its buckets once.
const upsertBatchRows = 32_768

// scanAggregates calls visit for each rollup row that query returns. The aggregate is valid only during the call.
func scanAggregates(ctx context.Context, conn *sql.Conn, query string, visit func(aggregateKey, *aggregate), args ...any) error {
	var key aggregateKey
	var row aggregate
	var cost duckdbgo.Decimal
	var binMsList, countList any
	targets := []any{&key.startMs, &key.provider, &key.model}
	for i := range row.sums {
		targets = append(targets, &row.sums[i])
	}
	targets = append(targets, &cost, &binMsList, &countList)

	return scanRows(ctx, conn, query, targets, func() {
		var costBytes [16]byte
		cost.Value.FillBytes(costBytes[:])
		row.nanoUSD = uint128{high: binary.BigEndian.Uint64(costBytes[:8]), low: binary.BigEndian.Uint64(costBytes[8:])}

		row.latencies = row.latencies[:0]
		binMs, _ := binMsList.([]any) // The list is NULL if the row has no success.
		for i, ms := range binMs {
			row.latencies = append(row.latencies, newBinCount(getBinTables().findBin(ms.(uint32)), countList.([]any)[i].(int64)))
		}
		visit(key, &row)
	}, args...)
}

func compareAggregateKeys(a, b aggregateKey) int {
	if a.startMs != b.startMs {
		return cmp.Compare(a.startMs, b.startMs)
	}
	return cmp.Or(cmp.Compare(a.provider, b.provider), cmp.Compare(a.model, b.model))
}

// upsertRows writes rows to the level's table, merging them with stored rows that have the same keys. It empties rows.
func (l rollupLevel) upsertRows(ctx context.Context, conn *sql.Conn, rows aggregates, scratch *binScratch) error {
	if len(rows) == 0 {
		return nil
	}
	sortedKeys := slices.SortedFunc(maps.Keys(rows), compareAggregateKeys)

	storedBuckets := map[int64]bool{}
	var startMs int64
	query := "select distinct start_ms " + l.buildRangeClause(sortedKeys)
	if err := scanRows(ctx, conn, query, []any{&startMs}, func() { storedBuckets[startMs] = true }); err != nil {
		return err
	}

	mergeStored := func(key aggregateKey, stored *aggregate) { rows[key].mergeAggregate(stored, scratch) }
	for keys := range slices.Chunk(sortedKeys, upsertBatchRows) {
		lateKeys := slices.DeleteFunc(slices.Clone(keys), func(key aggregateKey) bool { return !storedBuckets[key.startMs] })
		if err := l.deleteRows(ctx, conn, lateKeys, mergeStored); err != nil {
			return err
		}
		if err := l.insertRows(conn, keys, rows, scratch); err != nil {
			return err
		}
	}
	return nil
}

// buildRangeClause returns the FROM and WHERE clauses for the buckets from the first of sortedKeys to the last.
func (l rollupLevel) buildRangeClause(sortedKeys []aggregateKey) string {
	return fmt.Sprintf("from store.rollup_%s where start_ms between %d and %d",
		l.Name(), sortedKeys[0].startMs, sortedKeys[len(sortedKeys)-1].startMs)
}

// deleteRows deletes the stored rows with one of sortedKeys, and calls visit for each.
func (l rollupLevel) deleteRows(
	ctx context.Context, conn *sql.Conn, sortedKeys []aggregateKey, visit func(aggregateKey, *aggregate),
) error {
	if len(sortedKeys) == 0 {
		return nil
	}
	var starts []int64
	var providers, models []string
	for _, key := range sortedKeys {
		starts = append(starts, key.startMs)
		providers = append(providers, key.provider)
		models = append(models, key.model)
	}

	statement := "delete " + l.buildRangeClause(sortedKeys) + ` and (start_ms, provider, model) in
		(select unnest(?::bigint[]), unnest(?::varchar[]), unnest(?::varchar[])) returning ` + aggregateColumns
	return scanAggregates(ctx, conn, statement, visit, starts, providers, models)
}

// insertRows moves the rows with the given keys from rows to the level's table.
func (l rollupLevel) insertRows(conn *sql.Conn, keys []aggregateKey, rows aggregates, scratch *binScratch) error {
	return withChunkAppender(conn, "rollup_"+l.Name(), func(appender *chunkAppender) error {
		for chunkKeys := range slices.Chunk(keys, maxChunkRows) {
			chunkRows := make([]*aggregate, len(chunkKeys))
			for i, key := range chunkKeys {
				chunkRows[i] = rows[key]
				chunkRows[i].compactLatencies(scratch)
				delete(rows, key)
			}
			err := appender.appendChunk(len(chunkKeys), func(c chunk) error { return fillAggregates(c, chunkKeys, chunkRows) })
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func fillAggregates(c chunk, keys []aggregateKey, rows []*aggregate) error {
	starts := getColumn[int64](c, startMsColumn)
	providers := c.getVector(providerColumn)
	models := c.getVector(modelColumn)
	for i, key := range keys {
		starts[i] = key.startMs
		mapping.VectorAssignStringElement(providers, mapping.IdxT(i), key.provider)
		mapping.VectorAssignStringElement(models, mapping.IdxT(i), key.model)
	}

	for sumIndex := range sumColumnCount {
		sums := getColumn[int64](c, firstSumColumn+sumIndex)
		for i, row := range rows {
			sums[i] = row.sums[sumIndex]
		}
	}

	costs := getColumn[uint128](c, costColumn)
	p50Ms, p95Ms := getColumn[uint32](c, p50Column), getColumn[uint32](c, p95Column)
	msByBin := &getBinTables().msByBin
	for i, row := range rows {
		costs[i] = row.nanoUSD
		if len(row.latencies) > 0 {
			p50Ms[i], p95Ms[i] = msByBin[row.findPercentileBin(50)], msByBin[row.findPercentileBin(95)]
			continue
		}
		for _, column := range [...]int{latenciesColumn, p50Column, p95Column} {
			setNull(c.getVector(column), i)
		}
	}
	return fillLatencies(c.getVector(latenciesColumn), rows)
}

func fillLatencies(lists mapping.Vector, rows []*aggregate) error {
	listEntries := getVectorData[mapping.ListEntry](lists, len(rows))
	totalBins := 0
	for i, row := range rows {
		listEntries[i] = mapping.NewListEntry(uint64(totalBins), uint64(len(row.latencies)))
		totalBins += len(row.latencies)
	}
	if mapping.ListVectorReserve(lists, mapping.IdxT(totalBins)) == mapping.StateError ||
		mapping.ListVectorSetSize(lists, mapping.IdxT(totalBins)) == mapping.StateError {
		return fmt.Errorf("DuckDB failed to allocate memory for %d latency histogram bins", totalBins)
	}

	elements := mapping.ListVectorGetChild(lists)
	binMs := getVectorData[uint32](mapping.StructVectorGetChild(elements, 0), totalBins)
	counts := getVectorData[int64](mapping.StructVectorGetChild(elements, 1), totalBins)
	msByBin := &getBinTables().msByBin
	index := 0
	for _, row := range rows {
		for _, entry := range row.latencies {
			binMs[index] = msByBin[entry.bin()]
			counts[index] = entry.count()
			index++
		}
	}
	return nil
}
