// Package runcmd implements the evalctl commands for evaluation runs: run, define, submit, runs, verify and schedules.
package runcmd

import (
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
)

// NewCommands returns the package's commands.
func NewCommands(app *cmdutil.App) []*cobra.Command {
	return []*cobra.Command{
		newRunCommand(app),
		newDefineCommand(app),
		newSubmitCommand(app),
		newRunsCommand(app),
		newVerifyCommand(app),
		newSchedulesCommand(app),
	}
}
