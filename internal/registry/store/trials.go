package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/schema"
)

// trialsPerStatement is a trade-off: larger batches save round trips to PostgreSQL, but the SQLite driver is slow
// to bind more parameters.
const trialsPerStatement = 24

// TrialBatch holds encoded trials, as the statement arguments of each row.
type TrialBatch [][]any

// EncodeTrials encodes the last state of each trial, because one upsert cannot write the same row twice.
func EncodeTrials(trials []pipelines.Trial) (TrialBatch, error) {
	type trialKey struct {
		caseID string
		number int
	}
	var batch TrialBatch
	indexes := make(map[trialKey]int, len(trials))
	for i := range trials {
		trial := &trials[i]
		content, err := schema.Marshal(trial)
		if err != nil {
			return nil, err
		}
		key := trialKey{trial.Case, trial.Number}
		row := []any{trial.Case, trial.Number, string(trial.Verdict), trial.CostUSD + trial.UnconfirmedUSD, content}
		if index, isDuplicate := indexes[key]; isDuplicate {
			batch[index] = row
			continue
		}
		indexes[key] = len(batch)
		batch = append(batch, row)
	}
	return batch, nil
}

// UpsertTrials stores trials of run, replacing their earlier states. model is empty unless run is a sweep.
func (tx *Tx) UpsertTrials(ctx context.Context, run Run, model string, batch TrialBatch) error {
	for chunk := range slices.Chunk(batch, trialsPerStatement) {
		args := []any{run.seq, model}
		tuples := make([]string, len(chunk))
		for i, row := range chunk {
			n := len(args)
			tuples[i] = fmt.Sprintf("($1, $2, $%d, $%d, $%d, $%d, $%d)", n+1, n+2, n+3, n+4, n+5)
			args = append(args, row...)
		}
		_, err := tx.Exec(ctx, `INSERT INTO trials (run, model, case_id, number, verdict, cost_usd, content)
			VALUES `+strings.Join(tuples, ", ")+` ON CONFLICT (run, model, case_id, number)
			DO UPDATE SET verdict = excluded.verdict, cost_usd = excluded.cost_usd, content = excluded.content`, args...)
		if err != nil {
			return err
		}
	}
	return nil
}

// Trial is a row of the trials table.
type Trial struct {
	pipelines.Trial
	// Model is empty unless the run is a sweep.
	Model string

	seq int64
}

// TrialFilter selects trials. An empty field matches any value.
type TrialFilter struct {
	Verdicts []string
	CaseID   string
}

const selectTrials = `SELECT seq, model, content FROM trials WHERE run = $1 `

func scanTrial(scan ScanFunc) (trial Trial, err error) {
	var content []byte
	if err := scan(&trial.seq, &trial.Model, &content); err != nil {
		return trial, err
	}
	err = json.Unmarshal(content, &trial.Trial)
	return trial, err
}

// LoadJournal returns all trials of run for model, sorted by case and trial number.
func (r Reader) LoadJournal(ctx context.Context, run Run, model string) ([]pipelines.Trial, error) {
	// Paging keeps each query within readTimeout.
	const pageSize = 20_000
	const query = selectTrials + `AND model = $2 AND (case_id, number) > ($3, $4) ORDER BY case_id, number LIMIT $5`

	var trials []pipelines.Trial
	var last pipelines.Trial
	for {
		page, err := QueryAll(ctx, r, scanTrial, query, run.seq, model, last.Case, last.Number, pageSize)
		for _, row := range page {
			trials = append(trials, row.Trial)
		}
		if err != nil || len(page) < pageSize {
			return trials, err
		}
		last = trials[len(trials)-1]
	}
}

// SumCostOfOtherModels returns the confirmed and unconfirmed cost, in USD, of run's trials for all other models.
func (r Reader) SumCostOfOtherModels(ctx context.Context, run Run, model string) (float64, error) {
	const query = `SELECT coalesce(sum(cost_usd), 0) FROM trials WHERE run = $1 AND model <> $2`
	return QueryOne(ctx, r, ScanColumn[float64], query, run.seq, model)
}

// ListTrials returns a page of run's trials, oldest first.
func (r Reader) ListTrials(
	ctx context.Context, run Run, filter TrialFilter, paging Paging,
) (page []Trial, next string, err error) {
	lowerBound, err := strconv.ParseInt(cmp.Or(paging.Cursor, "0"), 10, 64)
	if err != nil {
		return nil, "", ErrInvalidCursor
	}
	query := selectTrials + `AND seq > $2`
	args := []any{run.seq, lowerBound, paging.Limit + 1}
	if filter.CaseID != "" {
		query += ` AND case_id = $4`
		args = append(args, filter.CaseID)
	}
	if len(filter.Verdicts) > 0 {
		placeholders := make([]string, len(filter.Verdicts))
		for i, verdict := range filter.Verdicts {
			args = append(args, verdict)
			placeholders[i] = "$" + strconv.Itoa(len(args))
		}
		query += ` AND verdict IN (` + strings.Join(placeholders, ", ") + `)`
	}

	page, err = QueryAll(ctx, r, scanTrial, query+` ORDER BY seq LIMIT $3`, args...)
	page, next = trimPage(page, paging, func(last Trial) string { return formatSeqCursor(last.seq) })
	return page, next, err
}
