package client

import (
	"context"
	"net/http"
)

// Verification compares a manifest with what its names resolve to now.
type Verification struct {
	Checks []Check `json:"checks"`
}

// Check is the status of one member of a manifest.
type Check struct {
	Subject string      `json:"subject"`
	Status  CheckStatus `json:"status"`
}

// CheckStatus is how a recorded digest compares with what its name resolves to now.
type CheckStatus string

// CheckMissing means that the input no longer exists. CheckUnverifiable means that it cannot be read again, or has no digest.
const (
	CheckMatch        CheckStatus = "match"
	CheckDrifted      CheckStatus = "drifted"
	CheckMissing      CheckStatus = "missing"
	CheckUnverifiable CheckStatus = "unverifiable"
)

// VerifyManifest checks the manifest of the scorecard at ref.
func (r *Registry) VerifyManifest(ctx context.Context, ref string) (Verification, error) {
	return callJSON[Verification](ctx, r.service, request{method: http.MethodPost, path: buildScorecardPath(ref, "verify-manifest")})
}
