package diff

import (
	"slices"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/schema"
)

// CandidateChanges is the difference between two lists of candidates. Its slices are never nil.
type CandidateChanges struct {
	Added        []Candidate  `json:"added"`
	Removed      []Candidate  `json:"removed"`
	RolesChanged []RoleChange `json:"rolesChanged"`
}

// Candidate is a model that only one side lists.
type Candidate struct {
	ID       string   `json:"id"`
	Provider string   `json:"provider"`
	Roles    []string `json:"roles"`
}

// RoleChange is a model that both sides list, with the roles on each side.
type RoleChange struct {
	ID        string   `json:"id"`
	Provider  string   `json:"provider"`
	Baseline  []string `json:"baseline"`
	Candidate []string `json:"candidate"`
}

// CompareCandidates matches models by provider and id. It ignores the order of models and of roles.
func CompareCandidates(baseline, candidate *candidates.Candidates) CandidateChanges {
	changes := CandidateChanges{Added: []Candidate{}, Removed: []Candidate{}, RolesChanged: []RoleChange{}}
	for _, models := range joinByKey(baseline.Models, candidate.Models, candidates.Model.Key) {
		switch before, after := models.baseline, models.candidate; {
		case before == nil:
			changes.Added = append(changes.Added, Candidate{after.ID, after.Provider, normalizeRoles(after)})
		case after == nil:
			changes.Removed = append(changes.Removed, Candidate{before.ID, before.Provider, normalizeRoles(before)})
		case !slices.Equal(normalizeRoles(before), normalizeRoles(after)):
			change := RoleChange{after.ID, after.Provider, normalizeRoles(before), normalizeRoles(after)}
			changes.RolesChanged = append(changes.RolesChanged, change)
		}
	}
	return changes
}

// normalizeRoles returns the model's roles, sorted and deduplicated.
func normalizeRoles(model *candidates.Model) []string {
	return schema.EnsureNonNil(slices.Compact(slices.Sorted(slices.Values(model.Roles))))
}
