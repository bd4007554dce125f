package store

import "strconv"

// Kind is a kind of document. Each kind has its own sources and version numbers.
type Kind string

// Each value is also the first path segment of that kind's URLs.
const (
	Scorecards Kind = "scorecards"
	Candidates Kind = "candidates"
)

// Scope is the namespace of a ref or a list.
type Scope struct {
	Tenant string `json:"Tenant"`
	Kind   Kind   `json:"Kind"`
}

// NewScorecardScope returns the scope of tenant's scorecards.
func NewScorecardScope(tenant string) Scope {
	return Scope{Tenant: tenant, Kind: Scorecards}
}

// Ref points to a document: by ID, or by Source with a Version, a Label, or neither for the newest version.
//
// Replicas send refs to each other as JSON, so the tags must not change.
type Ref struct {
	Scope
	ID      string `json:"ID"`
	Source  string `json:"Source"`
	Version int    `json:"Version"`
	Label   string `json:"Label"`
}

func (r Ref) String() string {
	switch {
	case r.Version > 0:
		return r.Source + "@" + strconv.Itoa(r.Version)
	case r.Label != "":
		return r.Source + "@" + r.Label
	}
	return r.ID + r.Source
}
