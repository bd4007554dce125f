package duckdb

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	duckdbgo "github.com/duckdb/duckdb-go/v2"
)

const (
	// Up to checkpointWALBytes, a worker replays the WAL faster than the collector can checkpoint it.
	checkpointWALBytes = 64 << 10
	// Above maxWALBytes, new queries wait for a checkpoint.
	maxWALBytes = 64 << 20
	// maxLeasedEvents has the same effect for large commits, which write only block references to the WAL.
	maxLeasedEvents = 100_000_000
	// fileHeaderBytes is the size of the file's headers, which every checkpoint rewrites.
	fileHeaderBytes = 3 * 4096
)

// readLeases lets worker processes read the file while events are being stored, by blocking checkpoints.
//
// A commit writes only to the WAL and to unused blocks. Until the next checkpoint, a worker that opens the file
// therefore reads the same state as crash recovery: every commit so far.
type readLeases struct {
	database *database
	// recoverDatabase is called after a failed checkpoint.
	recoverDatabase func()
	// storedEvents is the number of events stored since leaseCount was last 0.
	storedEvents atomic.Int64

	mu         sync.Mutex // guards the fields below; acquire it before writer.mu and database.mu
	leaseCount int
	// checkpointBlocker has an open transaction that modified the catalog, during which DuckDB starts no checkpoint.
	checkpointBlocker *sql.Conn
	// file stays open until the store is closed, because closing it would release DuckDB's POSIX lock.
	file *os.File
}

// withLease calls read while other processes can open the file read-only.
func (l *readLeases) withLease(ctx context.Context, read func() error) error {
	if err := l.acquireLease(ctx); err != nil {
		return err
	}
	defer l.releaseLease()

	headerBefore, headerAfter := make([]byte, fileHeaderBytes), make([]byte, fileHeaderBytes)
	if _, err := l.file.ReadAt(headerBefore, 0); err != nil {
		return err
	}
	if err := read(); err != nil {
		return err
	}
	if _, err := l.file.ReadAt(headerAfter, 0); err != nil {
		return err
	}
	if !bytes.Equal(headerBefore, headerAfter) {
		return errors.New("DuckDB checkpointed the file during the query, so the result may be inconsistent")
	}
	return nil
}

func (l *readLeases) acquireLease(ctx context.Context) error {
	for {
		if acquired, err := l.tryAcquireLease(); acquired || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// tryAcquireLease acquires a read lease, unless a checkpoint is overdue. That prevents overlapping queries from postponing it
// indefinitely.
func (l *readLeases) tryAcquireLease() (acquired bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	isCheckpointBlocked := l.leaseCount > 0
	if !isCheckpointBlocked && l.database.measureWALBytes() > checkpointWALBytes {
		isCheckpointBlocked = l.tryCheckpoint()
	}
	if isCheckpointBlocked && l.database.measureWALBytes() > maxWALBytes {
		return false, nil
	}
	if l.leaseCount > 0 && l.storedEvents.Load() > maxLeasedEvents {
		return false, nil
	}

	if l.leaseCount == 0 {
		l.storedEvents.Store(0)
		l.database.mu.RLock()
		if err := l.blockCheckpoints(); err != nil {
			l.database.mu.RUnlock()
			return false, err
		}
	}
	l.leaseCount++
	return true, nil
}

func (l *readLeases) releaseLease() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leaseCount--
	if l.leaseCount > 0 {
		return
	}

	// This fails only if another program has opened the file read-only. The remaining read lock still excludes writers.
	_ = l.setFileLock(syscall.F_WRLCK)
	_ = l.checkpointBlocker.Close()
	l.database.mu.RUnlock()
}

// tryCheckpoint runs a checkpoint, and reports whether another transaction blocked it.
func (l *readLeases) tryCheckpoint() (isBlocked bool) {
	l.database.mu.RLock()
	_, err := l.database.pool.Exec("checkpoint")
	l.database.mu.RUnlock()
	if err == nil {
		return false
	}
	if cause, ok := errors.AsType[*duckdbgo.Error](err); ok && cause.Type == duckdbgo.ErrorTypeTransaction {
		return true
	}

	// The disk may be full. Once the file is reopened, the worker can still replay the WAL.
	l.recoverDatabase()
	return false
}

// blockCheckpoints waits for a running checkpoint, prevents new ones, and downgrades the file lock to a read lock.
func (l *readLeases) blockCheckpoints() (err error) {
	if l.file == nil {
		if l.file, err = os.OpenFile(l.database.config.path, os.O_RDWR, 0); err != nil {
			return err
		}
	}
	ctx := context.Background()
	if l.checkpointBlocker, err = l.database.pool.Conn(ctx); err != nil {
		return err
	}

	_, err = l.checkpointBlocker.ExecContext(ctx, "begin; create table store.checkpoint_blocker (never_committed boolean)")
	if err == nil {
		err = l.setFileLock(syscall.F_RDLCK)
	}
	if err != nil {
		return errors.Join(err, l.checkpointBlocker.Close())
	}
	return nil
}

// setFileLock sets the POSIX lock on the database file to lockType. It replaces DuckDB's lock, because a POSIX lock belongs to
// the process rather than to a file descriptor.
func (l *readLeases) setFileLock(lockType int16) error {
	return syscall.FcntlFlock(l.file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: lockType})
}
