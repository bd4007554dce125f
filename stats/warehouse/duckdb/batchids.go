package duckdb

import (
	"context"
	"database/sql"

	"github.com/evalloop/evalloop/stats/warehouse"
)

// batchIDs maps the ID hash of each recent batch to its digest. It keeps two generations, and evicts the previous
// generation as a whole.
type batchIDs struct {
	current, previous map[uint64]uint64
}

func loadBatchIDs(pool *sql.DB) (*batchIDs, error) {
	ids := &batchIDs{current: map[uint64]uint64{}, previous: map[uint64]uint64{}}
	query := `select id, digest from store.batches where commit_id >= ` + buildRetainedCommitSQL("batches", warehouse.DeduplicationWindow)
	var idHash, digest uint64
	err := scanRows(context.Background(), pool, query, []any{&idHash, &digest}, func() { ids.previous[idHash] = digest })
	return ids, err
}

// registerBatch records the batch and returns warehouse.Stored, unless idHash is already known.
func (b *batchIDs) registerBatch(idHash, digest uint64) warehouse.Result {
	storedDigest, exists := b.current[idHash]
	if !exists {
		storedDigest, exists = b.previous[idHash]
	}
	if exists && storedDigest == digest {
		return warehouse.Duplicate
	}
	if exists {
		return warehouse.Conflict
	}

	if len(b.current) == warehouse.DeduplicationWindow {
		b.previous = b.current
		b.current = map[uint64]uint64{}
	}
	b.current[idHash] = digest
	return warehouse.Stored
}
