package duckdb

import (
	"context"
	"strings"
	"time"

	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	// pollInterval is how often a worker's memory, and the conditions that queries and writes wait for, are checked.
	pollInterval = 10 * time.Millisecond
	// suspendTimeout is how long suspendQueries waits for running queries to stop.
	suspendTimeout = 5 * time.Second
)

// queryRunner runs analysts' queries in worker processes, each under a read lease on the file.
type queryRunner struct {
	rollups *rollups
	leases  *readLeases
	workers *workerPool
	limiter concurrencyLimiter
}

func newQueryRunner(rollups *rollups, leases *readLeases, workers *workerPool) *queryRunner {
	return &queryRunner{
		rollups: rollups,
		leases:  leases,
		workers: workers,
		limiter: make(concurrencyLimiter, warehouse.MaxConcurrentQueries),
	}
}

// Query runs query in a worker process, without write access or access to files outside Options.ExportDir. It implements
// warehouse.Querier.
func (r *queryRunner) Query(ctx context.Context, query string) (*warehouse.Table, error) {
	if err := warehouse.ValidateQueryText(query); err != nil {
		return nil, err
	}
	if strings.Contains(strings.ToLower(query), rollupViewPrefix) {
		if err := r.rollups.prepareRollupsForRead(ctx); err != nil {
			return nil, err
		}
	}

	if err := r.limiter.acquireSlot(ctx); err != nil {
		return nil, err
	}
	defer r.limiter.releaseSlot()

	var table *warehouse.Table
	err := r.leases.withLease(ctx, func() (err error) {
		table, err = r.workers.executeQuery(ctx, query)
		return err
	})
	if err != nil {
		return nil, err
	}
	return table, nil
}

// suspendQueries cancels running and new queries until resume is called. A running query prevents the file from being
// checkpointed or reopened.
func (r *queryRunner) suspendQueries() (resume func()) {
	r.workers.isSuspended.Store(true)
	for start := time.Now(); r.limiter.countRunning() > 0 && time.Since(start) < suspendTimeout; {
		time.Sleep(pollInterval)
	}
	return func() { r.workers.isSuspended.Store(false) }
}

// close stops the idle worker and closes the lease file. Call it after database.close, which waits for the running queries.
func (r *queryRunner) close() {
	r.workers.stopIdleWorker()
	_ = r.leases.file.Close() // The file is nil if no query has run.
}
