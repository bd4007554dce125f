package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/schema"
)

// MoveKind is the reason why a label was allowed to move.
type MoveKind string

const (
	// MoveFirst is a label's first move, which only the policy's floors and critical cases can block.
	MoveFirst MoveKind = "first"
	// MovePassed is a move that the gate allowed.
	MovePassed MoveKind = "passed"
	// MoveOverride is a move that the gate blocked, made for a recorded reason.
	MoveOverride MoveKind = "override"
	// MoveRollback is a move to a version that the label pointed to before. No gate runs.
	MoveRollback MoveKind = "rollback"
)

// Move is one move of a label. Its DocumentInfo is the version that the label moved to.
type Move struct {
	Label string `json:"label"`
	DocumentInfo
	// FromVersion is 0 for the first move.
	FromVersion int      `json:"fromVersion,omitempty"`
	Kind        MoveKind `json:"how"`
	Reason      string   `json:"reason,omitempty"`
	// DecisionID is empty for a rollback.
	DecisionID string    `json:"decisionId,omitempty"`
	MovedAt    time.Time `json:"movedAt"`
}

// PromoteRequest is the body of PUT /labels/{source}/{label}.
type PromoteRequest struct {
	// One of Version and Ref names a version of the label's source.
	Version int         `json:"version,omitempty"`
	Ref     string      `json:"ref,omitempty"`
	Policy  diff.Policy `json:"policy,omitzero"`
	// Override is the reason to move the label even if the gate blocks.
	Override string `json:"override,omitempty"`
	// Rollback returns the label to a version that it pointed to before, which an ordinary promotion never does. No gate runs.
	Rollback bool `json:"rollback,omitempty"`
	// Reason is a note for the label's history, which overrides nothing.
	Reason string `json:"reason,omitempty"`
}

// Promotion is the outcome of a PromoteRequest.
type Promotion struct {
	// Moved is false if the label already pointed to the version, or the gate blocked.
	Moved bool `json:"moved"`
	// Move is the label's latest move. It is zero if the gate blocked.
	Move Move `json:"move,omitzero"`
	// Gate is nil if no gate ran.
	Gate *GateResult `json:"gate,omitempty"`
	// Error is set if the gate blocked.
	Error *Error `json:"error,omitempty"`
}

// PromoteVersion moves a label if the gate passes against the version that it points to.
// If the gate blocks, it returns both the gate's result and an *Error with the status 409.
func (r *Registry) PromoteVersion(ctx context.Context, source, label string, promote PromoteRequest) (Promotion, error) {
	body, err := schema.Marshal(promote)
	if err != nil {
		return Promotion{}, err
	}
	put := request{method: http.MethodPut, path: buildLabelPath(source, label), body: body, acceptedErrorStatus: http.StatusConflict}
	promotion, err := callJSON[Promotion](ctx, r.service, put)
	if err == nil && promotion.Error != nil {
		promotion.Error.Status = http.StatusConflict
		return promotion, promotion.Error
	}
	return promotion, err
}

// ListLabels returns a page of labels by name, each as its last move. An empty source means all.
func (r *Registry) ListLabels(ctx context.Context, source, cursor string) (List[Move], error) {
	query := encodeNonEmptyParameters(map[string]string{"source": source, "cursor": cursor})
	return callJSON[List[Move]](ctx, r.service, request{method: http.MethodGet, path: "/labels", query: query})
}

// ListLabelMoves returns a page of a label's moves, newest first.
func (r *Registry) ListLabelMoves(ctx context.Context, source, label, cursor string) (List[Move], error) {
	return getPage[Move](ctx, r.service, buildLabelPath(source, label)+"/history", cursor)
}

func buildLabelPath(source, label string) string {
	return "/labels/" + url.PathEscape(source) + "/" + url.PathEscape(label)
}
