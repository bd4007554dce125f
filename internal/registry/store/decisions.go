package store

import "context"

// Decision is the immutable result of a gate, ready to be stored.
type Decision struct {
	ID      string
	Verdict string
	// Summary is the decision without its comparison, as JSON.
	Summary []byte
	// Comparison is the gate's full result, as JSON.
	Comparison Compressed
	// Baseline is nil if the gate had no baseline.
	Baseline  *Record
	Candidate *Record
	History   []Record
}

// AddDecision stores decision, and pins its baseline, candidate and history.
func (tx *Tx) AddDecision(ctx context.Context, decision Decision) error {
	var baselineSeq *int64
	pinnedRecords := append([]Record{*decision.Candidate}, decision.History...)
	if decision.Baseline != nil {
		baselineSeq = &decision.Baseline.seq
		pinnedRecords = append(pinnedRecords, *decision.Baseline)
	}
	if err := tx.PinRecords(ctx, pinnedRecords...); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `INSERT INTO decisions (id, tenant, baseline, candidate, verdict, summary, comparison)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		decision.ID, decision.Candidate.Tenant, baselineSeq, decision.Candidate.seq,
		decision.Verdict, decision.Summary, []byte(decision.Comparison))
	return err
}

// With "=" in place of BETWEEN, PostgreSQL may scan all later decisions in primary key order.
const selectDecisionSummaries = `SELECT summary FROM (
	SELECT * FROM (SELECT seq, summary FROM decisions WHERE baseline BETWEEN $1 AND $1
		ORDER BY baseline DESC, seq DESC LIMIT $2) b UNION
	SELECT * FROM (SELECT seq, summary FROM decisions WHERE candidate BETWEEN $1 AND $1
		ORDER BY candidate DESC, seq DESC LIMIT $2) c
) either ORDER BY seq DESC LIMIT $2`

// ListDecisionSummaries returns the Summary of the last limit decisions in which record was the baseline or the
// candidate, newest first.
func (r Reader) ListDecisionSummaries(ctx context.Context, record Record, limit int) ([][]byte, error) {
	return QueryAll(ctx, r, ScanColumn[[]byte], selectDecisionSummaries, record.seq, limit)
}

// ReadDecision returns a decision's summary and comparison as JSON, or ErrNotFound.
func (r Reader) ReadDecision(ctx context.Context, tenant, id string) (summary, comparison []byte, err error) {
	compressed, err := QueryOne(ctx, r, func(scan ScanFunc) (compressed []byte, err error) {
		err = scan(&summary, &compressed)
		return compressed, err
	}, `SELECT summary, comparison FROM decisions WHERE tenant = $1 AND id = $2`, tenant, id)
	if err != nil {
		return nil, nil, err
	}
	comparison, err = Compressed(compressed).Decompress()
	return summary, comparison, err
}
