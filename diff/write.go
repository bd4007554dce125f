package diff

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/diff/report"
	"github.com/evalloop/evalloop/schema"
)

// Format is a report format.
type Format string

// A Markdown report fits in a pull request comment. JUnit is the XML format that CI systems display as test results.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
	JUnit    Format = "junit"
)

// Write writes the comparison as a report. A comparison that was decoded from JSON gives the same report.
func (c Comparison) Write(w io.Writer, format Format) error {
	switch format {
	case Text:
		return c.WriteText(w)
	case JSON:
		return schema.WriteJSON(w, c)
	case Markdown:
		return c.buildReport().WriteMarkdown(w)
	case JUnit:
		return report.WriteJUnit(w, c.buildTestCases())
	}
	return fmt.Errorf("unknown report format %q", format)
}

// WriteText writes the verdict and its reasons, the counts, and then the scores and cases that differ, worst first.
func (c Comparison) WriteText(w io.Writer) error {
	content := c.buildReport()
	if c.Verdict == NotComparable && len(c.Scores)+len(c.MissingScores)+len(c.AddedScores) == 0 {
		content.Sections = nil
	}
	return content.WriteText(w)
}

// WriteText writes the counts, and then the models that differ.
func (c CandidateChanges) WriteText(w io.Writer) error {
	return report.WriteTextSections(w, buildModelSection(c))
}

func (c Comparison) buildReport() report.Report {
	content := c.buildSummary()
	content.Sections = []*report.Section{buildScoreSection(c), buildCaseSection(c.Cases), buildTrialSection(c.Trials)}
	return content
}

// buildSummary returns a report without sections. Its next steps are those of the reasons that have c's verdict.
func (c Comparison) buildSummary() report.Report {
	const maxFindings, maxNextSteps = 10, 3
	summary := report.Report{Headline: strings.ReplaceAll(string(c.Verdict), "_", " "), Context: c.describeContext()}
	if c.Verdict == Inconclusive && !c.IsBlocking() {
		summary.Headline += " (allowed by the policy)"
	}

	for _, reason := range c.Reasons[:min(len(c.Reasons), maxFindings)] {
		summary.Findings = append(summary.Findings, reason.Message)
		isNewStep := reason.Next != "" && !slices.Contains(summary.NextSteps, reason.Next)
		if reason.Verdict == c.Verdict && isNewStep && len(summary.NextSteps) < maxNextSteps {
			summary.NextSteps = append(summary.NextSteps, reason.Next)
		}
	}
	if omitted := len(c.Reasons) - maxFindings; omitted > 0 {
		summary.Findings = append(summary.Findings, "And "+phrase.FormatCount(omitted, "more finding")+".")
	}
	return summary
}

func (c Comparison) describeContext() (lines []string) {
	addSides := func(label, baseline, candidate string) {
		if baseline != "" && candidate != "" {
			lines = append(lines, fmt.Sprintf("%s: %s (baseline), %s (candidate)",
				label, phrase.QuoteName(baseline), phrase.QuoteName(candidate)))
		}
	}
	addSides("Compared", c.Baseline, c.Candidate)
	addSides("Models", c.BaselineModel, c.CandidateModel)
	if c.History > 0 {
		lines = append(lines, "History: "+phrase.FormatCount(c.History, "earlier run"))
	}
	return append(lines, c.Notes...)
}

// buildTestCases returns a test for the verdict, for each gated score and for each broken case.
// At least one test fails if and only if c.IsBlocking().
func (c Comparison) buildTestCases() (tests []report.TestCase) {
	addTest := func(class, name string, verdict Verdict, lines ...string) {
		tests = append(tests, report.TestCase{
			Class: class, Name: name, Status: c.getTestStatus(verdict), FailureType: string(verdict), Lines: lines,
		})
	}

	summary := c.buildSummary()
	lines := slices.Concat(summary.Findings, summary.NextSteps, summary.Context, []string{"Verdict: " + summary.Headline})
	addTest("evalloop", "verdict", c.Verdict, lines...)

	for _, score := range c.Scores {
		if score.Verdict != "" {
			addTest("scores of "+score.Model, "score "+score.formatMetric(), score.Verdict, fmt.Sprintf("From %s to %s (%s)",
				formatValueWithN(score.Baseline, score.BaselineN), formatValueWithN(score.Candidate, score.CandidateN),
				formatTest(score)))
		}
	}
	for _, broken := range c.Cases.Broke[:min(len(c.Cases.Broke), report.MaxRowsPerKind)] {
		addTest("cases of "+broken.Model, "case "+broken.Task+":"+broken.ID, c.Verdict,
			"From "+formatPassCount(broken.Baseline)+" to "+formatPassCount(broken.Candidate))
	}
	return tests
}

func (c Comparison) getTestStatus(verdict Verdict) report.TestStatus {
	switch {
	case verdict == Pass:
		return report.TestPassed
	case !c.IsBlocking():
		return report.TestSkipped
	case verdict == NotComparable:
		return report.TestErrored
	}
	return report.TestFailed
}
