package diff

import (
	"regexp"
	"slices"
	"strings"
)

// policyPatterns has a patternSet for each field of Policy that contains patterns.
type policyPatterns struct {
	metrics, proportions, tolerances, floors, critical *patternSet
}

func compilePolicyPatterns(policy Policy) policyPatterns {
	return policyPatterns{
		metrics:     compilePatterns(policy.Metrics),
		proportions: compilePatterns(policy.Proportions),
		tolerances:  compilePatterns(listSortedKeys(policy.Tolerances)),
		floors:      compilePatterns(listSortedKeys(policy.Floors)),
		critical:    compilePatterns(policy.Critical),
	}
}

// patternSet matches metric names or case ids, case-insensitively. It records which patterns have matched, so that
// the gate can report a misspelled pattern instead of silently gating nothing.
type patternSet struct {
	// patterns are as written in the policy. isUsed is parallel to it, and the maps refer to its indexes.
	patterns  []string
	isUsed    []bool
	literals  map[string][]int
	wildcards map[int]*regexp.Regexp
}

func compilePatterns(patterns []string) *patternSet {
	set := &patternSet{
		patterns:  patterns,
		isUsed:    make([]bool, len(patterns)),
		literals:  map[string][]int{},
		wildcards: map[int]*regexp.Regexp{},
	}
	for i, pattern := range patterns {
		pattern = strings.ToLower(strings.ToValidUTF8(strings.TrimSpace(pattern), "\ufffd"))
		if strings.Contains(pattern, "*") {
			set.wildcards[i] = regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		} else {
			set.literals[pattern] = append(set.literals[pattern], i)
		}
	}
	return set
}

// findMatches returns the sorted patterns that match "name" or "task:name", and marks them as used.
func (s *patternSet) findMatches(task, name string) (matches []string) {
	if len(s.patterns) == 0 {
		return nil
	}

	name = strings.ToLower(name)
	qualifiedName := strings.ToLower(task) + ":" + name
	indexes := slices.Concat(s.literals[name], s.literals[qualifiedName])
	for i, wildcard := range s.wildcards {
		if wildcard.MatchString(name) || wildcard.MatchString(qualifiedName) {
			indexes = append(indexes, i)
		}
	}

	for _, i := range indexes {
		s.isUsed[i] = true
		matches = append(matches, s.patterns[i])
	}
	slices.Sort(matches)
	return matches
}

// matchName reports whether findMatches finds any pattern, which it marks as used.
func (s *patternSet) matchName(task, name string) bool { return len(s.findMatches(task, name)) > 0 }

func (s *patternSet) listUnused() (unused []string) {
	for i, isUsed := range s.isUsed {
		if !isUsed {
			unused = append(unused, s.patterns[i])
		}
	}
	return unused
}
