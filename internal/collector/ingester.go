package collector

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	// maxBatchBytes limits a request body, and the decompressed payload of a message.
	maxBatchBytes = 16 << 20
	// maxPendingBytes limits the batches that are not yet stored. Each counts as the smaller of its encoded and decoded size.
	maxPendingBytes = 2 * maxBatchBytes
	// maxPendingBatches is the capacity of the queue, and the maximum number of batches per transaction.
	maxPendingBatches = 4096
	// commitLinger lets batches share a transaction, whose fixed cost equals that of several thousand events.
	commitLinger = 250 * time.Millisecond
	// A batch of at least backlogBatchEvents indicates a backlog, so it restarts the linger timer.
	backlogBatchEvents = 10_000
)

// pendingBatch is a batch that is waiting to be stored.
type pendingBatch struct {
	warehouse.Batch
	// fallbackID, if set, replaces an ID that was already used for different content.
	fallbackID string
	// isSynchronous means that a client is waiting for the commit, so the ingester does not linger.
	isSynchronous bool
	// onDone is called once, after the commit or its failure. It must not block or retain the batch.
	onDone        func(warehouse.Result, error)
	reservedBytes int64
}

// ingester is the only caller of Append. It commits batches in groups.
type ingester struct {
	store   warehouse.Appender
	metrics *metrics
	log     *slog.Logger

	pendingBytes *semaphore.Weighted
	queue        chan *pendingBatch
	batchPool    sync.Pool

	invalidLineWarning rate.Sometimes
}

func newIngester(store warehouse.Appender, metrics *metrics, log *slog.Logger) *ingester {
	return &ingester{
		store:              store,
		metrics:            metrics,
		log:                log,
		pendingBytes:       semaphore.NewWeighted(maxPendingBytes),
		queue:              make(chan *pendingBatch, maxPendingBatches),
		batchPool:          sync.Pool{New: func() any { return new(pendingBatch) }},
		invalidLineWarning: rate.Sometimes{Interval: time.Minute},
	}
}

// reserveBatch waits until bodyBytes fit within maxPendingBytes, and returns a pooled batch for the caller to fill and pass to
// submitBatch.
func (in *ingester) reserveBatch(ctx context.Context, bodyBytes int) (*pendingBatch, error) {
	reservedBytes := min(int64(bodyBytes), maxPendingBytes)
	if err := in.pendingBytes.Acquire(ctx, reservedBytes); err != nil {
		return nil, err
	}

	batch := in.batchPool.Get().(*pendingBatch)
	batch.reservedBytes = reservedBytes
	batch.fallbackID = ""
	batch.isSynchronous = false
	return batch, nil
}

func (in *ingester) submitBatch(batch *pendingBatch) {
	if unusedBytes := batch.reservedBytes - int64(batch.MemoryBytes); unusedBytes > 0 {
		batch.reservedBytes -= unusedBytes
		in.pendingBytes.Release(unusedBytes)
	}
	in.queue <- batch
}

func (in *ingester) releaseBatch(batch *pendingBatch) {
	in.pendingBytes.Release(batch.reservedBytes)
	batch.onDone = nil
	in.batchPool.Put(batch)
}

// Run stores batches until ctx ends. All callers of submitBatch must have stopped by then.
func (in *ingester) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-in.queue:
			for group := in.collectGroup(first); len(group) > 0; {
				group = in.commitGroup(group)
			}
		}
	}
}

// collectGroup returns first and the queued batches to commit with it. It waits up to commitLinger for more batches, unless one
// is synchronous. It stops at warehouse.OptimalAppendEvents or half of maxPendingBytes, so that the next group is decoded while
// this one is stored.
func (in *ingester) collectGroup(first *pendingBatch) []*pendingBatch {
	group := []*pendingBatch{first}
	groupBytes := first.reservedBytes
	eventCount := len(first.Events)
	isSynchronous := first.isSynchronous

	linger := time.NewTimer(commitLinger)
	defer linger.Stop()
	for groupBytes < maxPendingBytes/2 && eventCount < warehouse.OptimalAppendEvents && len(group) < maxPendingBatches {
		if isSynchronous && len(in.queue) == 0 {
			break
		}
		select {
		case batch := <-in.queue:
			group = append(group, batch)
			groupBytes += batch.reservedBytes
			eventCount += len(batch.Events)
			isSynchronous = isSynchronous || batch.isSynchronous
			if len(batch.Events) >= backlogBatchEvents {
				linger.Reset(commitLinger)
			}
		case <-linger.C:
			return group
		}
	}
	return group
}

// commitGroup stores group in one transaction, and returns the batches that must be retried with their fallback ID.
func (in *ingester) commitGroup(group []*pendingBatch) (retries []*pendingBatch) {
	batches := make([]*warehouse.Batch, len(group))
	for i, batch := range group {
		batches[i] = &batch.Batch
	}

	start := time.Now()
	results, err := in.store.Append(batches)
	in.metrics.commitSeconds.Observe(time.Since(start).Seconds())
	if err != nil {
		in.log.Error("failed to store attempt events; their senders will retry", "error", err)
		in.metrics.failedWrites.Inc()
		results = make([]warehouse.Result, len(group))
	}

	for i, batch := range group {
		if results[i] == warehouse.Conflict && batch.fallbackID != "" {
			batch.ID = batch.fallbackID
			batch.fallbackID = ""
			retries = append(retries, batch)
			continue
		}
		if err == nil {
			in.recordResult(batch, results[i])
		}
		batch.onDone(results[i], err)
		in.releaseBatch(batch)
	}
	return retries
}

func (in *ingester) recordResult(batch *pendingBatch, result warehouse.Result) {
	switch result {
	case warehouse.Stored:
		in.metrics.storedAttempts.Add(float64(len(batch.Events)))
		in.metrics.invalidLines.Add(float64(batch.InvalidCount))
		if batch.InvalidCount > 0 {
			in.invalidLineWarning.Do(func() {
				in.log.Warn("rejected invalid event lines; see the view rejected_lines",
					"origin", batch.Origin, "line", batch.Invalid[0].Line, "cause", batch.Invalid[0].Cause)
			})
		}
	case warehouse.Duplicate:
		in.metrics.duplicateBatches.Inc()
	}
}
