// Package breaker implements circuit breakers and cooldowns for models and provider keys, and
// replicates them between routers. docs/design/circuit-breaker.md describes the algorithm.
//
// Every int64 time in this package is in Unix nanoseconds, and every int64 duration in nanoseconds.
package breaker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"weak"

	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/routing/internal/statesync"
)

// Options are a Breaker's store, clock and logger. All fields are optional.
type Options = statesync.Options

// Breaker holds the circuits of one router. It is safe for concurrent use.
type Breaker struct {
	options Options
	jobs    *statesync.Jobs
	// syncTrigger starts a sync as soon as a circuit changes state.
	syncTrigger periodic.Trigger

	// mu guards the fields below.
	mu             sync.Mutex
	circuitsByName map[string]*circuitRef
	// storedStates is the document last read from the store. It initializes new circuits.
	storedStates sharedStates
}

// circuitRef references a circuit strongly only while the circuit has recent state. After that, the
// circuit is garbage-collected with its last user, so caller-supplied model names cannot leak memory.
type circuitRef struct {
	weakRef   weak.Pointer[Circuit]
	strongRef *Circuit
}

// New returns a Breaker that syncs its circuits through options.Store until Close.
func New(options Options) *Breaker {
	options = options.WithDefaults()
	b := &Breaker{
		options:        options,
		jobs:           statesync.NewJobs(options),
		syncTrigger:    periodic.NewTrigger(),
		circuitsByName: map[string]*circuitRef{},
	}
	b.jobs.RunPeriodically(syncInterval, b.syncTrigger, b.syncWithStore)
	return b
}

// Close stops the background sync and attempts a final sync, for at most closeTimeout.
func (b *Breaker) Close() {
	b.jobs.Close()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	b.syncWithStore(ctx)
}

// GetCircuit returns the circuit with the given name, and creates it on first use.
func (b *Breaker) GetCircuit(name string) *Circuit {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ref := b.circuitsByName[name]; ref != nil {
		ref.strongRef = ref.weakRef.Value()
		if ref.strongRef != nil {
			return ref.strongRef
		}
	}

	digest := sha256.Sum256([]byte(name))
	circuit := &Circuit{breaker: b, name: name, id: hex.EncodeToString(digest[:8])}
	circuit.state.Store(&circuitState{sharedState: b.storedStates[circuit.id]})
	b.circuitsByName[name] = &circuitRef{weakRef: weak.Make(circuit), strongRef: circuit}
	return circuit
}

// collectLiveCircuits returns the circuits that have not been garbage-collected. It also drops the
// strong reference to each circuit without recent state.
func (b *Breaker) collectLiveCircuits(now int64) []*Circuit {
	b.mu.Lock()
	defer b.mu.Unlock()
	live := make([]*Circuit, 0, len(b.circuitsByName))
	for name, ref := range b.circuitsByName {
		circuit := ref.weakRef.Value()
		if circuit == nil {
			delete(b.circuitsByName, name)
			continue
		}
		live = append(live, circuit)
		ref.strongRef = nil
		if circuit.hasRecentState(now) {
			ref.strongRef = circuit
		}
	}
	return live
}
