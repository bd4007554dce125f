package store

import (
	"context"
	"time"
)

// Revision records one scoring of a run's answers: the run itself, or a rescore. Revisions are append-only.
type Revision struct {
	// Number starts at 1. AddRevision assigns it.
	Number       int
	ScorecardID  string
	ScoresDigest string
	CreatedAt    time.Time
}

// AddRevision appends revision to the revisions of the run rootID.
func (tx *Tx) AddRevision(ctx context.Context, rootID string, revision Revision) error {
	_, err := tx.Exec(ctx, `INSERT INTO revisions (run, revision, scorecard, scores_digest, created_at)
		VALUES ($1, (SELECT count(*) + 1 FROM revisions WHERE run = $5), $2, $3, $4)`,
		rootID, revision.ScorecardID, revision.ScoresDigest, revision.CreatedAt.UnixMilli(), rootID)
	return err
}

// ListRevisions returns the revisions of the run rootID, oldest first.
func (r Reader) ListRevisions(ctx context.Context, rootID string) ([]Revision, error) {
	const query = `SELECT revision, scorecard, scores_digest, created_at FROM revisions WHERE run = $1 ORDER BY revision`
	return QueryAll(ctx, r, scanRevision, query, rootID)
}

func scanRevision(scan ScanFunc) (revision Revision, err error) {
	var createdAt int64
	err = scan(&revision.Number, &revision.ScorecardID, &revision.ScoresDigest, &createdAt)
	revision.CreatedAt = time.UnixMilli(createdAt).UTC()
	return revision, err
}
