package statesync

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"sync/atomic"
	"time"

	"github.com/evalloop/evalloop/routing/state"
)

const (
	secretStoreKey = "secret"
	// secretReloadInterval lets routers converge on one secret after the store has lost its data.
	secretReloadInterval = time.Minute
)

// CallerDigest is a fixed-size, in-memory identifier of a caller. It must not be stored, because an
// unkeyed hash of an IP address can be reversed by brute force.
type CallerDigest [sha256.Size]byte

// DigestCaller returns the CallerDigest of callerID.
func DigestCaller(callerID string) CallerDigest {
	return sha256.Sum256([]byte(callerID))
}

// CallerHasher derives the keyed hashes that identify callers in the store.
type CallerHasher struct {
	store  state.Store
	secret atomic.Pointer[hmacSecret]
}

type hmacSecret struct {
	value    []byte
	loadedAt time.Time
}

// NewCallerHasher returns a hasher. All hashers on the same store produce the same hashes.
func NewCallerHasher(store state.Store) *CallerHasher {
	return &CallerHasher{store: store}
}

// Hash returns the truncated HMAC-SHA-256 of caller in hex. It may access the store, to load or
// create the shared secret.
func (h *CallerHasher) Hash(ctx context.Context, caller CallerDigest) (string, error) {
	secret := h.secret.Load()
	if secret == nil || time.Since(secret.loadedAt) > secretReloadInterval {
		var err error
		secret, err = h.loadOrCreateSecret(ctx, secret)
		if err != nil {
			return "", err
		}
		h.secret.Store(secret)
	}

	mac := hmac.New(sha256.New, secret.value)
	mac.Write(caller[:])
	return hex.EncodeToString(mac.Sum(nil)[:16]), nil
}

// loadOrCreateSecret returns the stored secret. If the store has none, it stores cached, or a random
// secret if cached is nil.
func (h *CallerHasher) loadOrCreateSecret(ctx context.Context, cached *hmacSecret) (*hmacSecret, error) {
	secret := &hmacSecret{value: []byte(rand.Text()), loadedAt: time.Now()}
	if cached != nil {
		secret.value = cached.value
	}
	err := Update(ctx, h.store, state.BucketPool, secretStoreKey, 0, func(stored []byte) ([]byte, error) {
		if stored == nil {
			return secret.value, nil
		}
		secret.value = stored
		return nil, nil
	})
	return secret, err
}
