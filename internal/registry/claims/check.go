package claims

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/webhooks"
)

// writeBatchSize is the number of claims stored per transaction. It bounds how long other writes block.
const writeBatchSize = 100

// Checker checks claims against new versions of their sources.
type Checker struct {
	DB        *store.Store
	Documents *documents.Reader
	Subsets   *SubsetLoader
	Outbox    *webhooks.Outbox
	Now       func() time.Time
	// OnChecked is called after a transaction that may have enqueued webhook messages.
	OnChecked func()
}

// checkResult is the new state of a claim, and the webhook messages that it causes.
type checkResult struct {
	item     claimItem
	messages []webhooks.Message
}

// CheckDueClaims checks each claim against every unchecked version of its source, in order. Several replicas may
// call it concurrently.
func (c *Checker) CheckDueClaims(ctx context.Context) error {
	for {
		due, err := Collection.ListItemsDueAtVersion(ctx, c.DB.Reader, store.MaxPageSize)
		for versionRef, claims := range groupClaimsByRef(due, getDueVersionRef) {
			err = errors.Join(err, c.checkVersion(ctx, versionRef, claims))
		}
		if err != nil || len(due) == 0 {
			return err
		}
	}
}

// checkVersion checks claims against one version. If a baseline cannot be read, it still stores the other results.
func (c *Checker) checkVersion(ctx context.Context, versionRef store.Ref, claims []claimItem) error {
	version, err := c.DB.ResolveRef(ctx, versionRef)
	if err != nil {
		return err
	}
	candidate, err := c.Subsets.loadSubset(ctx, &version, collectCaseIDs(claims))
	if err != nil {
		return err
	}

	var results []checkResult
	for baselineRef, group := range groupClaimsByRef(claims, getBaselineRef) {
		groupResults, groupErr := c.checkGroup(ctx, baselineRef, group, &version, candidate)
		results = append(results, groupResults...)
		err = errors.Join(err, groupErr)
	}
	for batch := range slices.Chunk(results, writeBatchSize) {
		err = errors.Join(err, c.storeResults(ctx, version, batch))
	}
	return err
}

// checkGroup checks claims that share a baseline. On an error, it also returns the results computed before it.
func (c *Checker) checkGroup(
	ctx context.Context, baselineRef store.Ref, claims []claimItem, version *store.Record, candidate *caseSubset,
) (results []checkResult, err error) {
	record, err := c.Documents.ResolveRef(baselineRef)
	if err != nil {
		return nil, err
	}
	baseline, err := c.Subsets.loadBaselineSubset(ctx, record, collectCaseIDs(claims))
	if err != nil {
		return nil, err
	}
	for _, item := range claims {
		comparison, err := compareClaimedCases(baseline, candidate, item.Value.ClaimSpec)
		if err != nil {
			return results, err
		}
		results = append(results, c.applyComparison(item, version, comparison))
	}
	return results, nil
}

func (c *Checker) applyComparison(item claimItem, version *store.Record, comparison diff.Comparison) checkResult {
	claim := &item.Value
	claim.CheckedVersion = version.Version
	claim.Note = ""
	item.Due = int64(version.Version + 1)

	info := documents.NewInfo(version)
	reason := comparison.Reasons[0].Message
	var messages []webhooks.Message
	switch comparison.Verdict {
	case diff.Pass:
	case diff.Regressed:
		regression := client.Regression{Scorecard: info, Reason: reason, At: store.TruncateTime(c.Now())}
		for _, change := range slices.Concat(comparison.Cases.Broke, comparison.Cases.Flaky) {
			regression.Cases = append(regression.Cases, change.ID)
		}
		claim.Status = client.ClaimRegressed
		item.Due = 0
		messages = buildMessages(item.Tenant, *claim, regression, c.Outbox.ListWebhooks(item.Tenant))
		for _, message := range messages {
			regression.Deliveries = append(regression.Deliveries, message.Delivery)
		}
		droppedCount := max(0, len(claim.Regressions)-maxRegressions+1)
		claim.Regressions = append(claim.Regressions[droppedCount:], regression)
	default:
		claim.Note = info.Ref() + ": " + reason
	}
	return checkResult{item, messages}
}

// storeResults stores the results of checking claims against version. It skips a claim that a request or another
// replica changed after it was read.
func (c *Checker) storeResults(ctx context.Context, version store.Record, results []checkResult) error {
	defer c.OnChecked()
	return c.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, result := range results {
			err := Collection.Put(ctx, tx, result.item)
			if errors.Is(err, store.ErrConcurrentUpdate) {
				continue
			}
			if err != nil {
				return err
			}
			if result.item.Value.Status == client.ClaimRegressed {
				if err := tx.PinRecords(ctx, version); err != nil {
					return err
				}
			}
			for _, message := range result.messages {
				if err := c.Outbox.EnqueueMessage(ctx, tx, result.item.Tenant, message); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// groupClaimsByRef groups claims by a scorecard, so that each scorecard is parsed only once.
func groupClaimsByRef(claims []claimItem, getRef func(claimItem) store.Ref) map[store.Ref][]claimItem {
	groups := map[store.Ref][]claimItem{}
	for _, item := range claims {
		ref := getRef(item)
		groups[ref] = append(groups[ref], item)
	}
	return groups
}

func getDueVersionRef(item claimItem) store.Ref {
	return store.Ref{Scope: store.NewScorecardScope(item.Tenant), Source: item.Source, Version: int(item.Due)}
}

func getBaselineRef(item claimItem) store.Ref {
	return store.Ref{Scope: store.NewScorecardScope(item.Tenant), ID: item.Value.Baseline.ID()}
}

func collectCaseIDs(claims []claimItem) (ids []string) {
	for _, item := range claims {
		ids = append(ids, item.Value.Cases...)
	}
	return ids
}
