package store

import (
	"context"
	"errors"
	"time"

	"github.com/evalloop/evalloop/schema"
)

// Summary is the metadata that a writer supplies with a document.
type Summary struct {
	Scope
	Source string
	Digest string
	// Fingerprint is the deduplication key: documents with equal fingerprints count as the same version.
	Fingerprint string
	GeneratedAt schema.Date
	// RowCount is the number of scores in a scorecard, or of models in candidates.
	RowCount  int
	CaseCount int
}

// Record is the immutable metadata of a stored document.
type Record struct {
	Summary
	ID string
	// Version is 0 for a draft.
	Version   int
	CreatedAt time.Time

	seq int64
}

// listRefs returns the refs, other than labels, that can resolve to the document.
func (r Record) listRefs() []Ref {
	refs := []Ref{{Scope: r.Scope, ID: r.ID}}
	if r.Version > 0 {
		refs = append(refs, Ref{Scope: r.Scope, Source: r.Source, Version: r.Version},
			Ref{Scope: r.Scope, Source: r.Source})
	}
	return refs
}

// Queries repeat "version > 0" even where it is implied, because the query planner needs it to use a partial index.
const (
	recordColumns = `d.seq, d.id, d.tenant, d.kind, d.source, d.version, d.digest, d.fingerprint,
		d.generated_at, d.created_at, d.row_count, d.case_count`
	selectInScope = `SELECT ` + recordColumns + ` FROM documents d WHERE d.tenant = $1 AND d.kind = $2`
	selectVersion = selectInScope + ` AND d.source = $3 AND d.version = $4 AND d.version > 0`
	// CROSS JOIN makes SQLite use the small sources table as the outer loop. Joining on the primary key alone leaves
	// PostgreSQL no slow plan to choose, even without statistics.
	selectNewest = `SELECT ` + recordColumns + ` FROM sources s CROSS JOIN documents d
		WHERE d.seq = s.document AND s.tenant = $1 AND s.kind = $2`
)

func scanRecord(scan ScanFunc) (r Record, err error) {
	var generatedAt string
	var createdAt int64
	err = scan(&r.seq, &r.ID, &r.Tenant, &r.Kind, &r.Source, &r.Version, &r.Digest, &r.Fingerprint,
		&generatedAt, &createdAt, &r.RowCount, &r.CaseCount)
	if err != nil {
		return r, err
	}
	r.CreatedAt = time.UnixMilli(createdAt).UTC()
	r.GeneratedAt, err = schema.ParseDate(generatedAt)
	return r, err
}

// TruncateTime returns t as it is read back from the database: in UTC, with millisecond precision.
func TruncateTime(t time.Time) time.Time {
	return t.UTC().Truncate(time.Millisecond)
}

// ResolveRef returns the record that ref points to, or ErrNotFound or ErrDownsampled.
func (r Reader) ResolveRef(ctx context.Context, ref Ref) (Record, error) {
	switch {
	case ref.ID != "":
		record, err := QueryOne(ctx, r, scanRecord, selectInScope+` AND d.id = $3`, ref.Tenant, ref.Kind, ref.ID)
		if errors.Is(err, ErrNotFound) && isDownsamplableID(ref.Scope, ref.ID) {
			err = ErrDownsampled
		}
		return record, err
	case ref.Label != "":
		move, err := r.GetLastMove(ctx, ref)
		return move.To, err
	}

	newest, err := QueryOne(ctx, r, scanRecord, selectNewest+` AND s.source = $3`, ref.Tenant, ref.Kind, ref.Source)
	switch {
	case err != nil || ref.Version == 0 || ref.Version == newest.Version:
		return newest, err
	case ref.Version > newest.Version:
		return Record{}, ErrNotFound
	}
	record, err := QueryOne(ctx, r, scanRecord, selectVersion, ref.Tenant, ref.Kind, ref.Source, ref.Version)
	if errors.Is(err, ErrNotFound) {
		err = ErrDownsampled // Version numbers have no gaps, so this version once existed.
	}
	return record, err
}

// GetNewestVersion returns the newest version of source, or the zero Record if source has no version.
func (r Reader) GetNewestVersion(ctx context.Context, scope Scope, source string) (Record, error) {
	newest, err := r.ResolveRef(ctx, Ref{Scope: scope, Source: source})
	if errors.Is(err, ErrNotFound) {
		return Record{}, nil
	}
	return newest, err
}
