package client

import (
	"context"
	"net/http"
	"time"
)

// ReleaseSpec is the body of PUT /releases/{id}: gates that must all pass.
type ReleaseSpec struct {
	Title string        `json:"title,omitempty"`
	Gates []GateRequest `json:"gates"`
}

// A release's statuses.
const (
	ReleasePassed     = "passed"
	ReleaseBlocked    = "blocked"
	ReleaseOverridden = "overridden"
)

// Release is a checked release.
type Release struct {
	ID string `json:"id"`
	ReleaseSpec
	Status string `json:"status" jsonschema:"enum=passed,enum=blocked,enum=overridden"`
	// Decisions has one element for each of Gates.
	Decisions []Decision       `json:"decisions"`
	Override  *ReleaseOverride `json:"override,omitempty"`
	CheckedAt time.Time        `json:"checkedAt"`
}

// ReleaseOverride records why a blocked release was allowed. By is the name of the token.
type ReleaseOverride struct {
	Reason string    `json:"reason"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
}

// PutRelease runs a release's gates. A blocked release is not an error: check its Status.
func (r *Registry) PutRelease(ctx context.Context, id string, spec ReleaseSpec) (Release, error) {
	return callWithBody[Release](ctx, r.service, http.MethodPut, buildItemPath("releases", id), spec)
}

// OverrideRelease allows a blocked release, and records reason.
func (r *Registry) OverrideRelease(ctx context.Context, id, reason string) (Release, error) {
	body := map[string]string{"reason": reason}
	return callWithBody[Release](ctx, r.service, http.MethodPost, buildItemPath("releases", id)+"/override", body)
}

// GetRelease returns the release with the given id.
func (r *Registry) GetRelease(ctx context.Context, id string) (Release, error) {
	return callJSON[Release](ctx, r.service, request{method: http.MethodGet, path: buildItemPath("releases", id)})
}

// ListReleases returns a page of releases, by id.
func (r *Registry) ListReleases(ctx context.Context, cursor string) (List[Release], error) {
	return getPage[Release](ctx, r.service, "/releases", cursor)
}
