package documents

import (
	"context"
	"errors"
	"time"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/scorecard"
)

// PushOptions controls how a scorecard, or the result of a run, is stored.
type PushOptions struct {
	// Draft stores the document without a version number.
	Draft bool
	// Merge adds the scores and cases to those of the source's newest version.
	Merge bool
}

// PushResult identifies the stored document.
type PushResult struct {
	Record store.Record
	// IsNew is false if the document was a duplicate of the source's newest version, which Record then describes.
	IsNew bool
}

// Writer stores scorecards and candidates. Its methods return after the document is durable.
type Writer struct {
	db       *store.Store
	reader   *Reader
	now      func() time.Time
	onStored func(*store.Record)
	// mergeLock serializes this replica's merges, so that they do not force each other to retry.
	mergeLock semaphore
}

// NewWriter returns a Writer that calls onStored after each new version or draft is committed.
func NewWriter(db *store.Store, reader *Reader, now func() time.Time, onStored func(*store.Record)) *Writer {
	return &Writer{db: db, reader: reader, now: now, onStored: onStored, mergeLock: make(semaphore, 1)}
}

// PushScorecard stores card as the next version of its source, or as a draft.
func (w *Writer) PushScorecard(
	ctx context.Context, caller auth.Caller, card *scorecard.Scorecard, options PushOptions,
) (result PushResult, err error) {
	if err := caller.AuthorizeWrite(card.Source); err != nil {
		return result, err
	}
	if options.Merge {
		err = w.RunMerge(ctx, func() (err error) {
			result, err = w.mergeScorecard(ctx, caller.Tenant, card, options.Draft)
			return err
		})
		return result, err
	}

	document, err := EncodeScorecard(caller.Tenant, card)
	if err != nil {
		return result, err
	}
	return w.storeDocument(ctx, document, options.Draft)
}

// PushCandidates stores list as the next version of its source, or as a draft.
func (w *Writer) PushCandidates(
	ctx context.Context, caller auth.Caller, list *candidates.Candidates, draft bool,
) (PushResult, error) {
	if err := caller.AuthorizeWrite(list.Source); err != nil {
		return PushResult{}, err
	}
	document, err := encodeCandidates(caller.Tenant, list)
	if err != nil {
		return PushResult{}, err
	}
	return w.storeDocument(ctx, document, draft)
}

// RunMerge calls merge under the merge lock, and retries while it returns store.ErrConcurrentUpdate. Merges are
// optimistic: a large one takes seconds, so it is built outside the transaction and sets Document.BaseVersion.
func (w *Writer) RunMerge(ctx context.Context, merge func() error) error {
	return w.mergeLock.runWithSlot(ctx, func() error {
		for {
			if err := merge(); !errors.Is(err, store.ErrConcurrentUpdate) {
				return err
			}
		}
	})
}

// NotifyStored reports a new document that the caller committed in its own transaction.
func (w *Writer) NotifyStored(record *store.Record) {
	w.onStored(record)
}

func (w *Writer) mergeScorecard(
	ctx context.Context, tenant string, update *scorecard.Scorecard, draft bool,
) (PushResult, error) {
	newest, err := w.db.GetNewestVersion(ctx, store.NewScorecardScope(tenant), update.Source)
	if err != nil {
		return PushResult{}, err
	}
	merged := update
	if newest.Version > 0 {
		base, err := w.reader.LoadScorecard(ctx, &newest)
		if err != nil {
			return PushResult{}, err
		}
		if merged, err = scorecard.Merge(base, update); err != nil {
			return PushResult{}, err
		}
	}

	document, err := EncodeScorecard(tenant, merged)
	if err != nil {
		return PushResult{}, err
	}
	document.BaseVersion = &newest.Version
	return w.storeDocument(ctx, document, draft)
}

func (w *Writer) storeDocument(ctx context.Context, document store.Document, draft bool) (PushResult, error) {
	document.Draft = draft
	record, isNew, err := w.db.AddDocument(ctx, document, w.now())
	if err != nil {
		return PushResult{}, err
	}
	if isNew {
		w.onStored(&record)
	}
	return PushResult{Record: record, IsNew: isNew}, nil
}
