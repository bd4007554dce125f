package store

import "context"

// A claim is due at a version of its source. Until that version exists, items.due holds the negated version, so
// that the partial index on due > 0 contains only the claims that can be checked.

func (tx *Tx) encodeDueVersion(ctx context.Context, tenant, source string, version int64) (int64, error) {
	newest, err := tx.GetNewestVersion(ctx, NewScorecardScope(tenant), source)
	if err != nil {
		return 0, err
	}
	if int64(newest.Version) < version {
		return -version, nil
	}
	return version, nil
}

func (tx *Tx) markClaimsDue(ctx context.Context, added *Record) error {
	_, err := tx.Exec(ctx, `UPDATE items SET due = -due WHERE source = $1 AND tenant = $2 AND kind = $3 AND due = $4`,
		added.Source, added.Tenant, ItemClaim, -added.Version)
	return err
}

// ListItemsDueAtVersion returns up to limit items, of any tenant, whose source has reached their Due version. Items that
// are due at the same version are adjacent. It applies only to ItemClaim.
func (c Collection[T]) ListItemsDueAtVersion(ctx context.Context, r Reader, limit int) ([]Item[T], error) {
	const query = selectItems + `AND due > 0 ORDER BY due, tenant, source LIMIT $2`
	return QueryAll(ctx, r, scanItem[T], query, c.Kind, limit)
}
