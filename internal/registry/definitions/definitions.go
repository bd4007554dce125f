// Package definitions stores the immutable, versioned datasets, harnesses and judges that runs refer to.
package definitions

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/schema"
)

// Key identifies one version of a definition within a tenant.
type Key struct {
	Kind        pipelines.Kind
	ID, Version string
}

// Validate appends the problems of a key that is used for reading, where Version may be pipelines.Latest.
func (k Key) Validate(problems *schema.Problems) {
	validation.CheckName(problems, "id", k.ID)
	validation.CheckName(problems, "version", k.Version)
}

// ValidateForWrite appends the problems of a key that is used for storing.
func (k Key) ValidateForWrite(problems *schema.Problems) {
	k.Validate(problems)
	if strings.EqualFold(k.Version, pipelines.Latest) {
		problems.Add("version",
			"%q is reserved as an alias of the highest version; use a version such as 1.0.0", pipelines.Latest)
	}
}

// Service stores and reads definitions.
type Service struct {
	DB  *store.Store
	Now func() time.Time
}

// PutDefinition stores the canonical form of body under key, which must pass ValidateForWrite. Storing the same
// content again succeeds with isNew false; different content is an errdefs.Conflict.
func (s *Service) PutDefinition(
	ctx context.Context, caller auth.Caller, key Key, body []byte,
) (definition client.Definition, isNew bool, err error) {
	content, err := pipelines.Canonicalize(key.Kind, body)
	if err != nil {
		return definition, false, err
	}
	row := store.Definition{
		ID:        key.ID,
		Version:   key.Version,
		Digest:    documents.ComputeDigest(content),
		CreatedAt: store.TruncateTime(s.Now()),
		Author:    caller.Token.Name,
	}
	scope := newScope(caller.Tenant, key.Kind)
	compressed := store.Compress(content)

	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		existing, err := tx.GetDefinition(ctx, scope, key.ID, key.Version)
		switch {
		case errors.Is(err, store.ErrNotFound):
			if err := authorizeNewVersion(ctx, tx, caller, key); err != nil {
				return err
			}
			isNew = true
			return tx.AddDefinition(ctx, scope, row, compressed)
		case err != nil:
			return err
		case existing.Digest != row.Digest:
			return errdefs.New(errdefs.Conflict,
				"%s %q already has different content at version %s; versions are immutable, so use a new version",
				key.Kind, key.ID, key.Version)
		}
		row = existing
		return nil
	})
	return convertDefinition(row), isNew, err
}

// authorizeNewVersion returns an error unless caller may add a version to the definition at key. It allows only an
// admin or the author of the first version, because a new version can change what "latest" resolves to in other users'
// schedules.
func authorizeNewVersion(ctx context.Context, tx *store.Tx, caller auth.Caller, key Key) error {
	first, err := tx.GetFirstDefinition(ctx, newScope(caller.Tenant, key.Kind), key.ID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case first.Author != caller.Token.Name && caller.Token.Role != access.Admin:
		return errdefs.New(errdefs.Forbidden,
			"%s %q is owned by another token; only its owner or an admin may add a version, so use a different id",
			key.Kind, key.ID)
	}
	return nil
}

// ReadDefinition returns the content at key and its version, which differs from key.Version for pipelines.Latest.
func (s *Service) ReadDefinition(
	ctx context.Context, tenant string, key Key,
) (content []byte, version string, err error) {
	content, version, err = s.NewResolver(tenant)(ctx, key.Kind, key.ID, key.Version)
	if errors.Is(err, pipelines.ErrNotFound) {
		err = errdefs.New(errdefs.NotFound, "%s %q version %s not found in tenant %q",
			key.Kind, key.ID, key.Version, tenant)
	}
	return content, version, err
}

// ListDefinitions returns a page of versions, newest first. An empty id matches all.
func (s *Service) ListDefinitions(
	ctx context.Context, tenant string, kind pipelines.Kind, id string, paging store.Paging,
) (client.List[client.Definition], error) {
	rows, next, err := s.DB.ListDefinitions(ctx, newScope(tenant, kind), id, paging)
	list := client.List[client.Definition]{Items: make([]client.Definition, len(rows)), Next: next}
	for i, row := range rows {
		list.Items[i] = convertDefinition(row)
	}
	return list, err
}

// NewResolver returns the resolver for the references in tenant's run requests.
func (s *Service) NewResolver(tenant string) pipelines.Resolver {
	return func(ctx context.Context, kind pipelines.Kind, id, version string) ([]byte, string, error) {
		row, err := s.findVersion(ctx, newScope(tenant, kind), id, version)
		if errors.Is(err, store.ErrNotFound) {
			return nil, "", pipelines.ErrNotFound
		}
		if err != nil {
			return nil, "", err
		}
		content, err := s.DB.ReadDefinition(ctx, row)
		return content, row.Version, err
	}
}

// findVersion resolves pipelines.Latest to the highest semantic version. Versions that are not semantic rank below
// all that are, and among equal versions the one stored last wins.
func (s *Service) findVersion(
	ctx context.Context, scope store.DefinitionScope, id, version string,
) (store.Definition, error) {
	if version != pipelines.Latest {
		return s.DB.GetDefinition(ctx, scope, id, version)
	}
	rows, err := s.DB.ListDefinitionVersions(ctx, scope, id)
	if err != nil {
		return store.Definition{}, err
	}
	if len(rows) == 0 {
		return store.Definition{}, store.ErrNotFound
	}
	highest := rows[0]
	for _, row := range rows {
		if compareVersions(row.Version, highest.Version) >= 0 {
			highest = row
		}
	}
	return highest, nil
}

func compareVersions(a, b string) int {
	return semver.Compare("v"+strings.TrimPrefix(a, "v"), "v"+strings.TrimPrefix(b, "v"))
}

func newScope(tenant string, kind pipelines.Kind) store.DefinitionScope {
	return store.DefinitionScope{Tenant: tenant, Kind: string(kind)}
}

func convertDefinition(row store.Definition) client.Definition {
	return client.Definition{ID: row.ID, Version: row.Version, Digest: row.Digest, CreatedAt: row.CreatedAt}
}
