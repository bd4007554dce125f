package scorecard

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/evalloop/evalloop/schema"
)

// These manifest members may differ between the sides of a comparison. The harness is the subject of the test, and
// per-case digests are more precise than the digest of all cases.
const (
	ManifestHarness = "harness"
	ManifestCases   = "cases"
)

// FindManifestConflicts returns the sorted names of the members that a and b both have, with different JSON values.
func FindManifestConflicts(a, b schema.Extra) (members []string) {
	for _, member := range slices.Sorted(maps.Keys(a)) {
		if other, found := b[member]; found && !isEqualJSON(a[member], other) {
			members = append(members, member)
		}
	}
	return members
}

func isEqualJSON(a, b json.RawMessage) bool {
	if string(a) == string(b) {
		return true
	}
	var valueA, valueB any
	return json.Unmarshal(a, &valueA) == nil && json.Unmarshal(b, &valueB) == nil && reflect.DeepEqual(valueA, valueB)
}

// mergeManifests returns a manifest that is valid for the results of both documents.
func mergeManifests(base, update schema.Extra) (schema.Extra, error) {
	merged := mergeExtra(base, update)
	var problems schema.Problems
	for _, member := range FindManifestConflicts(base, update) {
		if member == ManifestHarness || member == ManifestCases {
			delete(merged, member)
			continue
		}
		problems.Add("manifest."+member, "differs from the merge's base version, whose remaining results used the old value; "+
			"measure all results again, or use a separate manifest member for each task")
	}
	return merged, problems.Err()
}
