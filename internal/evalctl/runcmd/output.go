package runcmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/documentcmd"
	"github.com/evalloop/evalloop/internal/evalctl/gatecmd"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// runOutput writes, gates and pushes the scorecard of a local run.
type runOutput struct {
	app *cmdutil.App
	// path is the value of --out.
	path       string
	gate       *gatecmd.RunGate
	shouldPush bool
	pusher     *documentcmd.Pusher
}

// prepareDestinations validates the output flags and loads the gate's baseline, before the run spends anything.
// source is the run file's "source".
func (o *runOutput) prepareDestinations(ctx context.Context, source string) error {
	if !o.shouldPush && (o.pusher.Merge || o.pusher.Replace) {
		return errors.New("--merge and --replace require --push")
	}
	if o.pusher.Merge && source == "" {
		return errors.New(`--merge requires "source" in the run file`)
	}
	if o.shouldPush && source != "" {
		if err := client.ValidateSource(source); err != nil {
			return fmt.Errorf("source: %w", err)
		}
	}
	if _, err := os.Stat(filepath.Dir(o.path)); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return o.gate.LoadBaseline(ctx, o.path)
}

func (o *runOutput) deliverResult(ctx context.Context, result *pipelines.Result, source string) error {
	if err := o.writeScorecard(result.Scorecard); err != nil {
		return fmt.Errorf("%w\nThe answers are in the journal; use --resume to retry writing the scorecard", err)
	}
	if result.Progress.Unmeasured == result.Progress.Total {
		return fmt.Errorf("no trial was measured (trial count %d); use --failures to list the errors", len(result.Trials))
	}

	doc := input.Document{Name: cmp.Or(o.path, "this run"), Scorecard: result.Scorecard}
	gateErr := o.gate.CompareCandidate(ctx, doc)
	if !o.shouldPush {
		return gateErr
	}

	coverageErr := result.ValidateCoverage()
	isDraft := source == "" || gateErr != nil || coverageErr != nil
	if err := o.pushScorecard(ctx, doc, isDraft); err != nil {
		return fmt.Errorf("%w\nThe answers are in the journal; use --resume to retry the push", err)
	}
	if coverageErr != nil && gateErr == nil && source != "" {
		return fmt.Errorf("the scorecard was not published: %w\nUse --resume to retry the unmeasured trials and the push", coverageErr)
	}
	return gateErr
}

func (o *runOutput) writeScorecard(card *scorecard.Scorecard) error {
	if o.path == "" && o.gate.IsEnabled() {
		return nil // The gate's report uses standard output.
	}
	if o.path == "" {
		return schema.WriteJSON(o.app.Stdout(), card)
	}

	var content bytes.Buffer
	if err := schema.WriteJSON(&content, card); err != nil {
		return err
	}
	// An atomic rename would replace a symbolic link or a device such as /dev/null.
	if info, err := os.Lstat(o.path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(o.path, content.Bytes(), 0o644)
	}
	return atomic.WriteFile(o.path, &content)
}

func (o *runOutput) pushScorecard(ctx context.Context, doc input.Document, isDraft bool) error {
	o.pusher.Draft = isDraft
	o.pusher.Merge = o.pusher.Merge && !isDraft
	if err := o.pusher.ValidateAgainstNewest(ctx, doc); err != nil {
		return err
	}
	stored, err := o.pusher.PushDocument(ctx, doc)
	if err != nil {
		return err
	}

	if isDraft {
		o.app.Logf("Stored as the draft %s", stored.Ref())
	} else {
		o.app.Logf("Stored as %s", stored.Ref())
	}
	return nil
}
