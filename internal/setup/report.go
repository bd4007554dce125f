package setup

import (
	"fmt"
	"io"

	"github.com/evalloop/evalloop/schema"
)

type severity string

const (
	severityOK      severity = "ok"
	severityWarning severity = "warning"
	severityProblem severity = "problem"
)

// report prints each finding when it is added, and counts the findings by severity.
type report struct {
	out io.Writer
	// pendingHeading is printed before the next finding, so that empty sections are omitted.
	pendingHeading string
	counts         map[severity]int
}

func newReport(out io.Writer) *report { return &report{out: out, counts: map[severity]int{}} }

func (r *report) startSection(heading string) { r.pendingHeading = heading }

func (r *report) addOK(format string, args ...any) { r.addFinding(severityOK, format, args...) }

func (r *report) addWarning(format string, args ...any) {
	r.addFinding(severityWarning, format, args...)
}

func (r *report) addProblem(format string, args ...any) {
	r.addFinding(severityProblem, format, args...)
}

func (r *report) addFinding(level severity, format string, args ...any) {
	if r.pendingHeading != "" {
		fmt.Fprintln(r.out, r.pendingHeading)
		r.pendingHeading = ""
	}
	r.counts[level]++
	fmt.Fprintf(r.out, "  %-7s  %s\n", level, schema.EscapeControls(fmt.Sprintf(format, args...)))
}

func (r *report) printSummary() {
	fmt.Fprintf(r.out, "Problems: %d. Warnings: %d.\n", r.counts[severityProblem], r.counts[severityWarning])
}
