package labels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/schema"
)

// Promoter moves labels. No other code does.
type Promoter struct {
	DB        *store.Store
	Documents *documents.Reader
	Gate      *Gate
	Now       func() time.Time
	// OnMoved is called after each move is committed.
	OnMoved func(store.Move)
}

// Promotion is the outcome of a request to move a label.
type Promotion struct {
	// Moved is false if the label already pointed to the version, or the gate blocked the move.
	Moved bool
	// Move is the label's last move. It is zero if the gate blocked the move.
	Move client.Move
	// Gate is nil if no gate ran.
	Gate *client.GateResult
	// BlockedReason is empty unless the gate blocked the move.
	BlockedReason string
}

// PromoteVersion validates and authorizes request, and calls MoveLabel with the version that it names.
func (p *Promoter) PromoteVersion(
	ctx context.Context, caller auth.Caller, label store.Ref, request client.PromoteRequest,
) (Promotion, error) {
	if err := caller.AuthorizeLabel(label.Source); err != nil {
		return Promotion{}, err
	}
	ref, err := parsePromoteRequest(label, request)
	if err != nil {
		return Promotion{}, err
	}
	candidate, err := p.Documents.ResolveRef(ref)
	if err != nil {
		return Promotion{}, err
	}
	return p.MoveLabel(ctx, label, candidate, request)
}

// parsePromoteRequest returns the ref of the version that request names.
func parsePromoteRequest(label store.Ref, request client.PromoteRequest) (store.Ref, error) {
	var problems schema.Problems
	ValidateRef(&problems, label)
	request.Policy.Validate("policy.", &problems)
	validation.CheckText(&problems, "override", request.Override)
	validation.CheckText(&problems, "reason", request.Reason)

	ref := store.Ref{Scope: label.Scope, Source: label.Source, Version: request.Version}
	switch {
	case request.Override != "" && request.Reason != "":
		problems.Add("reason", "cannot be combined with override, whose value is recorded as the reason")
	case request.Override != "" && request.Rollback:
		problems.Add("override", "cannot be combined with rollback, which runs no gate; set reason instead")
	case request.Ref != "" && request.Version != 0:
		problems.Add("version", "cannot be combined with ref")
	case request.Ref != "":
		ref = documents.ParseRefField(&problems, "ref", label.Scope, request.Ref)
	case request.Version < 1:
		problems.Add("version", `must be at least 1; send {"version": 3} or {"ref": "SOURCE@staging"}`)
	}
	return ref, problems.Err()
}

// MoveLabel points label to candidate if the gate passes, or request overrides it or is a rollback. It ignores
// request.Version and request.Ref. A gate can take seconds, so it runs outside the transaction, and runs again if
// the label moved in the meantime.
func (p *Promoter) MoveLabel(
	ctx context.Context, label store.Ref, candidate *store.Record, request client.PromoteRequest,
) (Promotion, error) {
	switch {
	case candidate.Version == 0:
		return Promotion{}, errdefs.New(errdefs.Invalid,
			"%s is a draft, and a label can only point to a version; push it without draft=true first", candidate.ID)
	case candidate.Source != label.Source:
		return Promotion{}, errdefs.New(errdefs.Invalid,
			"%s is not a version of the label's source %q", documents.NewInfo(candidate).Ref(), label.Source)
	}
	for {
		promotion, err := p.attemptMove(ctx, label, candidate, request)
		if !errors.Is(err, store.ErrConcurrentUpdate) {
			return promotion, err
		}
	}
}

func (p *Promoter) attemptMove(
	ctx context.Context, label store.Ref, candidate *store.Record, request client.PromoteRequest,
) (Promotion, error) {
	lastMove, err := p.DB.GetLastMove(ctx, label)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Promotion{}, err
	}
	if lastMove.To.ID == candidate.ID {
		return Promotion{Move: convertMove(lastMove)}, nil
	}

	// A CI job that is run again must neither undo a later promotion nor restore a version that was rolled back.
	isPreviousTarget, err := p.DB.HasEarlierMoveTo(ctx, lastMove, *candidate)
	switch {
	case err != nil:
		return Promotion{}, err
	case isPreviousTarget && request.Rollback:
		return p.rollBackLabel(ctx, label, candidate, request)
	case isPreviousTarget:
		return Promotion{}, errdefs.New(errdefs.Conflict,
			`%s previously pointed to version %d and is now at version %d; to roll back, set --rollback or "rollback": true`,
			label, candidate.Version, lastMove.To.Version)
	case request.Rollback:
		return Promotion{}, errdefs.New(errdefs.Conflict,
			"cannot roll back: %s has never pointed to version %d; promote that version without rollback",
			label, candidate.Version)
	}
	return p.gateAndMoveLabel(ctx, label, lastMove, candidate, request)
}

func (p *Promoter) newMove(
	label store.Ref, to *store.Record, kind client.MoveKind, request client.PromoteRequest,
) store.Move {
	return store.Move{
		Label:   label.Label,
		To:      *to,
		Kind:    string(kind),
		Reason:  cmp.Or(request.Override, request.Reason),
		MovedAt: store.TruncateTime(p.Now()),
	}
}

func (p *Promoter) rollBackLabel(
	ctx context.Context, label store.Ref, to *store.Record, request client.PromoteRequest,
) (Promotion, error) {
	move := p.newMove(label, to, client.MoveRollback, request)
	moved := false
	err := p.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		lastMove, err := tx.GetLastMove(ctx, label)
		if err != nil || lastMove.To.ID == to.ID {
			move = lastMove
			return err
		}
		move.FromVersion = lastMove.To.Version
		moved = true
		return tx.MoveLabel(ctx, move)
	})
	if err != nil {
		return Promotion{}, err
	}
	if moved {
		p.OnMoved(move)
	}
	return Promotion{Moved: moved, Move: convertMove(move)}, nil
}

// gateAndMoveLabel gates candidate against the target of lastMove, which is zero for a new label. If the label has
// moved since lastMove, it stores nothing and returns store.ErrConcurrentUpdate.
func (p *Promoter) gateAndMoveLabel(
	ctx context.Context, label store.Ref, lastMove store.Move, candidate *store.Record, request client.PromoteRequest,
) (Promotion, error) {
	baseline := &lastMove.To
	kind := client.MovePassed
	if lastMove.To.Version == 0 {
		baseline = nil
		kind = client.MoveFirst
		request.Policy.AllowMissingBaseline = true
	}
	result, err := p.Gate.evaluateCandidate(ctx, baseline, candidate, request.Policy)
	if err != nil {
		return Promotion{}, err
	}
	decision, err := newPendingDecision(result, label.Label, p.Now())
	if err != nil {
		return Promotion{}, err
	}

	if result.IsBlocking() {
		kind = client.MoveOverride
	}
	move := p.newMove(label, candidate, kind, request)
	move.FromVersion = lastMove.To.Version
	move.DecisionID = decision.row.ID
	shouldMove := !result.IsBlocking() || request.Override != ""
	err = p.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		currentMove, err := tx.GetLastMove(ctx, label)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if currentMove.To.ID != lastMove.To.ID {
			return store.ErrConcurrentUpdate
		}
		if err := tx.AddDecision(ctx, decision.row); err != nil || !shouldMove {
			return err
		}
		return tx.MoveLabel(ctx, move)
	})
	if err != nil {
		return Promotion{}, err
	}

	if !shouldMove {
		reason := fmt.Sprintf("%s was not moved to version %d: the gate's verdict is %s; set override to a reason to force the move",
			label, candidate.Version, result.Verdict)
		return Promotion{Gate: &decision.result, BlockedReason: reason}, nil
	}
	p.OnMoved(move)
	return Promotion{Moved: true, Move: convertMove(move), Gate: &decision.result}, nil
}
