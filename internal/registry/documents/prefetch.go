package documents

import (
	"context"
	"slices"

	"github.com/evalloop/evalloop/internal/registry/store"
)

// These limit a prefetched batch to about 20 MiB. For a larger document, parsing dominates the cost of the query.
const (
	prefetchBatchSize   = 100
	maxPrefetchRowCount = 1000
)

// ForEachRecord calls visit with each of records in order, and caches their bodies in batches beforehand. With
// thousands of records, one query per record would take longer than parsing them.
func (r *Reader) ForEachRecord(ctx context.Context, records []*store.Record, visit func(*store.Record) error) error {
	for batch := range slices.Chunk(records, prefetchBatchSize) {
		if err := r.prefetchBodies(ctx, batch); err != nil {
			return err
		}
		for _, record := range batch {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) prefetchBodies(ctx context.Context, records []*store.Record) error {
	uncached := slices.DeleteFunc(slices.Clone(records), func(record *store.Record) bool {
		_, isCached := r.cache.bodies.GetIfPresent(record.ID)
		return isCached || record.RowCount > maxPrefetchRowCount
	})
	if len(uncached) <= 1 {
		return nil
	}
	bodies, err := r.db.ReadBodies(ctx, uncached)
	if err != nil {
		return err
	}
	for id, body := range bodies {
		r.cache.bodies.Set(id, body)
	}
	return nil
}
