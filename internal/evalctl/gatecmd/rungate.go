package gatecmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
)

// RunGate implements the --gate flag of `evalctl run`.
type RunGate struct {
	comparer    *comparer
	baselineArg string
	gateFlag    *pflag.Flag
	// comparisonFlags are valid only with --gate.
	comparisonFlags []*pflag.Flag
}

// NewRunGate adds --gate and the comparison flags of `evalctl gate` to flags. It omits the import flags, which would
// appear to configure the run.
func NewRunGate(app *cmdutil.App, loader *input.Loader, flags *pflag.FlagSet) *RunGate {
	var flagHolder cobra.Command
	g := &RunGate{comparer: newComparer(app, loader, &flagHolder)}
	flags.StringVar(&g.baselineArg, "gate", "", "compare with this `baseline`, and print and exit as evalctl gate does")
	g.gateFlag = flags.Lookup("gate")
	flagHolder.Flags().VisitAll(func(flag *pflag.Flag) {
		flags.AddFlag(flag)
		g.comparisonFlags = append(g.comparisonFlags, flag)
	})
	return g
}

// IsEnabled reports whether --gate was set. An empty value, as from an unset shell variable, does not disable the gate.
func (g *RunGate) IsEnabled() bool { return g.gateFlag.Changed }

// LoadBaseline validates the flags, and loads the policy and the baseline. Call it before the run spends anything.
// outputPath is the file to which the run will write its scorecard.
func (g *RunGate) LoadBaseline(ctx context.Context, outputPath string) (err error) {
	if !g.IsEnabled() {
		for _, flag := range g.comparisonFlags {
			if flag.Changed {
				return fmt.Errorf("--%s requires --gate", flag.Name)
			}
		}
		return nil
	}

	c := g.comparer
	if _, found := c.reports.findOverwrittenInput(g.baselineArg); found || isSameFile(outputPath, g.baselineArg) {
		return fmt.Errorf("the baseline %s would be overwritten by --out or --report", g.baselineArg)
	}
	if c.policy, err = c.loadPolicy(); err != nil {
		return err
	}

	c.baseline, err = c.loader.LoadDocument(ctx, g.baselineArg, input.Options{Kind: input.KindScorecard, IncludeCases: true})
	c.loader.LogImportNotes(c.baseline)
	if isUnpublishedRef(g.baselineArg, err) {
		return c.acceptMissingBaseline(ctx, g.baselineArg, err)
	}
	return err
}

// CompareCandidate compares candidate with the baseline and prints the result. It returns nil if the gate passes or
// is not enabled.
func (g *RunGate) CompareCandidate(ctx context.Context, candidate input.Document) error {
	if !g.IsEnabled() {
		return nil
	}
	g.comparer.candidate = candidate
	comparison, err := g.comparer.compareScorecards(ctx)
	if err != nil {
		return err
	}
	return convertVerdictToError(comparison)
}

// AssignExitCode makes any error of a gated run an input error, unless it already has an exit code. Exit code 1 can
// then only mean "regressed".
func (g *RunGate) AssignExitCode(err error) error {
	if _, hasCode := errors.AsType[*cli.Error](err); g.IsEnabled() && !hasCode {
		return cli.NewInputError(err)
	}
	return err
}
