package diff

import "slices"

// Verdict is the gate's decision on a candidate.
type Verdict string

// The verdicts, most severe first. A comparison has the most severe verdict of its reasons.
const (
	NotComparable Verdict = "not_comparable"
	Regressed     Verdict = "regressed"
	Inconclusive  Verdict = "inconclusive"
	Pass          Verdict = "pass"
)

var verdictsBySeverity = []Verdict{NotComparable, Regressed, Inconclusive, Pass}

// Reason is one finding that contributes to a verdict. Its sentences contain user-supplied names only as Go-quoted
// strings.
type Reason struct {
	Verdict Verdict `json:"verdict"`
	// Rule identifies the check, such as "significant" or "floor".
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Next is the suggested action.
	Next string `json:"next,omitempty"`
}

func compareSeverity(a, b Reason) int {
	return slices.Index(verdictsBySeverity, a.Verdict) - slices.Index(verdictsBySeverity, b.Verdict)
}

// IsBlocking reports whether the gate rejects the candidate. An unknown or empty verdict blocks.
func (c Comparison) IsBlocking() bool {
	return c.Verdict != Pass && (c.Verdict != Inconclusive || !c.Policy.AllowInconclusive)
}

// ExitCode returns 0 if the comparison does not block, 1 for Regressed, 3 for Inconclusive, and 2 otherwise.
func (c Comparison) ExitCode() int {
	switch {
	case !c.IsBlocking():
		return 0
	case c.Verdict == Regressed:
		return 1
	case c.Verdict == Inconclusive:
		return 3
	}
	return 2
}
