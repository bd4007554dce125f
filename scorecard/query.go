package scorecard

import (
	"strings"
	"time"

	"github.com/evalloop/evalloop/schema"
)

// The defaults of Query.MinN and Query.MaxAgeDays.
const (
	DefaultMinN       = 30
	DefaultMaxAgeDays = 365
)

// Query selects the scores by which models are ranked.
type Query struct {
	Task   string `json:"task" yaml:"task"`
	Metric string `json:"metric" yaml:"metric"`
	// Language and Slice may be empty if the matching scores are unambiguous.
	Language string `json:"language,omitempty" yaml:"language"`
	Slice    string `json:"slice,omitempty" yaml:"slice"`
	// MinN is the minimum sample size of an eligible score. Nil means DefaultMinN.
	MinN *int `json:"minN,omitempty" yaml:"minN"`
	// MaxAgeDays is the maximum age of an eligible score, in UTC days. Nil means DefaultMaxAgeDays.
	MaxAgeDays *int `json:"maxAgeDays,omitempty" yaml:"maxAgeDays"`
}

// Validate adds the query's problems to problems. Their paths start with prefix, such as "quality.".
func (q Query) Validate(prefix string, problems *schema.Problems) {
	if q.Task == "" {
		problems.Add(prefix+"task", "is missing")
	}
	if q.Metric == "" {
		problems.Add(prefix+"metric", "is missing")
	}
	if q.getMinN() < 0 {
		problems.Add(prefix+"minN", "must not be negative")
	}
	if q.getMaxAgeDays() < 0 {
		problems.Add(prefix+"maxAgeDays", "must not be negative")
	}
}

// MatchesScore reports whether score has the query's task, metric, language and slice, compared case-insensitively.
// An empty field of q matches any value.
func (q Query) MatchesScore(score *Score) bool {
	return matchesFilter(q.Task, score.Task) && matchesFilter(q.Metric, score.Metric) &&
		matchesFilter(q.Language, score.Language) && matchesFilter(q.Slice, score.Slice)
}

func matchesFilter(filter, value string) bool {
	return filter == "" || strings.EqualFold(filter, value)
}

func (q Query) getMinN() int {
	if q.MinN == nil {
		return DefaultMinN
	}
	return *q.MinN
}

func (q Query) getMaxAgeDays() int {
	if q.MaxAgeDays == nil {
		return DefaultMaxAgeDays
	}
	return *q.MaxAgeDays
}

// isEligible reports whether score meets the query's minimum sample size and maximum age.
func (q Query) isEligible(score *Score, now time.Time) bool {
	return score.N >= q.getMinN() && score.MeasuredAt.CountDaysUntil(now) <= q.getMaxAgeDays()
}

// String returns the task, metric, language and slice, as in "translate chrf++ (yo, avg)".
func (q Query) String() string {
	name := strings.TrimSpace(q.Task + " " + q.Metric)
	if qualifiers := strings.Trim(q.Language+", "+q.Slice, ", "); qualifiers != "" {
		name += " (" + qualifiers + ")"
	}
	return name
}
