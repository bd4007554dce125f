package runcmd

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
)

const (
	progressLogInterval = 10 * time.Second
	barRedrawInterval   = 100 * time.Millisecond
	barWidth            = 20
)

// progressReporter draws a progress bar if standard error is a terminal, and otherwise logs a line periodically.
type progressReporter struct {
	app *cmdutil.App
	// logResume logs a message if the run resumes from a journal.
	logResume bool

	bar            *progressbar.ProgressBar
	lastReportedAt time.Time
}

func (r *progressReporter) reportProgress(progress client.Progress) {
	switch {
	case r.lastReportedAt.IsZero():
		r.logRestoredTrials(progress)
		r.startBar(progress)
	case r.bar != nil:
		r.bar.Describe(fmt.Sprintf("%d failed, $%.4f", progress.Failed, progress.CostUSD))
		_ = r.bar.Set(progress.Done - progress.Resumed) // A drawing error must not stop the run.
	case time.Since(r.lastReportedAt) < progressLogInterval:
		return
	default:
		r.app.Logf("%d of %s", progress.Done, formatProgress(progress))
	}
	r.lastReportedAt = time.Now()
}

func (r *progressReporter) logRestoredTrials(progress client.Progress) {
	if progress.Resumed > 0 && r.logResume {
		r.app.Logf("Resuming: %d of %s already completed. Use --fresh to start a new run.",
			progress.Resumed, cmdutil.FormatCount(progress.Total, "trial"))
	}
	if progress.Outdated > 0 {
		r.app.Logf("Regenerating %s: the input, the harness or its program has changed.",
			cmdutil.FormatCount(progress.Outdated, "stored answer"))
	}
}

func (r *progressReporter) startBar(progress client.Progress) {
	stderr, isFile := r.app.Stderr().(*os.File)
	if !isFile || !term.IsTerminal(int(stderr.Fd())) || progress.Done >= progress.Total {
		return
	}
	r.bar = progressbar.NewOptions(progress.Total-progress.Resumed,
		progressbar.OptionSetWriter(stderr),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(barWidth),
		progressbar.OptionThrottle(barRedrawInterval),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
}

// clearBar erases the bar. Call it before writing anything else to standard error after the run.
func (r *progressReporter) clearBar() {
	if r.bar != nil {
		_ = r.bar.Clear()
	}
}

func formatProgress(progress client.Progress) string {
	text := fmt.Sprintf("%s: %d passed, %d failed, %d unmeasured; $%.4f spent",
		cmdutil.FormatCount(progress.Total, "trial"), progress.Passed, progress.Failed, progress.Unmeasured, progress.CostUSD)
	if progress.UnconfirmedUSD > 0 {
		text += fmt.Sprintf(", plus $%.4f reserved for interrupted calls", progress.UnconfirmedUSD)
	}
	return text
}
