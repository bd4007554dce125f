package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/claims"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/scorecard"
)

// databaseSize describes a registry in which the sources stored one version per minute, in round-robin order.
// Per 10 versions it has a draft, a run, a gate decision, a label and a move of the label "production".
// Per 20 versions it has a claim on an idle source, and per 100 versions a claim on claimedSource.
type databaseSize struct{ versionCount, sourceCount int }

// countActiveClaims returns the number of claims on claimedSource.
func (s databaseSize) countActiveClaims() int { return s.versionCount / 100 }

const (
	// liveVersionCount is 61 minutes of live scorecards, so that one minute of them is due for downsampling.
	liveVersionCount = 3660

	claimedSource    = "with-claims"
	claimedCaseCount = 5000
	// claimBaselineCount is the number of versions of claimedSource that the claims use as baselines.
	claimBaselineCount = 10
)

var scorecardScope = store.Scope{Tenant: "default", Kind: store.Scorecards}

// seedDatabase stores the first version of each source and copies it in SQL, because pushing every version takes minutes.
func seedDatabase(ctx context.Context, db *store.Store, size databaseSize, now time.Time) error {
	return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for i := range size.sourceCount {
			createdAt := now.Add(time.Duration(i-size.versionCount) * time.Minute)
			if _, err := insertScorecard(ctx, tx, newScorecard(formatSourceName(i), 0, 0), createdAt); err != nil {
				return err
			}
		}
		liveStart := now.Add(-liveVersionCount * time.Second)
		if _, err := insertScorecard(ctx, tx, newScorecard(scorecard.LiveSource, 0, 0), liveStart); err != nil {
			return err
		}

		for _, statement := range buildSeedStatements(size, now) {
			if _, err := tx.Exec(ctx, statement); err != nil {
				return fmt.Errorf("executing %s: %w", statement, err)
			}
		}
		return seedClaims(ctx, tx, size, now)
	})
}

func buildSeedStatements(size databaseSize, now time.Time) []string {
	const isSuite, isLive = `source LIKE 'suite-%'`, `source = 'lodestone-live'`
	// SQLite and PostgreSQL have different blob literals.
	emptyJSONBlob := `x'7b7d'`
	if postgresURL != "" {
		emptyJSONBlob = `'{}'`
	}
	versionsPerSource := size.versionCount / size.sourceCount

	return []string{
		buildCopyStatement(isSuite, "n + 1", versionsPerSource-1, time.Duration(size.sourceCount)*time.Minute, "a"),
		buildCopyStatement(isSuite, "0", versionsPerSource/10, 0, "b"),
		buildCopyStatement(isLive, "n + 1", liveVersionCount-1, time.Second, "c"),
		`INSERT INTO parts (document, part, content)
			SELECT d.seq, p.part, p.content FROM sources s CROSS JOIN parts p CROSS JOIN documents d
			WHERE p.document = s.document AND d.tenant = s.tenant AND d.kind = s.kind AND d.source = s.source
				AND d.version > 1 AND d.version > 0`,
		`INSERT INTO parts (document, part, content)
			SELECT d.seq, p.part, p.content FROM documents d CROSS JOIN sources s CROSS JOIN parts p
			WHERE p.document = s.document AND d.tenant = s.tenant AND d.kind = s.kind AND d.source = s.source AND d.version = 0`,
		`INSERT INTO runs (id, root, tenant, source, draft, schedule, status, finished_at, state)
			SELECT id, id, tenant, source, 1, '', 'succeeded', ` + fmt.Sprint(now.UnixMilli()) + `, ` + emptyJSONBlob + `
			FROM documents WHERE version = 0`,
		`INSERT INTO revisions (run, revision, scorecard, scores_digest, created_at) SELECT id, 1, id, '', 0 FROM runs`,
		`INSERT INTO decisions (id, tenant, baseline, candidate, verdict, summary, comparison)
			SELECT 'dc_' || d.seq, d.tenant, d.seq, s.document, 'pass', ` + emptyJSONBlob + `, ` + emptyJSONBlob + `
			FROM documents d CROSS JOIN sources s
			WHERE d.tenant = s.tenant AND d.kind = s.kind AND d.source = s.source AND d.version = 0`,
		buildMovesStatement(`'v' || version`, isSuite),
		buildMovesStatement(`'production'`, isSuite),
		`INSERT INTO labels (tenant, source, label, last_move)
			SELECT tenant, source, label, max(seq) FROM moves GROUP BY tenant, source, label`,
		`UPDATE sources SET document = (SELECT seq FROM documents d
			WHERE d.tenant = sources.tenant AND d.kind = sources.kind AND d.source = sources.source AND d.version > 0
			ORDER BY d.version DESC LIMIT 1)`,
	}
}

// buildCopyStatement returns SQL that inserts count copies of each first version that matches condition. Copy n has the
// version versionExpr, is created n intervals later, and has an id that is made unique by idInfix and n.
func buildCopyStatement(condition, versionExpr string, count int, interval time.Duration, idInfix string) string {
	return fmt.Sprintf(`WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
		INSERT INTO documents (id, tenant, kind, source, version, digest, fingerprint, generated_at, created_at, row_count, case_count)
		SELECT 'sc_' || substr(d.id, 4, 12) || '%s' || n, tenant, kind, source, %s, digest, fingerprint, generated_at,
			created_at + n * %d, row_count, case_count
		FROM documents d CROSS JOIN numbers WHERE version = 1 AND %s ORDER BY n, seq`,
		count, idInfix, versionExpr, interval.Milliseconds(), condition)
}

// buildMovesStatement returns SQL that moves the label labelExpr to every tenth version that matches condition.
func buildMovesStatement(labelExpr, condition string) string {
	return `INSERT INTO moves (tenant, source, label, document, from_version, how, reason, decision, moved_at)
		SELECT tenant, source, ` + labelExpr + `, seq, 0, 'passed', '', '', created_at
		FROM documents WHERE version % 10 = 5 AND ` + condition + ` ORDER BY seq`
}

func seedClaims(ctx context.Context, tx *store.Tx, size databaseSize, now time.Time) error {
	var baselines []client.DocumentInfo
	for i := range claimBaselineCount {
		record, err := insertScorecard(ctx, tx, newScorecard(claimedSource, i, claimedCaseCount), now)
		if err != nil {
			return err
		}
		baselines = append(baselines, client.DocumentInfo{ScorecardID: record.ID, Source: record.Source, Version: record.Version})
	}

	for i := range size.countActiveClaims() {
		caseIDs := []string{formatCaseID(i % claimedCaseCount)}
		claim := client.Claim{
			ID:             formatClaimID(i),
			ClaimSpec:      client.ClaimSpec{Source: claimedSource, Model: formatModelName(0), Cases: caseIDs},
			Status:         client.ClaimHolding,
			Baseline:       baselines[i%claimBaselineCount],
			CheckedVersion: claimBaselineCount,
		}
		item := store.Item[client.Claim]{
			Tenant: scorecardScope.Tenant, ID: claim.ID, Source: claimedSource, Due: claimBaselineCount + 1, Value: claim,
		}
		if err := claims.Collection.Put(ctx, tx, item); err != nil {
			return err
		}
	}

	// The remaining claims are copies on sources that receive no push.
	idleClaimCount := min(size.versionCount/20, store.MaxItems/2)
	_, err := tx.Exec(ctx, `INSERT INTO items (tenant, kind, id, source, due, content)
		SELECT i.tenant, i.kind, d.id, d.source, i.due, i.content FROM items i CROSS JOIN documents d
		WHERE i.id = $1 AND d.version = 0 AND d.source != $2 LIMIT $3`, formatClaimID(0), activeSource, idleClaimCount)
	return err
}

func insertScorecard(ctx context.Context, tx *store.Tx, card *scorecard.Scorecard, createdAt time.Time) (store.Record, error) {
	withoutCases := *card
	withoutCases.Cases = nil
	body, bodyErr := withoutCases.MarshalJSON()
	cases, casesErr := json.Marshal(card.Cases)
	if err := errors.Join(bodyErr, casesErr); err != nil {
		return store.Record{}, err
	}

	digest := store.NewRandomID("sha256:")
	document := store.Document{
		Summary: store.Summary{
			Scope: scorecardScope, Source: card.Source, Digest: digest, Fingerprint: digest,
			GeneratedAt: card.GeneratedAt, RowCount: len(card.Scores), CaseCount: len(card.Cases),
		},
		Parts: map[store.Part]store.Compressed{store.PartBody: store.Compress(body)},
	}
	if len(card.Cases) > 0 {
		document.Parts[store.PartCases] = store.Compress(cases)
	}
	record, _, err := tx.AddDocument(ctx, document, createdAt)
	return record, err
}
