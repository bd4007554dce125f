package gatecmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/schema"
)

const argumentsHelp = "Each argument is a file in any format that import supports, a URL, a ref, or - for standard input."

func newDiffCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "diff BASELINE CANDIDATE",
		Short: "Compare two scorecards, or two lists of candidates",
		Long:  "Compare two scorecards as gate does, or two lists of candidates. Exits 0 even if they differ.\n" + argumentsHelp,
		Example: `  evalctl diff my-eval scorecard.json
  evalctl diff lodestone@1 lodestone@2 --format json`,
	}
	c := newArgsComparer(app, command)
	var kind input.Kind
	input.AddKindFlag(command, &kind, "document kind, if a source has both (default scorecard)")

	command.RunE = func(command *cobra.Command, args []string) error {
		if err := c.loadInputs(command.Context(), args, kind); err != nil {
			return err
		}
		if c.candidate.Kind() == input.KindCandidates {
			return c.printCandidateChanges()
		}
		_, err := c.compareScorecards(command.Context())
		return err
	}
	return command
}

func (c *comparer) printCandidateChanges() error {
	if len(c.reports.pending) > 0 || *c.format != diff.JSON && *c.format != diff.Text {
		return cli.NewInputError(fmt.Errorf("%s is %s, which supports only --format text or json, and no --report",
			c.candidate.Name, input.KindCandidates))
	}
	changes := diff.CompareCandidates(c.baseline.Candidates, c.candidate.Candidates)
	if *c.format == diff.JSON {
		return schema.WriteJSON(c.app.Stdout(), changes)
	}
	return changes.WriteText(c.app.Stdout())
}
