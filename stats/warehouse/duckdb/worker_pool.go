package duckdb

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	// maxWorkerBytes exceeds DuckDB's memory_limit, which does not count single values or the state of some aggregates.
	maxWorkerBytes = 512 << 20
	// maxTotalWorkerBytes applies to all running workers together. It allows small queries beside one large query.
	maxTotalWorkerBytes = 640 << 20
	// A worker that uses at most maxIdleWorkerBytes after a query is kept for the next query.
	maxIdleWorkerBytes = 96 << 20
)

var errTotalMemoryLimit = fmt.Errorf("concurrent queries exceeded the total memory limit of %d MiB, and the largest was cancelled: %w",
	maxTotalWorkerBytes>>20, warehouse.ErrBusy)

// workerPool starts worker processes, enforces their memory limits, and keeps one idle worker.
type workerPool struct {
	databasePath, exportDir string
	// tempDir has a subdirectory for the temporary files of each worker.
	tempDir string

	idle   chan *worker
	memory *memoryTracker
	// isSuspended cancels every query, so that a failed write can be retried.
	isSuspended atomic.Bool
}

func newWorkerPool(config databaseConfig) *workerPool {
	return &workerPool{
		databasePath: config.path,
		exportDir:    config.exportDir,
		tempDir:      config.path + ".queries",
		idle:         make(chan *worker, 1),
		memory:       newMemoryTracker(),
	}
}

func (p *workerPool) startWorker() (*worker, error) {
	return startWorkerProcess(workerConfig{Path: p.databasePath, ExportDir: p.exportDir, TempDir: filepath.Join(p.tempDir, rand.Text())})
}

// executeQuery runs query in a worker and returns its result. It returns only when no process is reading the file for this
// query.
func (p *workerPool) executeQuery(ctx context.Context, query string) (*warehouse.Table, error) {
	queryWorker, err := p.dispatchQuery(query)
	if err != nil {
		return nil, err
	}

	response, err := queryWorker.awaitResponse(ctx, func() error {
		if p.isSuspended.Load() {
			return warehouse.NewQueryError("the query was cancelled because events could not be stored; retry the query")
		}
		return p.memory.recordUsage(queryWorker, queryWorker.measureResidentBytes())
	})
	p.memory.removeWorker(queryWorker)
	if err != nil {
		return nil, err
	}

	if response.InternalError == "" && queryWorker.measureResidentBytes() <= maxIdleWorkerBytes {
		select {
		case p.idle <- queryWorker:
			return response.toResult()
		default:
		}
	}
	queryWorker.stop()
	return response.toResult()
}

// dispatchQuery sends query to the idle worker, or to a new worker if there is none or it has exited.
func (p *workerPool) dispatchQuery(query string) (*worker, error) {
	select {
	case idle := <-p.idle:
		if idle.stdin.Encode(query) == nil {
			return idle, nil
		}
		idle.stop()
	default:
	}

	started, err := p.startWorker()
	if err != nil {
		return nil, err
	}
	_ = started.stdin.Encode(query) // If the process has exited, awaitResponse reports it.
	return started, nil
}

func (p *workerPool) stopIdleWorker() {
	select {
	case idle := <-p.idle:
		idle.stop()
	default:
	}
}

// memoryTracker holds the last measured memory usage of each running worker.
type memoryTracker struct {
	mu            sync.Mutex
	bytesByWorker map[*worker]uint64
}

func newMemoryTracker() *memoryTracker { return &memoryTracker{bytesByWorker: map[*worker]uint64{}} }

// recordUsage records usedBytes for w. It returns an error if w exceeds maxWorkerBytes, or is the largest worker while the
// total exceeds maxTotalWorkerBytes.
func (m *memoryTracker) recordUsage(w *worker, usedBytes uint64) error {
	if usedBytes > maxWorkerBytes {
		return warehouse.NewQueryError("the query exceeded the memory limit of %d MiB; %s",
			maxWorkerBytes>>20, warehouse.RollupHint)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.bytesByWorker[w] = usedBytes
	var totalBytes, largestBytes uint64
	for _, workerBytes := range m.bytesByWorker {
		totalBytes += workerBytes
		largestBytes = max(largestBytes, workerBytes)
	}
	if totalBytes <= maxTotalWorkerBytes || usedBytes < largestBytes {
		return nil
	}

	// w is about to free its memory, which must not cause another worker to be stopped.
	delete(m.bytesByWorker, w)
	return errTotalMemoryLimit
}

func (m *memoryTracker) removeWorker(w *worker) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.bytesByWorker, w)
}
