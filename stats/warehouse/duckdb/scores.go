package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/evalloop/evalloop/scorecard"
)

// scoreTable maintains store.scores.
type scoreTable struct{ database *database }

// ListScorecardIDs maps each source in store.scores to its scorecard ID. It implements warehouse.ScoreWriter.
func (t *scoreTable) ListScorecardIDs(ctx context.Context) (map[string]string, error) {
	ids := map[string]string{}
	var source, id string
	return ids, t.database.withTx(ctx, func(conn *sql.Conn) error {
		return scanRows(ctx, conn, `select distinct source, scorecard_id from store.scores`, []any{&source, &id}, func() { ids[source] = id })
	})
}

// ReplaceScores replaces the rows of card.Source in store.scores with the scores of card. It implements warehouse.ScoreWriter.
func (t *scoreTable) ReplaceScores(ctx context.Context, scorecardID string, version int, card *scorecard.Scorecard) error {
	var rows [][]driver.Value
	for _, score := range scorecard.DeduplicateScores(card.Scores) {
		var stderr driver.Value
		if score.Stderr != nil {
			stderr = *score.Stderr
		}
		rows = append(rows, []driver.Value{
			card.Source, version, scorecardID, card.GeneratedAt.Time,
			score.Model, score.Task, score.Metric, convertEmptyToNull(score.Language), convertEmptyToNull(score.Slice),
			score.Value, score.HigherIsBetter, score.N, stderr, score.MeasuredAt.Time,
		})
	}

	return t.database.withTx(ctx, func(conn *sql.Conn) error {
		if _, err := conn.ExecContext(ctx, `delete from store.scores where source = ?`, card.Source); err != nil {
			return err
		}
		return appendRows(conn, "scores", rows)
	})
}

func convertEmptyToNull(text string) driver.Value {
	if text == "" {
		return nil
	}
	return text
}
