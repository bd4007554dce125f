package documents

import (
	"context"
	"time"

	"github.com/evalloop/evalloop/internal/registry/store"
)

// Gauge is the part of prometheus.Gauge that Feed uses.
type Gauge interface {
	Inc()
	Dec()
}

// Feed implements long polling on a set of refs.
type Feed struct {
	Reader *Reader
	// WaitingPolls counts the calls of WaitForChange in progress.
	WaitingPolls Gauge
	// Shutdown ends every wait when it is closed.
	Shutdown <-chan struct{}
}

// LookUpRefs returns the current resolution of each of refs.
func (f *Feed) LookUpRefs(refs []store.Ref) ([]*Resolution, error) {
	resolutions := make([]*Resolution, len(refs))
	for i, ref := range refs {
		var err error
		if resolutions[i], err = f.Reader.lookUpRef(ref); err != nil {
			return nil, err
		}
	}
	return resolutions, nil
}

// WaitForChange blocks until hasChanged returns true for the resolutions of refs, timeout elapses, ctx ends or the
// registry shuts down. It returns the resolutions that it last passed to hasChanged.
func (f *Feed) WaitForChange(
	ctx context.Context, refs []store.Ref, timeout time.Duration, hasChanged func([]*Resolution) bool,
) ([]*Resolution, error) {
	changed, unwatch := f.Reader.cache.watchers.watchRefs(refs)
	defer unwatch()
	// The lookup follows the registration, so that no write can fall between the two.
	resolutions, err := f.LookUpRefs(refs)
	f.WaitingPolls.Inc()
	defer f.WaitingPolls.Dec()

	deadline := time.After(timeout)
	for err == nil && !hasChanged(resolutions) {
		select {
		case <-changed:
			resolutions, err = f.LookUpRefs(refs)
		case <-deadline:
			return resolutions, nil
		case <-f.Shutdown:
			return resolutions, nil
		case <-ctx.Done():
			return resolutions, nil
		}
	}
	return resolutions, err
}
