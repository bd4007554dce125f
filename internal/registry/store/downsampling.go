package store

import (
	"context"
	"slices"
	"time"

	"github.com/evalloop/evalloop/scorecard"
)

const (
	day = 24 * time.Hour

	fullRetention   = time.Hour
	hourlyRetention = 30 * day

	// downsamplingBatchSize is the number of versions deleted per transaction. It bounds how long other writes block.
	downsamplingBatchSize = 200
)

// protectedCondition matches a document d that must never be downsampled: it is pinned, or its source's newest version.
// The DELETE statement itself evaluates it, so a version that is pinned during downsampling is not deleted.
const protectedCondition = `(d.cited = 1 OR EXISTS (SELECT 1 FROM sources s
	WHERE s.tenant = d.tenant AND s.kind = d.kind AND s.source = d.source AND s.document = d.seq))`

// selectSuperseded selects the versions created before $3 that have a successor in the same UTC hour ($4), and
// those created before $5 that have a successor in the same UTC day ($6).
const selectSuperseded = `SELECT ` + recordColumns + ` FROM (
		SELECT *, LEAD(created_at) OVER (PARTITION BY tenant ORDER BY version) AS followed_at
		FROM documents WHERE kind = $1 AND source = $2 AND version > 0
	) d WHERE d.cited = 0 AND (
		(d.created_at < $3 AND d.created_at / $4 = d.followed_at / $4) OR
		(d.created_at < $5 AND d.created_at / $6 = d.followed_at / $6))`

func (r Record) isDownsamplable() bool {
	return r.Kind == Scorecards && r.Source == scorecard.LiveSource && r.Version > 0
}

// PinRecords permanently exempts records from downsampling, and their trials from expiry. It returns ErrDownsampled if one
// of them is already deleted.
func (tx *Tx) PinRecords(ctx context.Context, records ...Record) error {
	for _, record := range records {
		rowCount, err := tx.Exec(ctx, `UPDATE documents SET cited = 1 WHERE seq = $1`, record.seq)
		if err != nil {
			return err
		}
		if rowCount == 0 {
			return ErrDownsampled
		}
	}
	return nil
}

// DownsampleLiveVersions downsamples the history of the live scorecard. It retains every version for an hour, then the
// last of each hour for 30 days, then the last of each day. Several replicas may call it concurrently.
func (s *Store) DownsampleLiveVersions(ctx context.Context, now time.Time) (deletedCount int, err error) {
	superseded, err := QueryAll(ctx, s.Reader, scanRecord, selectSuperseded, Scorecards, scorecard.LiveSource,
		now.Add(-fullRetention).UnixMilli(), time.Hour.Milliseconds(),
		now.Add(-hourlyRetention).UnixMilli(), day.Milliseconds())
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(superseded, downsamplingBatchSize) {
		if err := ctx.Err(); err != nil {
			return deletedCount, err
		}
		count, err := s.deleteUnprotectedVersions(ctx, batch)
		if err != nil {
			return deletedCount, err
		}
		deletedCount += count
	}
	return deletedCount, nil
}

func (s *Store) deleteUnprotectedVersions(ctx context.Context, records []Record) (deletedCount int, err error) {
	err = s.Write(ctx, func(ctx context.Context, tx *Tx) error {
		for _, record := range records {
			rowCount, err := tx.Exec(ctx,
				`DELETE FROM documents AS d WHERE d.seq = $1 AND NOT `+protectedCondition, record.seq)
			if err != nil {
				return err
			}
			if rowCount > 0 {
				deletedCount++
				tx.changedRefs = append(tx.changedRefs, record.listRefs()...)
			}
		}
		return nil
	})
	return deletedCount, err
}
