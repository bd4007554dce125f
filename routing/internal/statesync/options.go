// Package statesync lets the router's components use a state.Store without blocking requests on it.
// A request never calls the store directly: it reads local memory, or starts a background job and
// waits for it with a timeout.
package statesync

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/evalloop/evalloop/routing/state"
)

// Options are the dependencies of a component that uses a store. All fields are optional.
type Options struct {
	// Store defaults to a private in-memory store.
	Store state.Store
	// Now timestamps the recorded state. Timeouts and background jobs always use the real clock.
	Now func() time.Time
	// Log defaults to slog.Default().
	Log *slog.Logger
}

// WithDefaults returns a copy of o in which unset fields have their default values.
func (o Options) WithDefaults() Options {
	if o.Store == nil {
		o.Store = state.NewMemory()
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Log = cmp.Or(o.Log, slog.Default())
	return o
}
