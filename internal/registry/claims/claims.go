// Package claims stores claims, which assert that certain cases pass, and checks each new version of a claim's
// source against the claim's baseline scorecard.
package claims

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/items"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/internal/registry/webhooks"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// docs/claims.md documents these limits.
const (
	maxCases       = 1000
	maxRegressions = 20
)

// Collection holds the claims. An item's Due is the next version of its source to check, or 0 after a regression.
var Collection = store.Collection[client.Claim]{Kind: store.ItemClaim}

type claimItem = store.Item[client.Claim]

// Service stores claims.
type Service struct {
	*items.Repository[client.Claim]
	Documents *documents.Reader
	Subsets   *SubsetLoader
	Outbox    *webhooks.Outbox
	Now       func() time.Time
	// OnChanged is called after a claim may have become due.
	OnChanged func()
}

// PutClaim creates the claim id, or replaces its baseline. Every claimed case must pass in spec.Scorecard.
func (s *Service) PutClaim(
	ctx context.Context, caller auth.Caller, id string, spec client.ClaimSpec,
) (claim client.Claim, isNew bool, err error) {
	ref, err := s.parseSpec(caller.Tenant, spec)
	if err != nil {
		return claim, false, err
	}
	baseline, err := s.Documents.ResolveRef(ref)
	if err != nil {
		return claim, false, err
	}
	if spec.Source, err = resolveSource(spec, baseline); err != nil {
		return claim, false, err
	}
	if err := caller.AuthorizeWrite(spec.Source); err != nil {
		return claim, false, err
	}

	subset, err := s.Subsets.loadBaselineSubset(ctx, baseline, spec.Cases)
	if err != nil {
		return claim, false, err
	}
	if spec.Model, err = validateBaseline(subset, spec); err != nil {
		return claim, false, err
	}

	defer s.OnChanged()
	return s.UpsertItem(ctx, caller, id, func(ctx context.Context, tx *store.Tx, item *claimItem) error {
		return s.applySpec(ctx, tx, item, spec, baseline)
	})
}

func (s *Service) applySpec(
	ctx context.Context, tx *store.Tx, item *claimItem, spec client.ClaimSpec, baseline *store.Record,
) error {
	// Repeating the same request must not reset a claim that has regressed.
	existing := &item.Value
	if existing.Baseline.ID() == baseline.ID && existing.Source == spec.Source && existing.Model == spec.Model &&
		slices.Equal(existing.Cases, spec.Cases) {
		existing.ClaimSpec = spec
		return nil
	}

	newest, err := tx.GetNewestVersion(ctx, baseline.Scope, spec.Source)
	if err != nil {
		return err
	}
	checkedVersion := newest.Version
	isEarlierVersion := baseline.Source == spec.Source && 0 < baseline.Version && baseline.Version < newest.Version
	if isEarlierVersion || newest.CreatedAt.After(baseline.CreatedAt) {
		checkedVersion-- // The newest version is more recent than the baseline, so it must be checked.
	}

	item.Value = client.Claim{
		ID:             item.ID,
		ClaimSpec:      spec,
		Status:         client.ClaimHolding,
		Baseline:       documents.NewInfo(baseline),
		ClaimedAt:      store.TruncateTime(s.Now()),
		CheckedVersion: checkedVersion,
		Regressions:    existing.Regressions,
	}
	item.Source = spec.Source
	item.Due = int64(checkedVersion + 1)
	return tx.PinRecords(ctx, *baseline)
}

// parseSpec validates spec and returns the ref of its baseline.
func (s *Service) parseSpec(tenant string, spec client.ClaimSpec) (store.Ref, error) {
	var problems schema.Problems
	ref := documents.ParseRefField(&problems, "scorecard", store.NewScorecardScope(tenant), spec.Scorecard)
	validation.CheckText(&problems, "title", spec.Title)
	if len(spec.Cases) == 0 || len(spec.Cases) > maxCases {
		problems.Add("cases", "must list from 1 to %d case ids", maxCases)
	}
	if spec.Issue != "" && !isValidIssueURL(spec.Issue) {
		problems.Add("issue", "must be an http or https URL of at most %d bytes", validation.MaxTextBytes)
	}
	validation.CheckSource(&problems, "source", spec.Source)

	available := s.Outbox.ListWebhooks(tenant)
	for _, name := range spec.Webhooks {
		if !slices.Contains(available, name) {
			problems.Add("webhooks", "webhook %.80q is not in registry.webhooks; available webhooks: %s",
				name, cmp.Or(strings.Join(available, ", "), "none"))
		}
	}
	return ref, problems.Err()
}

func isValidIssueURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil || len(text) > validation.MaxTextBytes {
		return false
	}
	return address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

// resolveSource returns the source whose versions are checked: spec.Source, or by default that of baseline.
func resolveSource(spec client.ClaimSpec, baseline *store.Record) (string, error) {
	if spec.Source == "" && baseline.Version == 0 && baseline.Source == pipelines.DraftSource {
		return "", errdefs.NewFieldError("source",
			"is missing; it is required when the scorecard is a draft without a source")
	}
	source := cmp.Or(spec.Source, baseline.Source)
	if source == scorecard.LiveSource {
		return "", errdefs.NewFieldError("source", "must not be the live scorecard, which has no cases")
	}
	return source, nil
}

// validateBaseline checks that every case in spec passes in baseline, and returns the model of those trials.
func validateBaseline(baseline *caseSubset, spec client.ClaimSpec) (model string, err error) {
	trials := baseline.selectTrials(spec.Cases, spec.Model)
	if !haveSingleModel(trials) {
		return "", errdefs.NewFieldError("model",
			"is missing; it is required when the scorecard has these cases for several models")
	}
	hasPassed := map[string]bool{}
	hasFailed := map[string]bool{}
	for _, trial := range trials {
		model = trial.Model
		switch trial.Verdict {
		case scorecard.Pass:
			hasPassed[trial.ID] = true
		case scorecard.Fail:
			hasFailed[trial.ID] = true
		}
	}

	var problems schema.Problems
	for i, id := range spec.Cases {
		path := fmt.Sprintf("cases[%d]", i)
		switch {
		case hasFailed[id]:
			problems.Add(path, "case %.80q has a failed trial in the scorecard; every trial of a claimed case must pass", id)
		case !hasPassed[id]:
			problems.Add(path, "case %.80q has no passed trial in the scorecard", id)
		}
	}
	return model, problems.Err()
}
