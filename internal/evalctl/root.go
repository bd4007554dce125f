// Package evalctl assembles the evalctl command from its subcommand packages.
// Commands write results to standard output, and everything else to standard error.
package evalctl

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/evalctl/admincmd"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/documentcmd"
	"github.com/evalloop/evalloop/internal/evalctl/gatecmd"
	"github.com/evalloop/evalloop/internal/evalctl/runcmd"
)

// NewCommand returns the root command. now is the clock for validating dates and for computing the age of scores.
func NewCommand(now func() time.Time) *cobra.Command {
	root := &cobra.Command{
		Use:   "evalctl",
		Short: "Validate, publish and compare scorecards, run evaluations, and query live attempts",
		Example: `  evalctl push scorecard.json
  evalctl gate my-eval scorecard.json
  evalctl query "select model, count(*) from attempts group by model"`,
	}
	app := cmdutil.NewApp(root, now)
	root.AddCommand(documentcmd.NewCommands(app)...)
	root.AddCommand(gatecmd.NewCommands(app)...)
	root.AddCommand(runcmd.NewCommands(app)...)
	root.AddCommand(admincmd.NewCommands(app)...)
	return root
}
