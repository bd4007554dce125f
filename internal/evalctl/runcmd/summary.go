package runcmd

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/scorecard"
)

// The limits of the failure list in a run's summary.
const (
	summaryMaxTrials = 5
	summaryMaxRunes  = 200
)

func logRunSummary(app *cmdutil.App, plan *pipelines.Plan, result *pipelines.Result) {
	// An error in writing to standard error cannot be reported.
	_ = writeFailures(app.Stderr(), plan.FindCase, result.Trials, summaryMaxTrials, summaryMaxRunes)
	app.Logf("%s", formatProgress(result.Progress))
	for _, score := range result.Scorecard.Scores {
		suffix := ""
		if score.Extra["aggregation"] != nil {
			suffix = " (corpus-level)"
		}
		app.Logf("  %s: %.4g over %s%s", score.Metric, score.Value, cmdutil.FormatCount(score.N, "case"), suffix)
	}

	logSinkOutcomes(app, result.Pull, result.Export)
	if result.Progress.Unmeasured > 0 {
		app.Logf("The scores exclude unmeasured trials. Use --resume to retry only those trials.")
	}
}

// logSinkOutcomes logs each of pull and export that is not nil.
func logSinkOutcomes(app *cmdutil.App, pull *client.PullOutcome, export *client.ExportOutcome) {
	if export != nil {
		app.Logf("Exported %s.", cmdutil.FormatCount(export.Exported, "trial"))
		if export.SinkError != "" {
			app.Logf("Warning: not every trial was exported: %s", export.SinkError)
		}
	}
	if pull != nil {
		app.Logf("Pulled %s and skipped %d; attached %s.",
			cmdutil.FormatCount(pull.Traces, "trace"), pull.Skipped, cmdutil.FormatCount(pull.Attached, "score"))
		if pull.SinkError != "" {
			app.Logf("Warning: not every score was attached: %s", pull.SinkError)
		}
	}
}

// writeFailures writes up to maxTrials of the failed and unmeasured trials, with each text truncated to maxRunes.
func writeFailures(w io.Writer, findCase func(id string) *dataset.Case, trials []pipelines.Trial, maxTrials, maxRunes int) error {
	var lines []string
	failureCount := 0
	for _, t := range trials {
		if t.Verdict != scorecard.Fail && t.Error == "" {
			continue
		}
		failureCount++
		if failureCount <= maxTrials {
			lines = append(lines, formatFailure(t, findCase(t.Case), maxRunes)...)
		}
	}

	if failureCount > maxTrials {
		lines = append(lines, fmt.Sprintf("%d more trials failed or are unmeasured; use --failures to list all.", failureCount-maxTrials))
	}
	return cmdutil.WriteLines(w, lines...)
}

func formatFailure(t pipelines.Trial, c *dataset.Case, maxRunes int) []string {
	lines := []string{fmt.Sprintf("%s %s, trial %d", strings.ToUpper(string(t.Verdict)), t.Case, t.Number)}
	addField := func(label, text string) {
		if utf8.RuneCountInString(text) > maxRunes {
			text = string([]rune(text)[:maxRunes]) + "…"
		}
		for line := range strings.SplitSeq(text, "\n") {
			lines = append(lines, fmt.Sprintf("  %-9s %s", label, line))
			label = ""
		}
	}

	addField("input", c.FormatInput())
	for _, reference := range c.ListReferences() {
		addField("expected", reference)
	}
	if t.Answer != nil {
		addField("answer", *t.Answer)
	}
	for _, grade := range t.Grades {
		if grade.Verdict == scorecard.Fail {
			addField("judge", strings.TrimSuffix(fmt.Sprintf("%s scored %.4g: %s", grade.Judge, grade.Score, grade.Reason), ": "))
		}
	}
	if t.Error != "" {
		addField("error", t.Error)
	}
	return lines
}
