package store

import (
	"context"
	"time"
)

// DefinitionScope is the namespace of a definition's id.
type DefinitionScope struct {
	Tenant string
	// Kind is "dataset", "harness" or "judge".
	Kind string
}

// Definition is the metadata of one immutable version of a dataset, harness or judge.
type Definition struct {
	ID, Version string
	Digest      string
	CreatedAt   time.Time
	// Author is the name of the token that stored it.
	Author string

	seq int64
}

const selectDefinitions = `SELECT seq, id, version, digest, created_at, author FROM definitions
	WHERE tenant = $1 AND kind = $2`

func scanDefinition(scan ScanFunc) (d Definition, err error) {
	var createdAt int64
	err = scan(&d.seq, &d.ID, &d.Version, &d.Digest, &createdAt, &d.Author)
	d.CreatedAt = time.UnixMilli(createdAt).UTC()
	return d, err
}

// AddDefinition inserts a version that does not exist yet.
func (tx *Tx) AddDefinition(ctx context.Context, scope DefinitionScope, d Definition, content Compressed) error {
	_, err := tx.Exec(ctx, `INSERT INTO definitions (tenant, kind, id, version, digest, created_at, author, content)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		scope.Tenant, scope.Kind, d.ID, d.Version, d.Digest, d.CreatedAt.UnixMilli(), d.Author, []byte(content))
	return err
}

// GetDefinition returns the given version of id, or ErrNotFound.
func (r Reader) GetDefinition(ctx context.Context, scope DefinitionScope, id, version string) (Definition, error) {
	const query = selectDefinitions + ` AND id = $3 AND version = $4`
	return QueryOne(ctx, r, scanDefinition, query, scope.Tenant, scope.Kind, id, version)
}

// GetFirstDefinition returns the version of id that was stored first, or ErrNotFound.
func (r Reader) GetFirstDefinition(ctx context.Context, scope DefinitionScope, id string) (Definition, error) {
	const query = selectDefinitions + ` AND id = $3 ORDER BY seq LIMIT 1`
	return QueryOne(ctx, r, scanDefinition, query, scope.Tenant, scope.Kind, id)
}

// ListDefinitionVersions returns every version of id, oldest first.
func (r Reader) ListDefinitionVersions(ctx context.Context, scope DefinitionScope, id string) ([]Definition, error) {
	const query = selectDefinitions + ` AND id = $3 ORDER BY seq`
	return QueryAll(ctx, r, scanDefinition, query, scope.Tenant, scope.Kind, id)
}

// ReadDefinition returns the decompressed content of d.
func (r Reader) ReadDefinition(ctx context.Context, d Definition) ([]byte, error) {
	return r.queryCompressedValue(ctx, `SELECT content FROM definitions WHERE seq = $1`, d.seq)
}

// ListDefinitions returns a page of versions, newest first. An empty id matches all.
func (r Reader) ListDefinitions(
	ctx context.Context, scope DefinitionScope, id string, paging Paging,
) (page []Definition, next string, err error) {
	upperBound, err := paging.parseDescendingCursor()
	if err != nil {
		return nil, "", err
	}
	const query = selectDefinitions + ` AND $3 IN ('', id) AND seq < $4 ORDER BY seq DESC LIMIT $5`
	page, err = QueryAll(ctx, r, scanDefinition, query, scope.Tenant, scope.Kind, id, upperBound, paging.Limit+1)
	page, next = trimPage(page, paging, func(last Definition) string { return formatSeqCursor(last.seq) })
	return page, next, err
}
