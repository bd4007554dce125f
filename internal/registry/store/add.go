package store

import (
	"context"
	"time"
)

// Document is a canonicalized, compressed document that is ready to be stored.
type Document struct {
	Summary
	Parts map[Part]Compressed
	// ID, if set, comes from NewID. A document with a preassigned ID is never deduplicated.
	ID string
	// Draft stores the document without a version number.
	Draft bool
	// BaseVersion, if set, must still be the source's newest version (0 if the source has none).
	BaseVersion *int
}

// AddDocument calls Tx.AddDocument in a new transaction.
func (s *Store) AddDocument(
	ctx context.Context, document Document, now time.Time,
) (record Record, isNew bool, err error) {
	err = s.Write(ctx, func(ctx context.Context, tx *Tx) (err error) {
		record, isNew, err = tx.AddDocument(ctx, document, now)
		return err
	})
	return record, isNew, err
}

// AddDocument stores document as the next version of its source, or as a draft. If the newest version has the same
// fingerprint, it stores nothing and returns that version. It returns ErrConcurrentUpdate if document.BaseVersion
// is no longer the newest version.
func (tx *Tx) AddDocument(
	ctx context.Context, document Document, now time.Time,
) (record Record, isNew bool, err error) {
	record = Record{Summary: document.Summary, ID: document.ID, CreatedAt: TruncateTime(now)}
	if !document.Draft {
		newest, err := tx.GetNewestVersion(ctx, document.Scope, document.Source)
		switch {
		case err != nil:
			return Record{}, false, err
		case document.BaseVersion != nil && *document.BaseVersion != newest.Version:
			return Record{}, false, ErrConcurrentUpdate
		case newest.Version > 0 && newest.Fingerprint == document.Fingerprint && document.ID == "":
			// A duplicate can be acknowledged before the original write has called OnChange.
			tx.changedRefs = append(tx.changedRefs, newest.listRefs()...)
			return newest, false, nil
		}
		record.Version = newest.Version + 1
	}
	if record.ID == "" {
		record.ID = newDocumentID(record.Scope, record.isDownsamplable())
	}

	tx.changedRefs = append(tx.changedRefs, record.listRefs()...)
	err = tx.insertDocument(ctx, &record, document.Parts)
	return record, true, err
}

func (tx *Tx) insertDocument(ctx context.Context, r *Record, parts map[Part]Compressed) (err error) {
	r.seq, err = QueryOne(ctx, tx.Reader, ScanColumn[int64], `INSERT INTO documents
		(id, tenant, kind, source, version, digest, fingerprint, generated_at, created_at, row_count, case_count)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING seq`,
		r.ID, r.Tenant, r.Kind, r.Source, r.Version, r.Digest, r.Fingerprint,
		r.GeneratedAt.String(), r.CreatedAt.UnixMilli(), r.RowCount, r.CaseCount)
	if err != nil {
		return err
	}
	for part, content := range parts {
		_, err := tx.Exec(ctx, `INSERT INTO parts (document, part, content) VALUES ($1, $2, $3)`, r.seq, part, []byte(content))
		if err != nil {
			return err
		}
	}
	if r.Version == 0 {
		return nil
	}

	_, err = tx.Exec(ctx, `INSERT INTO sources (tenant, kind, source, document) VALUES ($1, $2, $3, $4)
		ON CONFLICT (tenant, kind, source) DO UPDATE SET document = excluded.document`, r.Tenant, r.Kind, r.Source, r.seq)
	if err != nil || r.Kind != Scorecards {
		return err
	}
	return tx.markClaimsDue(ctx, r)
}
