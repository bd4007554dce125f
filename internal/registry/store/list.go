package store

import (
	"context"
	"strconv"
)

// DocumentFilter selects a page of documents. Versions and drafts are listed newest first.
type DocumentFilter struct {
	Scope
	Source string
	Drafts bool
	// Newest lists only the newest version of each source. It sorts by source name, so that a source which gains a
	// version between two pages is not skipped.
	Newest bool
	Paging
}

// ListDocuments returns one page and the cursor of the next, if any. Every page is a single index range scan, so
// its cost does not grow with the number of versions.
func (r Reader) ListDocuments(ctx context.Context, filter DocumentFilter) (page []Record, next string, err error) {
	query, args, err := filter.buildQuery()
	if err != nil {
		return nil, "", err
	}
	page, err = QueryAll(ctx, r, scanRecord, query, args...)
	page, next = trimPage(page, filter.Paging, filter.formatCursor)
	return page, next, err
}

func (f DocumentFilter) isSortedByVersion() bool {
	return f.Source != "" && !f.Drafts
}

func (f DocumentFilter) buildQuery() (query string, args []any, err error) {
	var cursor any = f.Cursor
	if !f.Newest {
		if cursor, err = f.parseDescendingCursor(); err != nil {
			return "", nil, err
		}
	}
	args = []any{f.Tenant, f.Kind, cursor, f.Limit + 1}
	var sourceCondition string
	if f.Source != "" {
		sourceCondition = ` AND d.source = $5`
		args = append(args, f.Source)
	}

	switch {
	case f.Newest && f.Source != "":
		query = selectNewest + ` AND s.source = $5 AND s.source > $3`
	case f.Newest:
		query = selectNewest + ` AND s.source > $3 ORDER BY s.source`
	case f.Drafts:
		query = selectInScope + sourceCondition + ` AND d.version = 0 AND d.seq < $3 ORDER BY d.seq DESC`
	case f.isSortedByVersion():
		query = selectInScope + sourceCondition + ` AND d.version > 0 AND d.version < $3 ORDER BY d.version DESC`
	default:
		query = selectInScope + ` AND d.version > 0 AND d.seq < $3 ORDER BY d.seq DESC`
	}
	return query + ` LIMIT $4`, args, nil
}

func (f DocumentFilter) formatCursor(last Record) string {
	switch {
	case f.Newest:
		return last.Source
	case f.isSortedByVersion():
		return strconv.Itoa(last.Version)
	}
	return formatSeqCursor(last.seq)
}

const selectEarlierVersions = selectInScope + ` AND d.source = $3 AND d.seq < $4 AND d.version > 0 AND d.case_count > 0
	AND NOT EXISTS (SELECT 1 FROM decisions WHERE candidate = d.seq AND verdict = 'regressed')
	ORDER BY d.seq DESC LIMIT $5`

// ListEarlierVersions returns up to limit versions of record's source that precede record and have cases, newest
// first. It excludes versions with a "regressed" decision, whose failures are not random variation.
func (r Reader) ListEarlierVersions(ctx context.Context, record Record, limit int) ([]Record, error) {
	return QueryAll(ctx, r, scanRecord, selectEarlierVersions,
		record.Tenant, record.Kind, record.Source, record.seq, limit)
}
