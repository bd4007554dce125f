package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// MaxItems limits the number of items of each kind per tenant. It does not apply to ItemDelivery.
const MaxItems = 10_000

// ItemKind is the value of the items.kind column.
type ItemKind string

// The kinds of item.
const (
	ItemSchedule ItemKind = "schedule"
	ItemClaim    ItemKind = "claim"
	ItemRelease  ItemKind = "release"
	ItemView     ItemKind = "view"
	ItemDelivery ItemKind = "delivery"
)

// Collection accesses the items of one kind: small, mutable values of type T, stored as JSON by tenant and id.
type Collection[T any] struct {
	Kind ItemKind
}

// Item is a row of a Collection.
type Item[T any] struct {
	Tenant, ID, Source string
	// Due is when a background job must process the item, or 0 for never. It is a Unix time in milliseconds or,
	// for ItemClaim, a version of Source.
	Due   int64
	Value T

	// original is the JSON that was read, for optimistic concurrency control. It is nil for a new item.
	original []byte
}

// IsNew reports whether the item was not read from the database.
func (i Item[T]) IsNew() bool { return i.original == nil }

const selectItems = `SELECT i.tenant, i.id, i.source, abs(i.due), i.content FROM items i WHERE i.kind = $1 `

func scanItem[T any](scan ScanFunc) (item Item[T], err error) {
	if err := scan(&item.Tenant, &item.ID, &item.Source, &item.Due, &item.original); err != nil {
		return item, err
	}
	err = json.Unmarshal(item.original, &item.Value)
	return item, err
}

// Get returns the stored item or, if there is none, a new item with that tenant and id.
func (c Collection[T]) Get(ctx context.Context, r Reader, tenant, id string) (Item[T], error) {
	item, err := QueryOne(ctx, r, scanItem[T], selectItems+`AND tenant = $2 AND id = $3`, c.Kind, tenant, id)
	if errors.Is(err, ErrNotFound) {
		return Item[T]{Tenant: tenant, ID: id}, nil
	}
	return item, err
}

// Put stores item. It returns ErrConcurrentUpdate if the row was changed, created or deleted since item was read.
func (c Collection[T]) Put(ctx context.Context, tx *Tx, item Item[T]) error {
	current, err := c.Get(ctx, tx.Reader, item.Tenant, item.ID)
	if err != nil {
		return err
	}
	if !bytes.Equal(current.original, item.original) {
		return ErrConcurrentUpdate
	}
	if item.IsNew() && c.Kind != ItemDelivery {
		if err := c.checkItemLimit(ctx, tx, item.Tenant); err != nil {
			return err
		}
	}

	content, err := json.Marshal(item.Value)
	if err != nil {
		return err
	}
	if c.Kind == ItemClaim {
		if item.Due, err = tx.encodeDueVersion(ctx, item.Tenant, item.Source, item.Due); err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, `INSERT INTO items (tenant, kind, id, source, due, content) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (tenant, kind, id) DO UPDATE SET source = excluded.source, due = excluded.due, content = excluded.content`,
		item.Tenant, c.Kind, item.ID, item.Source, item.Due, content)
	return err
}

func (c Collection[T]) checkItemLimit(ctx context.Context, tx *Tx, tenant string) error {
	const query = `SELECT count(*) FROM items WHERE tenant = $1 AND kind = $2`
	count, err := QueryOne(ctx, tx.Reader, ScanColumn[int], query, tenant, c.Kind)
	if err != nil {
		return err
	}
	if count >= MaxItems {
		return fmt.Errorf("cannot create another %s: %w", c.Kind, ErrTooManyItems)
	}
	return nil
}

// Delete deletes an item if it exists.
func (c Collection[T]) Delete(ctx context.Context, tx *Tx, tenant, id string) error {
	_, err := tx.Exec(ctx, `DELETE FROM items WHERE tenant = $1 AND kind = $2 AND id = $3`, tenant, c.Kind, id)
	return err
}

// List returns a page of tenant's items, sorted by id.
func (c Collection[T]) List(
	ctx context.Context, r Reader, tenant string, paging Paging,
) (page []Item[T], next string, err error) {
	const query = selectItems + `AND tenant = $2 AND id > $3 ORDER BY id LIMIT $4`
	page, err = QueryAll(ctx, r, scanItem[T], query, c.Kind, tenant, paging.Cursor, paging.Limit+1)
	page, next = trimPage(page, paging, func(last Item[T]) string { return last.ID })
	return page, next, err
}

// ListItemsBySource returns all of tenant's items with the given source, sorted by id.
func (c Collection[T]) ListItemsBySource(ctx context.Context, r Reader, tenant, source string) ([]Item[T], error) {
	const query = selectItems + `AND tenant = $2 AND source = $3 ORDER BY id`
	return QueryAll(ctx, r, scanItem[T], query, c.Kind, tenant, source)
}

// ListItemsDueAtTime returns up to limit items, of any tenant, whose Due time is not after now.
func (c Collection[T]) ListItemsDueAtTime(ctx context.Context, r Reader, now time.Time, limit int) ([]Item[T], error) {
	const query = selectItems + `AND due > 0 AND due <= $2 ORDER BY due LIMIT $3`
	return QueryAll(ctx, r, scanItem[T], query, c.Kind, now.UnixMilli(), limit)
}
