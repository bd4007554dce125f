package gatecmd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/scorecard"
)

// historyLoader loads the earlier runs that a comparison uses to detect flaky cases.
type historyLoader struct {
	app      *cmdutil.App
	loader   *input.Loader
	patterns []string
	disabled bool
	// acceptsExtraArgs is true if a --history flag follows both positional arguments. A shell expands that flag's
	// pattern into further positional arguments.
	acceptsExtraArgs bool
}

func (h *historyLoader) addFlags(command *cobra.Command) {
	flags := command.Flags()
	const usage = "earlier `runs` of the baseline, oldest first: a file, pattern, URL or ref; repeatable (default: a ref's earlier versions)"
	flags.Func("history", usage, func(pattern string) error {
		h.patterns = append(h.patterns, pattern)
		h.acceptsExtraArgs = h.acceptsExtraArgs || flags.NArg() == 2
		return nil
	})
	flags.BoolVar(&h.disabled, "no-history", false, "do not use a ref's earlier versions")
	command.MarkFlagsMutuallyExclusive("history", "no-history")
}

// validateArgs requires BASELINE and CANDIDATE, and allows more arguments only as the expansion of --history.
func (h *historyLoader) validateArgs(command *cobra.Command, args []string) error {
	if h.acceptsExtraArgs {
		return nil
	}
	return cmdutil.RequireArgs(2)(command, args)
}

// loadRuns returns the runs from --history or, by default, the earlier versions of a baseline from the registry.
// The oldest run is first.
func (h *historyLoader) loadRuns(ctx context.Context, baseline, candidate input.Document) ([]*scorecard.Scorecard, error) {
	if len(h.patterns) > 0 {
		return h.loadPatterns(ctx, []string{baseline.Name, candidate.Name})
	}
	if h.disabled || baseline.Version == 0 || len(baseline.Scorecard.Cases) == 0 {
		return nil, nil
	}

	runs, err := h.app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) ([]*scorecard.Scorecard, error) {
		return registry.GetHistoryScorecards(ctx, baseline.Name, candidate.Name)
	})
	if err != nil {
		return nil, fmt.Errorf("loading the history of %s: %w", baseline.Name, err)
	}
	slices.Reverse(runs)
	return runs, nil
}

// loadPatterns loads the scorecards that the --history patterns match. It skips the documents in loadedNames and any
// duplicates, which would overstate the evidence.
func (h *historyLoader) loadPatterns(ctx context.Context, loadedNames []string) ([]*scorecard.Scorecard, error) {
	var runs []*scorecard.Scorecard
	for _, pattern := range h.patterns {
		for _, argument := range h.expandPattern(pattern) {
			if slices.ContainsFunc(loadedNames, func(name string) bool { return name == argument || isSameFile(name, argument) }) {
				continue
			}
			doc, err := h.loader.LoadDocument(ctx, argument, input.Options{Kind: input.KindScorecard, IncludeCases: true})
			if err != nil {
				return nil, fmt.Errorf("--history: %w", err)
			}
			// Different refs can resolve to the same version.
			if doc.Version != 0 && slices.Contains(loadedNames, doc.Name) {
				continue
			}

			h.loader.LogImportNotes(doc)
			runs = append(runs, doc.Scorecard)
			loadedNames = append(loadedNames, doc.Name)
		}
	}
	return runs, nil
}

// expandPattern returns the paths that match a glob, or pattern itself if it is not a glob. A glob without matches is
// not an error, because a CI pipeline's first run has no history.
func (h *historyLoader) expandPattern(pattern string) []string {
	if _, err := os.Stat(pattern); err == nil || input.IsURL(pattern) || !strings.Contains(pattern, "*") {
		return []string{pattern}
	}

	paths, _ := filepath.Glob(pattern) // A malformed pattern has no matches, which is logged.
	if len(paths) == 0 {
		h.app.Logf("--history %s matches no file", pattern)
	}
	for i, path := range paths {
		if input.IsRef(path) {
			paths[i] = "./" + path
		}
	}
	return paths
}
