package statetest

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evalloop/evalloop/routing/state"
)

// Spy wraps a store for one router. It records writes and injects failures.
type Spy struct {
	state.Store
	// Down makes every request fail with state.ErrUnavailable, and drops published messages.
	Down atomic.Bool
	// DropReplies applies each write, and then returns state.ErrUnavailable.
	DropReplies atomic.Bool
	// RequestCount counts reads and writes, including failed ones.
	RequestCount atomic.Int64

	mu       sync.Mutex
	writeLog strings.Builder
}

// WriteLog returns one line for each write ("KEY VALUE") and each published message.
func (s *Spy) WriteLog() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeLog.String()
}

// Get implements state.Store.
func (s *Spy) Get(ctx context.Context, bucket state.Bucket, key string) (state.Entry, error) {
	s.RequestCount.Add(1)
	if s.Down.Load() {
		return state.Entry{}, state.ErrUnavailable
	}
	return s.Store.Get(ctx, bucket, key)
}

// Put implements state.Store.
func (s *Spy) Put(ctx context.Context, bucket state.Bucket, key string, value []byte, ttl time.Duration) error {
	return s.interceptWrite(key, value, func() error {
		return s.Store.Put(ctx, bucket, key, value, ttl)
	})
}

// CompareAndSwap implements state.Store.
func (s *Spy) CompareAndSwap(
	ctx context.Context, bucket state.Bucket, key string, value []byte, ttl time.Duration, revision uint64,
) error {
	return s.interceptWrite(key, value, func() error {
		return s.Store.CompareAndSwap(ctx, bucket, key, value, ttl, revision)
	})
}

// Publish implements state.Store.
func (s *Spy) Publish(message string) {
	if !s.Down.Load() {
		s.appendToWriteLog(message)
		s.Store.Publish(message)
	}
}

func (s *Spy) interceptWrite(key string, value []byte, write func() error) error {
	s.RequestCount.Add(1)
	if s.Down.Load() {
		return state.ErrUnavailable
	}
	s.appendToWriteLog(key + " " + string(value))
	if err := write(); err != nil {
		return err
	}
	if s.DropReplies.Load() {
		return state.ErrUnavailable
	}
	return nil
}

func (s *Spy) appendToWriteLog(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeLog.WriteString(line + "\n")
}
