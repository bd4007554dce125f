package documents

import (
	"context"
	"errors"

	"github.com/maypok86/otter/v2"

	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// ResolveRef returns the record that ref points to. If there is none, the error is errdefs.NotFound, errdefs.Gone
// for a downsampled version, or errdefs.Conflict for the id of a run that has not produced a scorecard.
func (r *Reader) ResolveRef(ref store.Ref) (*store.Record, error) {
	resolution, err := r.lookUpRef(ref)
	switch {
	case err != nil:
		return nil, err
	case resolution.Exists():
		return &resolution.Record, nil
	case errors.Is(resolution.err, store.ErrDownsampled):
		return nil, NewDownsampledError(ref.String())
	}
	return nil, r.explainMissingRef(ref)
}

// ResolveRefs calls ResolveRef for each of refs, and stops at the first error.
func (r *Reader) ResolveRefs(refs []store.Ref) ([]*store.Record, error) {
	records := make([]*store.Record, len(refs))
	for i, ref := range refs {
		var err error
		if records[i], err = r.ResolveRef(ref); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// lookUpRef returns the current resolution of ref. It is read-after-write consistent. Invalidations from other replicas
// can be delayed, so on a shared database it accepts only a load that started after this call. Polls that wake together
// still share at most two loads.
func (r *Reader) lookUpRef(ref store.Ref) (*Resolution, error) {
	loadCountAtStart := r.loadCount.Load()
	for {
		resolution, err := GetOrLoad(r.cache.resolutions, ref, func(ctx context.Context) (*Resolution, error) {
			return r.loadResolution(ctx, ref)
		})
		if err != nil || !r.db.IsShared() || resolution.loadNumber > loadCountAtStart {
			return resolution, err
		}
		r.cache.resolutions.ComputeIfPresent(ref, func(cached *Resolution) (*Resolution, otter.ComputeOp) {
			if cached == resolution {
				return nil, otter.InvalidateOp
			}
			return cached, otter.CancelOp
		})
	}
}

// loadResolution resolves ref in the database. It returns no error for a ref without a document. That result is cached
// too, because routers poll for refs that do not exist yet.
func (r *Reader) loadResolution(ctx context.Context, ref store.Ref) (resolution *Resolution, err error) {
	resolution = &Resolution{loadNumber: r.loadCount.Add(1)}
	resolution.Record, err = r.db.ResolveRef(ctx, ref)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDownsampled) {
		resolution.err = err
		return resolution, nil
	}
	return resolution, err
}

// explainMissingRef returns the error for an unresolved ref: errdefs.Conflict for the id of a run without a scorecard,
// and otherwise errdefs.NotFound.
func (r *Reader) explainMissingRef(ref store.Ref) error {
	if ref.ID == "" || ref.Kind != store.Scorecards {
		return NewNotFoundError(ref)
	}
	run, err := r.db.GetRun(context.Background(), ref.Tenant, ref.ID)
	if errors.Is(err, store.ErrNotFound) {
		return NewNotFoundError(ref)
	}
	if err != nil {
		return err
	}
	return errdefs.New(errdefs.Conflict,
		"run %s has no scorecard because its status is %s; see /scorecards/%[1]s/record", run.ID, run.Status)
}
