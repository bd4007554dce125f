// Package gatecmd implements the evalctl commands that compare scorecards and act on the verdict: diff, gate, promote,
// labels and release.
package gatecmd

import (
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
)

// NewCommands returns the package's commands.
func NewCommands(app *cmdutil.App) []*cobra.Command {
	return []*cobra.Command{
		newDiffCommand(app),
		newGateCommand(app),
		newPromoteCommand(app),
		newLabelsCommand(app),
		newReleaseCommand(app),
	}
}
