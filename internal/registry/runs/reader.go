package runs

import (
	"cmp"
	"context"
	"errors"

	"github.com/maypok86/otter/v2"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/definitions"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/labels"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines/dataset"
)

// maxCachedDatasets limits the parsed datasets that ListTrials keeps between pages.
const maxCachedDatasets = 4

// Reader reads runs, their trials, and the records of documents.
type Reader struct {
	db          *store.Store
	documents   *documents.Reader
	definitions *definitions.Service
	limiter     *documents.ParseLimiter
	// cases holds the dataset cases of recently read runs, by run id and case id.
	cases *otter.Cache[string, map[string]dataset.Case]
}

// NewReader returns a Reader with an empty cache.
func NewReader(
	db *store.Store, documentReader *documents.Reader, definitionService *definitions.Service, limiter *documents.ParseLimiter,
) *Reader {
	return &Reader{
		db:          db,
		documents:   documentReader,
		definitions: definitionService,
		limiter:     limiter,
		cases:       otter.Must(&otter.Options[string, map[string]dataset.Case]{MaximumSize: maxCachedDatasets}),
	}
}

// GetRecord describes the document or run at ref, with its revisions, labels and decisions.
func (r *Reader) GetRecord(ctx context.Context, caller auth.Caller, ref store.Ref) (client.Record, error) {
	run, document, err := r.resolveRef(ctx, ref)
	if err != nil {
		return client.Record{}, err
	}
	record := buildRecord(caller, run, document)
	if run.ID != "" {
		if record.Revisions, err = r.listRevisions(ctx, run.RootID); err != nil {
			return client.Record{}, err
		}
	}
	if document == nil {
		return record, nil
	}

	if record.Labels, err = r.db.ListDocumentLabels(ctx, *document); err != nil {
		return client.Record{}, err
	}
	record.Decisions, err = labels.ListDecisions(ctx, r.db.Reader, *document)
	return record, err
}

// ListRecords returns a page of the caller's runs, newest first.
func (r *Reader) ListRecords(
	ctx context.Context, caller auth.Caller, filter store.RunFilter, paging store.Paging,
) (client.Page, error) {
	matches, next, err := ListRuns(ctx, r.db.Reader, caller.Tenant, filter, paging)
	if err != nil {
		return client.Page{}, err
	}
	page := client.Page{Items: make([]client.Record, len(matches)), Next: next}
	for i, run := range matches {
		var document *store.Record
		if run.Status == client.StatusSucceeded {
			if document, err = r.documents.ResolveRef(buildScorecardRef(run.Run)); err != nil {
				return client.Page{}, err
			}
		}
		page.Items[i] = buildRecord(caller, run, document)
	}
	return page, nil
}

// resolveRef returns the run and the document at ref. run is zero for a pushed document, and document is nil for a
// run that has not published.
func (r *Reader) resolveRef(ctx context.Context, ref store.Ref) (run Run, document *store.Record, err error) {
	if ref.ID == "" {
		if document, err = r.documents.ResolveRef(ref); err != nil {
			return Run{}, nil, err
		}
		ref = store.Ref{Scope: ref.Scope, ID: document.ID}
	}

	// The run is read before the document, so that a succeeded run is never returned without its scorecard.
	if ref.Kind == store.Scorecards {
		row, err := r.db.GetRun(ctx, ref.Tenant, ref.ID)
		if err == nil {
			run, err = decodeRun(row)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return Run{}, nil, err
		}
	}
	document, err = r.documents.ResolveRef(ref)
	if run.ID != "" && errdefs.IsRejection(err) {
		return run, nil, nil
	}
	return run, document, err
}

// findRun returns the run at ref, or an errdefs.Conflict error if ref is a pushed document.
func (r *Reader) findRun(ctx context.Context, ref store.Ref) (Run, error) {
	run, document, err := r.resolveRef(ctx, ref)
	if err == nil && run.ID == "" {
		err = errdefs.New(errdefs.Conflict,
			"%s was pushed as a document, so the registry has no run or trials for it", documents.NewInfo(document).Ref())
	}
	return run, err
}

// findWritableRun returns the run at ref like findRun, or an error if caller may not write the run's source.
func (r *Reader) findWritableRun(ctx context.Context, caller auth.Caller, ref store.Ref) (Run, error) {
	run, err := r.findRun(ctx, ref)
	if err != nil {
		return Run{}, err
	}
	return run, caller.AuthorizeOptionalSource(run.Source)
}

func (r *Reader) listRevisions(ctx context.Context, rootID string) (revisions []client.Revision, err error) {
	rows, err := r.db.ListRevisions(ctx, rootID)
	for _, row := range rows {
		revisions = append(revisions, client.Revision{
			Revision:     row.Number,
			ScorecardID:  row.ScorecardID,
			ScoresDigest: row.ScoresDigest,
			CreatedAt:    row.CreatedAt,
		})
	}
	return revisions, err
}

// buildRecord combines the results of resolveRef, and redacts what caller may not read.
func buildRecord(caller auth.Caller, run Run, document *store.Record) client.Record {
	record := client.Record{
		DocumentInfo: client.DocumentInfo{ScorecardID: run.ID, Source: run.Source},
		Draft:        run.Draft,
	}
	if document != nil {
		record = documents.ConvertRecord(document)
	}
	record.Status = cmp.Or(run.Status, record.Status)
	record.Run = run.State
	if caller.Authorize(access.ReadEvaluations) != nil {
		record.Run = redactState(run.State)
	}
	return record
}
