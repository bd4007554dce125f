package labels

import (
	"context"
	"errors"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/schema"
)

// Reader reads labels and their histories.
type Reader struct {
	DB *store.Store
}

// ValidateRef appends the problems of the source and label names in label.
func ValidateRef(problems *schema.Problems, label store.Ref) {
	validation.CheckSource(problems, "source", label.Source)
	validation.CheckLabel(problems, "label", label.Label)
}

// ListLabels returns the last move of each label, sorted by name. An empty source matches all.
func (r *Reader) ListLabels(
	ctx context.Context, tenant, source string, paging store.Paging,
) (client.List[client.Move], error) {
	moves, next, err := r.DB.ListLabels(ctx, tenant, source, paging)
	return newMoveList(moves, next), err
}

// GetLastMove returns the move that gave label its current version.
func (r *Reader) GetLastMove(ctx context.Context, label store.Ref) (client.Move, error) {
	move, err := r.DB.GetLastMove(ctx, label)
	if errors.Is(err, store.ErrNotFound) {
		err = documents.NewNotFoundError(label)
	}
	return convertMove(move), err
}

// ListMoves returns a page of label's history, newest first.
func (r *Reader) ListMoves(
	ctx context.Context, label store.Ref, paging store.Paging,
) (client.List[client.Move], error) {
	moves, next, err := r.DB.ListMoves(ctx, label, paging)
	if err == nil && len(moves) == 0 && paging.Cursor == "" {
		err = documents.NewNotFoundError(label)
	}
	return newMoveList(moves, next), err
}

func newMoveList(moves []store.Move, next string) client.List[client.Move] {
	list := client.List[client.Move]{Items: make([]client.Move, len(moves)), Next: next}
	for i, move := range moves {
		list.Items[i] = convertMove(move)
	}
	return list
}

func convertMove(move store.Move) client.Move {
	return client.Move{
		Label:        move.Label,
		DocumentInfo: documents.NewInfo(&move.To),
		FromVersion:  move.FromVersion,
		Kind:         client.MoveKind(move.Kind),
		Reason:       move.Reason,
		DecisionID:   move.DecisionID,
		MovedAt:      move.MovedAt,
	}
}
