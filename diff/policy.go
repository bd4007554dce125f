package diff

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// DefaultTolerance is the fraction of its baseline by which an untested score may worsen.
const DefaultTolerance = 0.02

// maxPatterns limits each list in a policy, because every pattern is matched against every score or case.
const maxPatterns = 10_000

// Policy configures the gate. The zero value gates every score and allows nothing to be missing.
//
// A metric pattern is "METRIC" or "TASK:METRIC", and a case pattern is "ID" or "TASK:ID". "*" matches any text.
type Policy struct {
	// BaselineModel and CandidateModel each select one model from a side that has several.
	BaselineModel  string `json:"baselineModel,omitempty" yaml:"baselineModel"`
	CandidateModel string `json:"candidateModel,omitempty" yaml:"candidateModel"`
	// Metrics are the metrics to gate. Empty means all.
	Metrics []string `json:"metrics,omitempty" yaml:"metrics"`
	// Proportions are the metrics, besides pass_rate and success_rate, whose value is a count divided by n.
	Proportions []string `json:"proportions,omitempty" yaml:"proportions"`
	// Tolerance is the fraction of its baseline by which an untested score may worsen. Nil means DefaultTolerance.
	Tolerance *Amount `json:"tolerance,omitempty" yaml:"tolerance"`
	// Tolerances override Tolerance by metric, and also allow a significant drop of up to that size.
	Tolerances map[string]Amount `json:"tolerances,omitempty" yaml:"tolerances"`
	// Floors are the worst allowed values by metric. For a lower-is-better metric, the floor is a maximum.
	Floors map[string]float64 `json:"floors,omitempty" yaml:"floors"`
	// Critical cases must be measured and must not break, regardless of flakiness.
	Critical []string `json:"critical,omitempty" yaml:"critical"`
	// MaxMissingCases and MaxMissingScores are counts, or percentages of the baseline's count.
	MaxMissingCases  Amount `json:"maxMissingCases,omitzero" yaml:"maxMissingCases"`
	MaxMissingScores Amount `json:"maxMissingScores,omitzero" yaml:"maxMissingScores"`
	// K is an additional k for which to report pass@k and pass^k.
	K int `json:"k,omitempty" yaml:"k"`
	// AllowChangedCases excludes edited and removed cases. Unmeasured cases still count as missing.
	AllowChangedCases bool `json:"allowChangedCases,omitempty" yaml:"allowChangedCases"`
	AllowInconclusive bool `json:"allowInconclusive,omitempty" yaml:"allowInconclusive"`
	// AllowMissingBaseline checks a candidate without a baseline against only the floors.
	AllowMissingBaseline bool `json:"allowMissingBaseline,omitempty" yaml:"allowMissingBaseline"`
}

// Validate adds the policy's problems to problems. Their paths start with prefix, such as "policy.".
func (p Policy) Validate(prefix string, problems *schema.Problems) {
	validatePatterns(prefix+"metrics", p.Metrics, problems)
	validatePatterns(prefix+"proportions", p.Proportions, problems)
	validatePatterns(prefix+"critical", p.Critical, problems)
	validatePatterns(prefix+"tolerances", listSortedKeys(p.Tolerances), problems)
	validatePatterns(prefix+"floors", listSortedKeys(p.Floors), problems)

	if p.Tolerance != nil {
		validateTolerance(prefix+"tolerance", *p.Tolerance, problems)
	}
	for _, metric := range listSortedKeys(p.Tolerances) {
		validateTolerance(prefix+"tolerances."+metric, p.Tolerances[metric], problems)
	}
	for _, metric := range listSortedKeys(p.Floors) {
		if floor := p.Floors[metric]; math.IsNaN(floor) || math.IsInf(floor, 0) {
			problems.Add(prefix+"floors."+metric, "must be a finite number; found %v", floor)
		}
	}

	validateCountOrPercent(prefix+"maxMissingCases", p.MaxMissingCases, problems)
	validateCountOrPercent(prefix+"maxMissingScores", p.MaxMissingScores, problems)
	if p.K < 0 {
		problems.Add(prefix+"k", "must not be negative; found %d", p.K)
	}
}

// collectProblems returns the problems that Validate finds, or nil.
func (p Policy) collectProblems() error {
	var problems schema.Problems
	p.Validate("", &problems)
	return problems.Err()
}

func validatePatterns(path string, patterns []string, problems *schema.Problems) {
	if len(patterns) > maxPatterns {
		problems.Add(path, "has %d entries; the limit is %d", len(patterns), maxPatterns)
	}
	for _, pattern := range patterns {
		if strings.TrimSpace(pattern) == "" {
			problems.Add(path, "contains an empty name; expected a metric or case pattern")
		} else if err := schema.ValidateName(pattern); err != nil {
			problems.Add(path, "has a name that %v", err)
		}
	}
}

func validateTolerance(path string, a Amount, problems *schema.Problems) {
	if a.Number < 0 || !a.Percent && a.Number >= 1 {
		problems.Add(path, "must be a fraction of the baseline, such as 2%% or 0.02, not %s", a)
	}
}

func validateCountOrPercent(path string, a Amount, problems *schema.Problems) {
	if a.Number < 0 || a.Percent && a.Number > 100 || !a.Percent && a.Number != math.Trunc(a.Number) {
		problems.Add(path, "must be a count or a percentage, such as 3 or 1%%, not %s", a)
	}
}

// listSortedKeys returns the keys of m in sorted order.
func listSortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
