// Package state stores the state that routers share and that survives a restart. It defines the Store
// interface and implements it in memory (NewMemory) and on NATS JetStream (NewNATS). Pass a Store in
// routing.Options.
package state

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// MaxValueBytes is the maximum size of a value: the default NATS message limit, minus 4 KiB for headers.
const MaxValueBytes = 1<<20 - 4<<10

var (
	// ErrConflict means that the key's revision differs from the expected revision. Nothing was written.
	ErrConflict = errors.New("revision conflict: another writer modified the key")
	// ErrUnavailable means that the store did not respond. The outcome of a write is unknown.
	ErrUnavailable = errors.New("shared state store is unavailable")
)

// Entry is a stored value and its revision. The zero Entry represents an absent key.
type Entry struct {
	Value    []byte
	Revision uint64
}

// Store is a key-value store with compare-and-swap and pub/sub. It is safe for concurrent use.
//
// A key may be any string. An entry expires after the ttl of its last write, rounded up to a whole
// second. A ttl of 0 disables expiry.
type Store interface {
	// Get returns the key's entry. It observes every write that was acknowledged before the call.
	Get(ctx context.Context, bucket Bucket, key string) (Entry, error)
	// Put writes value unconditionally.
	Put(ctx context.Context, bucket Bucket, key string, value []byte, ttl time.Duration) error
	// CompareAndSwap writes value only if the key is at revision, which is 0 for an absent key.
	// Otherwise it returns ErrConflict.
	CompareAndSwap(ctx context.Context, bucket Bucket, key string, value []byte, ttl time.Duration, revision uint64) error

	// Publish delivers message at most once to every subscriber of the deployment. It is not stored.
	Publish(message string)
	// Subscribe calls handler for each published message until ctx is done. handler must not block.
	Subscribe(ctx context.Context, handler func(message string))

	// Await blocks until a background job that uses the store closes done. It returns ErrUnavailable
	// as soon as the store is found unresponsive, and ctx.Err() if ctx is done first.
	Await(ctx context.Context, done <-chan struct{}) error
	// Close releases the store's resources. Close the routers that use the store first.
	Close()
}

// SleepContext sleeps for duration. It returns ctx.Err() if ctx is done first.
func SleepContext(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func validateValueSize(value []byte) error {
	if len(value) > MaxValueBytes {
		return fmt.Errorf("value size of %d bytes exceeds the store's limit of %d bytes", len(value), MaxValueBytes)
	}
	return nil
}

func roundUpToSecond(ttl time.Duration) time.Duration {
	return (ttl + time.Second - 1).Truncate(time.Second)
}

// waitForJob blocks until done is closed, ctx is done or unresponsive is closed. It implements Store.Await.
// unresponsive is nil for a store that cannot fail.
func waitForJob(ctx context.Context, done, unresponsive <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-unresponsive:
		return ErrUnavailable
	case <-ctx.Done():
		return ctx.Err()
	}
}
