package pipelines

import (
	"context"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/client"
)

const (
	// maxBatchSize limits both one journal write and the queue for the next.
	maxBatchSize = 1024
	// batchLinger is how long a batch without a waiting worker stays open. Without it, a paid trial's last entry would
	// start its own write, and the worker's next reservation would queue behind that write.
	batchLinger = 5 * time.Millisecond
)

// journalEntry is one snapshot of a trial, with its contribution to the run's progress.
type journalEntry struct {
	trial               Trial
	addedCostUSD        float64
	addedUnconfirmedUSD float64
	finished            bool
	// result receives the outcome of the write. It is nil if no worker is waiting.
	result chan error
}

// committer appends entries to a journal by group commit: all entries that arrive during one write share the next.
type committer struct {
	journal    Journal
	onProgress func(client.Progress)
	onError    func(error)

	queue chan journalEntry
	done  chan struct{}
	// progress is owned by the run goroutine until done is closed.
	progress client.Progress
}

// startCommitter starts the goroutine that writes batches to the journal. It calls onProgress, which may be nil, with
// progress and then after each write. If a write fails, it calls onError instead.
func startCommitter(
	ctx context.Context, journal Journal, progress client.Progress, onProgress func(client.Progress), onError func(error),
) *committer {
	if onProgress == nil {
		onProgress = func(client.Progress) {}
	}
	c := &committer{
		journal:    journal,
		onProgress: onProgress,
		onError:    onError,
		queue:      make(chan journalEntry, maxBatchSize),
		done:       make(chan struct{}),
		progress:   progress,
	}
	onProgress(progress)
	go c.runCommitLoop(ctx)
	return c
}

func (c *committer) runCommitLoop(ctx context.Context) {
	defer close(c.done)
	var batch []journalEntry
	var err error
	for first := range c.queue {
		batch = c.fillBatch(append(batch[:0], first))
		// A failed write may have been partial, so nothing is appended after it.
		if err == nil {
			err = c.writeBatch(ctx, batch)
		}
		if err != nil {
			c.onError(err)
		} else {
			c.onProgress(c.progress)
		}

		for _, entry := range batch {
			if entry.result != nil {
				entry.result <- err
			}
		}
	}
}

// fillBatch adds entries until batch has one that a worker is waiting for, or batchLinger elapses. It then adds the
// entries that are already queued.
func (c *committer) fillBatch(batch []journalEntry) []journalEntry {
	timeout := time.After(batchLinger)
linger:
	for len(batch) < maxBatchSize && batch[len(batch)-1].result == nil {
		select {
		case entry, isOpen := <-c.queue:
			if !isOpen {
				break linger
			}
			batch = append(batch, entry)
		case <-timeout:
			break linger
		}
	}

	for range min(len(c.queue), maxBatchSize-len(batch)) {
		batch = append(batch, <-c.queue)
	}
	return batch
}

func (c *committer) writeBatch(ctx context.Context, batch []journalEntry) error {
	trials := make([]Trial, len(batch))
	for i := range batch {
		trials[i] = batch[i].trial
	}
	if err := c.journal.Append(ctx, trials); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}

	for _, entry := range batch {
		c.progress.CostUSD += entry.addedCostUSD
		c.progress.UnconfirmedUSD += entry.addedUnconfirmedUSD
		if entry.finished {
			c.progress.RecordTrial(entry.trial.Verdict)
		}
	}
	return nil
}

// enqueueEntry adds entry to the next batch without waiting for the write.
func (c *committer) enqueueEntry(entry journalEntry) {
	c.queue <- entry
}

// commitEntry enqueues entry, blocks until it is durable, and returns the error of its write.
func (c *committer) commitEntry(entry journalEntry) error {
	entry.result = make(chan error, 1)
	c.enqueueEntry(entry)
	return <-entry.result
}

// closeQueue closes the entry queue, waits for the last write, and returns the final progress.
func (c *committer) closeQueue() client.Progress {
	close(c.queue)
	<-c.done
	return c.progress
}
