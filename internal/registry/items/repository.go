// Package items implements the operations that schedules, claims, releases and views have in common.
package items

import (
	"context"
	"errors"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/schema"
)

// Repository adds id validation, authorization and typed errors to a store.Collection.
type Repository[T any] struct {
	db         *store.Store
	collection store.Collection[T]
}

// UpdateFunc modifies item, which may be new, inside the transaction tx.
type UpdateFunc[T any] func(ctx context.Context, tx *store.Tx, item *store.Item[T]) error

// NewRepository returns a Repository for collection.
func NewRepository[T any](db *store.Store, collection store.Collection[T]) *Repository[T] {
	return &Repository[T]{db: db, collection: collection}
}

func validateID(id string) error {
	var problems schema.Problems
	validation.CheckName(&problems, "id", id)
	return problems.Err()
}

// GetItem returns the stored item, or an errdefs.NotFound error.
func (r *Repository[T]) GetItem(ctx context.Context, tenant, id string) (store.Item[T], error) {
	if err := validateID(id); err != nil {
		return store.Item[T]{}, err
	}
	item, err := r.collection.Get(ctx, r.db.Reader, tenant, id)
	if err == nil && item.IsNew() {
		err = errdefs.New(errdefs.NotFound, "%s %q not found in tenant %q", r.collection.Kind, id, tenant)
	}
	return item, err
}

// ListValues returns a page of tenant's values, sorted by id.
func (r *Repository[T]) ListValues(ctx context.Context, tenant string, paging store.Paging) (client.List[T], error) {
	page, next, err := r.collection.List(ctx, r.db.Reader, tenant, paging)
	list := client.List[T]{Items: make([]T, len(page)), Next: next}
	for i, item := range page {
		list.Items[i] = item.Value
	}
	return list, err
}

// UpsertItem reads or creates the item, calls update, and stores the result, in one transaction. If the existing
// item has a source, caller must be allowed to write that source.
func (r *Repository[T]) UpsertItem(
	ctx context.Context, caller auth.Caller, id string, update UpdateFunc[T],
) (value T, isNew bool, err error) {
	if err := validateID(id); err != nil {
		return value, false, err
	}
	err = r.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		item, err := r.collection.Get(ctx, tx.Reader, caller.Tenant, id)
		if err != nil {
			return err
		}
		if err := caller.AuthorizeOptionalSource(item.Source); err != nil {
			return err
		}
		if err := update(ctx, tx, &item); err != nil {
			return err
		}
		value = item.Value
		isNew = item.IsNew()
		return r.collection.Put(ctx, tx, item)
	})
	if errors.Is(err, store.ErrTooManyItems) {
		err = errdefs.New(errdefs.Conflict, "%v", err)
	}
	return value, isNew, err
}

// DeleteItem deletes an existing item. If it has a source, caller must be allowed to write that source.
func (r *Repository[T]) DeleteItem(ctx context.Context, caller auth.Caller, id string) error {
	item, err := r.GetItem(ctx, caller.Tenant, id)
	if err != nil {
		return err
	}
	if err := caller.AuthorizeOptionalSource(item.Source); err != nil {
		return err
	}
	return r.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return r.collection.Delete(ctx, tx, item.Tenant, item.ID)
	})
}
