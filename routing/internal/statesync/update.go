package statesync

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/evalloop/evalloop/routing/state"
)

// maxBackoffExponent caps the jittered backoff after a conflict at 16 ms.
const maxBackoffExponent = 4

// Update performs a read-modify-write of key with compare-and-swap, and retries after each conflict.
// modify receives nil for an absent key. If modify returns nil, nothing is written.
func Update(
	ctx context.Context, store state.Store, bucket state.Bucket, key string, ttl time.Duration,
	modify func(current []byte) ([]byte, error),
) error {
	for conflictCount := 0; ; conflictCount++ {
		current, err := store.Get(ctx, bucket, key)
		if err != nil {
			return err
		}
		value, err := modify(current.Value)
		if err != nil || value == nil {
			return err
		}
		err = store.CompareAndSwap(ctx, bucket, key, value, ttl, current.Revision)
		if !errors.Is(err, state.ErrConflict) {
			return err
		}

		backoff := rand.N(time.Millisecond << min(conflictCount, maxBackoffExponent))
		if err := state.SleepContext(ctx, backoff); err != nil {
			return err
		}
	}
}
