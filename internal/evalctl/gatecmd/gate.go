package gatecmd

import (
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
)

func newGateCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "gate BASELINE CANDIDATE",
		Short: "Test a candidate for regressions, and set the exit code from the verdict",
		Long: "Compare a candidate with a baseline, and exit 0 for pass, 1 for regressed, 2 for\n" +
			"not_comparable or any error, and 3 for inconclusive.\n" + argumentsHelp,
		Example: `  evalctl gate baseline.json candidate.json
  evalctl gate my-eval@production results.json --policy gate.yaml --report junit=gate.xml
  evalctl gate main.eval branch.eval --history 'runs/*.eval' --critical refund-policy`,
	}
	c := newArgsComparer(app, command)

	// Every error is an input error, so that exit code 1 can only mean "regressed".
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := c.loadInputs(command.Context(), args, input.KindScorecard); err != nil {
			return cli.NewInputError(c.reports.writeError(err))
		}
		comparison, err := c.compareScorecards(command.Context())
		if err != nil {
			return cli.NewInputError(c.reports.writeError(err))
		}
		return convertVerdictToError(comparison)
	}
	return command
}
