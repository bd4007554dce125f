package breaker

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/evalloop/evalloop/routing/internal/statesync"
	"github.com/evalloop/evalloop/routing/state"
)

const (
	syncInterval = 500 * time.Millisecond
	closeTimeout = 500 * time.Millisecond
	storeKey     = "verdicts"
	// maxSharedCircuits keeps the document below state.MaxValueBytes.
	maxSharedCircuits = 2000
)

// sharedStates is the single document that all routers merge into. It is keyed by Circuit.id.
type sharedStates map[string]sharedState

// syncWithStore merges the stored states into the local circuits, and writes back the result if it
// differs from the stored document.
func (b *Breaker) syncWithStore(ctx context.Context) {
	now := b.options.Now().UnixNano()
	circuits := b.collectLiveCircuits(now)
	mergeDocument := func(current []byte) ([]byte, error) {
		stored := sharedStates{}
		if current != nil {
			if err := json.Unmarshal(current, &stored); err != nil {
				return nil, err
			}
		}
		b.mu.Lock()
		b.storedStates = stored
		b.mu.Unlock()

		merged := sharedStates{}
		maps.Copy(merged, stored)
		for _, circuit := range circuits {
			merged[circuit.id] = circuit.mergeStoredState(stored[circuit.id])
		}
		merged.pruneStates(now)
		if maps.Equal(merged, stored) {
			return nil, nil
		}
		return json.Marshal(merged)
	}
	err := statesync.Update(ctx, b.options.Store, state.BucketCircuits, storeKey, maxCooldown, mergeDocument)
	b.jobs.LogError("failed to sync circuit breaker state with the store", err)
}

// mergeStoredState merges stored into the circuit's state and returns the result.
func (c *Circuit) mergeStoredState(stored sharedState) sharedState {
	c.mu.Lock()
	defer c.mu.Unlock()
	merged := c.state.Load().mergeState(stored)
	c.applyState(merged)
	return merged
}

// pruneStates deletes the expired states, and then all but the maxSharedCircuits that expire last.
func (states sharedStates) pruneStates(now int64) {
	maps.DeleteFunc(states, func(_ string, s sharedState) bool { return now >= s.computeExpiry() })
	if len(states) <= maxSharedCircuits {
		return
	}
	idsByExpiryDescending := slices.SortedFunc(maps.Keys(states), func(a, b string) int {
		return cmp.Or(cmp.Compare(states[b].computeExpiry(), states[a].computeExpiry()), cmp.Compare(a, b))
	})
	for _, id := range idsByExpiryDescending[maxSharedCircuits:] {
		delete(states, id)
	}
}
