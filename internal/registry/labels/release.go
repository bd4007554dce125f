package labels

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/items"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/schema"
)

// maxReleaseGates is documented in docs/claims.md.
const maxReleaseGates = 50

type releaseItem = store.Item[client.Release]

// Releases stores releases: named sets of gates that must all pass.
type Releases struct {
	*items.Repository[client.Release]
	gate *Gate
	now  func() time.Time
}

// NewReleases returns the release service.
func NewReleases(db *store.Store, gate *Gate, now func() time.Time) *Releases {
	collection := store.Collection[client.Release]{Kind: store.ItemRelease}
	return &Releases{Repository: items.NewRepository(db, collection), gate: gate, now: now}
}

// PutRelease runs the gates of spec and stores the result. It replaces a blocked release. A passed or overridden
// release is immutable: the same versions and policies return it unchanged, and any others are an errdefs.Conflict.
func (r *Releases) PutRelease(
	ctx context.Context, caller auth.Caller, id string, spec client.ReleaseSpec,
) (stored client.Release, isNew bool, err error) {
	if err := validateRelease(id, spec); err != nil {
		return stored, false, err
	}
	release, decisionRows, err := r.evaluateGates(ctx, caller, id, spec)
	if err != nil {
		return stored, false, err
	}

	return r.UpsertItem(ctx, caller, id, func(ctx context.Context, tx *store.Tx, item *releaseItem) error {
		existing := item.Value
		if !item.IsNew() && existing.Status != client.ReleaseBlocked {
			if haveSameInputs(existing, release) {
				return nil
			}
			return errdefs.New(errdefs.Conflict,
				"release %q has status %s for different versions or policies, and is immutable; use a new id", id, existing.Status)
		}
		if err := authorizeRelease(caller, existing); err != nil {
			return err
		}
		for _, row := range decisionRows {
			if err := tx.AddDecision(ctx, row); err != nil {
				return err
			}
		}
		item.Value = release
		return nil
	})
}

// OverrideRelease approves a blocked release and records reason. Repeating it with the same reason is a no-op.
func (r *Releases) OverrideRelease(ctx context.Context, caller auth.Caller, id, reason string) (client.Release, error) {
	var problems schema.Problems
	validation.CheckText(&problems, "reason", reason)
	if reason == "" {
		problems.Add("reason", "is missing; an override requires a reason")
	}
	validation.CheckName(&problems, "id", id)
	if err := problems.Err(); err != nil {
		return client.Release{}, err
	}
	if _, err := r.GetItem(ctx, caller.Tenant, id); err != nil {
		return client.Release{}, err
	}

	release, _, err := r.UpsertItem(ctx, caller, id, func(_ context.Context, _ *store.Tx, item *releaseItem) error {
		release := &item.Value
		if err := authorizeRelease(caller, *release); err != nil {
			return err
		}
		if release.Override != nil && release.Override.Reason == reason {
			return nil
		}
		if release.Status != client.ReleaseBlocked {
			return errdefs.New(errdefs.Conflict, "release %q has status %s; only a blocked release can be overridden",
				id, release.Status)
		}
		release.Status = client.ReleaseOverridden
		release.Override = &client.ReleaseOverride{
			Reason: reason,
			By:     caller.Token.Name,
			At:     store.TruncateTime(r.now()),
		}
		return nil
	})
	return release, err
}

func validateRelease(id string, spec client.ReleaseSpec) error {
	var problems schema.Problems
	validation.CheckName(&problems, "id", id)
	validation.CheckText(&problems, "title", spec.Title)
	if len(spec.Gates) == 0 || len(spec.Gates) > maxReleaseGates {
		problems.Add("gates", "must list from 1 to %d gates", maxReleaseGates)
	}
	return problems.Err()
}

// evaluateGates returns the release that spec yields now, and its decisions, without storing them.
func (r *Releases) evaluateGates(
	ctx context.Context, caller auth.Caller, id string, spec client.ReleaseSpec,
) (client.Release, []store.Decision, error) {
	release := client.Release{
		ID:          id,
		ReleaseSpec: spec,
		Status:      client.ReleasePassed,
		CheckedAt:   store.TruncateTime(r.now()),
	}
	var rows []store.Decision
	for i, request := range spec.Gates {
		decision, err := r.gate.evaluateRequest(ctx, caller, request)
		if err != nil {
			return client.Release{}, nil, errdefs.PrefixPaths(fmt.Sprintf("gates[%d]", i), err)
		}
		rows = append(rows, decision.row)
		release.Decisions = append(release.Decisions, decision.result.Decision)
		if !decision.result.Decision.Passed {
			release.Status = client.ReleaseBlocked
		}
	}
	return release, rows, nil
}

// haveSameInputs reports whether a and b gated the same versions with the same policies.
func haveSameInputs(a, b client.Release) bool {
	haveSamePolicy := func(x, y client.GateRequest) bool {
		// Both policies were decoded from JSON, so marshaling cannot fail.
		first, _ := json.Marshal(x.Policy)
		second, _ := json.Marshal(y.Policy)
		return bytes.Equal(first, second)
	}
	haveSameVersions := func(x, y client.Decision) bool {
		return x.Candidate == y.Candidate && reflect.DeepEqual(x.Baseline, y.Baseline)
	}
	return slices.EqualFunc(a.Gates, b.Gates, haveSamePolicy) &&
		slices.EqualFunc(a.Decisions, b.Decisions, haveSameVersions)
}

// authorizeRelease returns an error unless caller may label the source of each of release's candidates.
func authorizeRelease(caller auth.Caller, release client.Release) error {
	for _, decision := range release.Decisions {
		if err := caller.AuthorizeLabel(decision.Candidate.Source); err != nil {
			return err
		}
	}
	return nil
}
