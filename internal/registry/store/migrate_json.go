package store

import (
	"context"

	"github.com/tidwall/gjson"
)

var jsonMigrations = map[int64]func(context.Context, *Tx) error{
	6: backfillRescoreRoots,
	7: backfillRegressionPins,
}

// backfillRescoreRoots sets runs.root for unpublished rescores, which have no revision to derive it from.
func backfillRescoreRoots(ctx context.Context, tx *Tx) error {
	const query = `SELECT id, state FROM runs WHERE root = id AND status <> 'succeeded'`
	return forEachJSONValue(ctx, tx, query, "rescoreOf", func(runID, rootID string) error {
		_, err := tx.Exec(ctx, `UPDATE runs SET root = $1 WHERE id = $2`, rootID, runID)
		return err
	})
}

// backfillRegressionPins pins every scorecard in which a claim regressed.
func backfillRegressionPins(ctx context.Context, tx *Tx) error {
	const query = `SELECT id, content FROM items WHERE kind = 'claim'`
	return forEachJSONValue(ctx, tx, query, "regressions.#.scorecard.scorecardId", func(_, scorecardID string) error {
		_, err := tx.Exec(ctx, `UPDATE documents SET cited = 1 WHERE id = $1`, scorecardID)
		return err
	})
}

// forEachJSONValue runs query, which selects an id and a JSON document, and calls visit with each string at the
// gjson path in each document.
func forEachJSONValue(ctx context.Context, tx *Tx, query, path string, visit func(id, value string) error) error {
	type match struct {
		id     string
		values []gjson.Result
	}
	matches, err := QueryAll(ctx, tx.Reader, func(scan ScanFunc) (m match, err error) {
		var document []byte
		err = scan(&m.id, &document)
		m.values = gjson.GetBytes(document, path).Array()
		return m, err
	}, query)
	if err != nil {
		return err
	}
	for _, m := range matches {
		for _, value := range m.values {
			if err := visit(m.id, value.Str); err != nil {
				return err
			}
		}
	}
	return nil
}
