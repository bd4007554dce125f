package gatecmd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
)

// comparer performs the comparison of one diff, gate or run command.
type comparer struct {
	app     *cmdutil.App
	loader  *input.Loader
	history historyLoader
	reports reportSet
	format  *diff.Format
	// loadPolicy reads the policy file and applies the policy flags.
	loadPolicy func() (diff.Policy, error)

	policy diff.Policy
	// baseline has only a Name if it is a ref without a version, and the policy allows that.
	baseline  input.Document
	candidate input.Document
}

// newComparer returns a comparer, and adds its format, report, history and policy flags to command.
func newComparer(app *cmdutil.App, loader *input.Loader, command *cobra.Command) *comparer {
	c := &comparer{app: app, loader: loader, history: historyLoader{app: app, loader: loader}}
	flags := command.Flags()
	flags.SortFlags = false
	c.format = cmdutil.AddFormatFlag(command, reportFormats...)
	flags.Func("report", "also write a report to a file, as `format=file`; repeatable", c.reports.addFile)
	c.history.addFlags(command)
	c.loadPolicy = diff.AddPolicyFlags(flags)
	return c
}

// newArgsComparer returns a comparer for a command whose arguments are BASELINE and CANDIDATE. It adds the flags of
// newComparer and the import flags.
func newArgsComparer(app *cmdutil.App, command *cobra.Command) *comparer {
	c := newComparer(app, input.NewLoader(app), command)
	c.loader.AddImportFlags(command)
	command.Args = c.history.validateArgs
	return c
}

// loadInputs loads the policy, and the baseline and the candidate from args. The documents must have the same kind.
func (c *comparer) loadInputs(ctx context.Context, args []string, kind input.Kind) (err error) {
	cmdutil.ConfigureGC()
	baselineArg, candidateArg := args[0], args[1]
	c.history.patterns = append(c.history.patterns, args[2:]...)
	if path, found := c.reports.findOverwrittenInput(baselineArg, candidateArg); found {
		c.reports.pending = nil // An error report would overwrite the input too.
		return cli.NewInputError(fmt.Errorf("--report would overwrite the input file %s", path))
	}
	if c.policy, err = c.loadPolicy(); err != nil {
		return cli.NewInputError(err)
	}

	baselineErr, candidateErr := c.loadDocuments(ctx, baselineArg, candidateArg, kind)
	c.loader.LogImportNotes(c.baseline, c.candidate)
	if isUnpublishedRef(baselineArg, baselineErr) && c.candidate.Candidates == nil {
		baselineErr = c.acceptMissingBaseline(ctx, baselineArg, baselineErr)
	}
	return cli.NewInputError(errors.Join(baselineErr, candidateErr))
}

// loadDocuments sets c.baseline and c.candidate. With KindAny it loads a file before a ref, because the file's kind
// determines which document the ref means. Otherwise it loads both concurrently.
func (c *comparer) loadDocuments(ctx context.Context, baselineArg, candidateArg string, kind input.Kind) (baselineErr, candidateErr error) {
	loadBaseline := func(kind input.Kind) {
		c.baseline, baselineErr = c.loader.LoadDocument(ctx, baselineArg, input.Options{Kind: kind, IncludeCases: true})
	}
	loadCandidate := func(kind input.Kind) {
		c.candidate, candidateErr = c.loader.LoadDocument(ctx, candidateArg, input.Options{Kind: kind, IncludeCases: true})
	}

	switch {
	case kind == input.KindAny && input.IsRef(candidateArg):
		loadBaseline(kind)
		if baselineErr == nil || isUnpublishedRef(baselineArg, baselineErr) {
			loadCandidate(c.baseline.Kind())
		}
	case kind == input.KindAny && input.IsRef(baselineArg):
		loadCandidate(kind)
		if candidateErr == nil {
			loadBaseline(c.candidate.Kind())
		}
	default:
		var group sync.WaitGroup
		group.Go(func() { loadBaseline(kind) })
		loadCandidate(kind)
		group.Wait()
		if baselineErr == nil && candidateErr == nil {
			candidateErr = c.candidate.ValidateKind(c.baseline.Kind())
		}
	}
	return baselineErr, candidateErr
}

// isUnpublishedRef reports whether err means that ref is a source or label without a version. It is false for an ID or
// a version number, which must exist.
func isUnpublishedRef(ref string, err error) bool {
	_, selector, _ := strings.Cut(ref, "@")
	_, parseErr := strconv.Atoi(selector)
	return cmdutil.GetHTTPStatus(err) == http.StatusNotFound && !client.IsID(ref) && parseErr != nil
}

// acceptMissingBaseline sets an empty baseline. It returns an error if the policy does not allow that, or if the server
// that returned notFoundErr is not a registry.
func (c *comparer) acceptMissingBaseline(ctx context.Context, ref string, notFoundErr error) error {
	c.baseline = input.Document{Name: ref}
	if !c.policy.AllowMissingBaseline {
		return fmt.Errorf("%w\nTo gate a first version without a baseline, use --allow-missing-baseline", notFoundErr)
	}
	_, err := c.app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.Page, error) {
		return registry.ListScorecards(ctx, client.ListOptions{Limit: 1})
	})
	return err
}

// compareScorecards runs the gate, prints the comparison and writes the reports.
func (c *comparer) compareScorecards(ctx context.Context) (diff.Comparison, error) {
	// The documents' source text is now garbage and most of the heap. Collecting it lowers the peak memory use.
	runtime.GC()
	history, err := c.history.loadRuns(ctx, c.baseline, c.candidate)
	if err != nil {
		return diff.Comparison{}, cli.NewInputError(err)
	}
	if len(history) > 0 {
		runtime.GC()
	}

	comparison, err := diff.Gate(c.baseline.Scorecard, c.candidate.Scorecard, history, c.policy)
	if err != nil {
		return comparison, err
	}
	comparison.Baseline = c.baseline.Name
	comparison.Candidate = c.candidate.Name
	printErr := comparison.Write(c.app.Stdout(), *c.format)
	return comparison, errors.Join(printErr, c.reports.writeComparison(comparison))
}

// convertVerdictToError returns nil unless comparison blocks. The error only sets the exit code.
func convertVerdictToError(comparison diff.Comparison) error {
	if comparison.IsBlocking() {
		return &cli.Error{Code: comparison.ExitCode()}
	}
	return nil
}
