package store

import (
	"context"
	"strings"
	"time"
)

// Move is a row of a label's append-only history.
type Move struct {
	Label string
	To    Record
	// FromVersion is 0 for a label's first move.
	FromVersion int
	// Kind is "first", "passed", "override" or "rollback".
	Kind   string
	Reason string
	// DecisionID is empty if no gate ran.
	DecisionID string
	MovedAt    time.Time

	seq int64
}

func (m Move) buildLabelRef() Ref {
	return Ref{Scope: m.To.Scope, Source: m.To.Source, Label: m.Label}
}

const (
	moveColumns  = `m.seq, m.label, m.from_version, m.how, m.reason, m.decision, m.moved_at, ` + recordColumns
	selectLabels = `SELECT ` + moveColumns + ` FROM labels l CROSS JOIN moves m CROSS JOIN documents d
		WHERE m.seq = l.last_move AND d.seq = m.document AND l.tenant = $1`
	selectAllLabels      = selectLabels + ` AND (l.source, l.label) > ($2, $3) ORDER BY l.source, l.label LIMIT $4`
	selectLabelsOfSource = selectLabels + ` AND l.source = $2 AND l.label > $3 ORDER BY l.label LIMIT $4`
)

func scanMove(scan ScanFunc) (m Move, err error) {
	var movedAt int64
	m.To, err = scanRecord(func(recordFields ...any) error {
		moveFields := []any{&m.seq, &m.Label, &m.FromVersion, &m.Kind, &m.Reason, &m.DecisionID, &movedAt}
		return scan(append(moveFields, recordFields...)...)
	})
	m.MovedAt = time.UnixMilli(movedAt).UTC()
	return m, err
}

// GetLastMove returns the most recent move of label, or ErrNotFound.
func (r Reader) GetLastMove(ctx context.Context, label Ref) (Move, error) {
	if label.Kind != Scorecards {
		return Move{}, ErrNotFound
	}
	const query = selectLabels + ` AND l.source = $2 AND l.label = $3`
	return QueryOne(ctx, r, scanMove, query, label.Tenant, label.Source, label.Label)
}

// MoveLabel points move.Label to move.To, and pins that version.
func (tx *Tx) MoveLabel(ctx context.Context, move Move) error {
	if err := tx.PinRecords(ctx, move.To); err != nil {
		return err
	}
	label := move.buildLabelRef()
	seq, err := QueryOne(ctx, tx.Reader, ScanColumn[int64], `INSERT INTO moves
		(tenant, source, label, document, from_version, how, reason, decision, moved_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING seq`,
		label.Tenant, label.Source, label.Label, move.To.seq, move.FromVersion,
		move.Kind, move.Reason, move.DecisionID, move.MovedAt.UnixMilli())
	if err != nil {
		return err
	}

	tx.changedRefs = append(tx.changedRefs, label)
	_, err = tx.Exec(ctx, `INSERT INTO labels (tenant, source, label, last_move) VALUES ($1, $2, $3, $4)
		ON CONFLICT (tenant, source, label) DO UPDATE SET last_move = excluded.last_move`,
		label.Tenant, label.Source, label.Label, seq)
	return err
}

// HasEarlierMoveTo reports whether move's label pointed to record at any time before move.
func (r Reader) HasEarlierMoveTo(ctx context.Context, move Move, record Record) (bool, error) {
	const query = `SELECT EXISTS (SELECT 1 FROM moves WHERE document = $1 AND label = $2 AND seq < $3)`
	return QueryOne(ctx, r, ScanColumn[bool], query, record.seq, move.Label, move.seq)
}

// ListDocumentLabels returns the names of the labels that currently point to record.
func (r Reader) ListDocumentLabels(ctx context.Context, record Record) ([]string, error) {
	const query = `SELECT m.label FROM moves m WHERE m.document = $1
		AND m.seq = (SELECT last_move FROM labels l WHERE l.tenant = m.tenant AND l.source = m.source AND l.label = m.label)
		ORDER BY m.label`
	return QueryAll(ctx, r, ScanColumn[string], query, record.seq)
}

// ListLabels returns the last move of each label, sorted by source and label. An empty source matches all.
func (r Reader) ListLabels(
	ctx context.Context, tenant, source string, paging Paging,
) (page []Move, next string, err error) {
	cursorSource, cursorLabel, _ := strings.Cut(paging.Cursor, "@")
	query := selectAllLabels
	if source != "" {
		query = selectLabelsOfSource
		cursorSource = source
	}
	page, err = QueryAll(ctx, r, scanMove, query, tenant, cursorSource, cursorLabel, paging.Limit+1)
	page, next = trimPage(page, paging, func(last Move) string { return last.buildLabelRef().String() })
	return page, next, err
}

// ListMoves returns a page of label's history, newest first.
func (r Reader) ListMoves(ctx context.Context, label Ref, paging Paging) (page []Move, next string, err error) {
	upperBound, err := paging.parseDescendingCursor()
	if err != nil {
		return nil, "", err
	}
	const query = `SELECT ` + moveColumns + ` FROM moves m CROSS JOIN documents d
		WHERE d.seq = m.document AND m.tenant = $1 AND m.source = $2 AND m.label = $3 AND m.seq < $4
		ORDER BY m.seq DESC LIMIT $5`
	page, err = QueryAll(ctx, r, scanMove, query, label.Tenant, label.Source, label.Label, upperBound, paging.Limit+1)
	page, next = trimPage(page, paging, func(last Move) string { return formatSeqCursor(last.seq) })
	return page, next, err
}
