// Package admincmd implements the evalctl commands for operators and analysts: query, export, backup and token.
package admincmd

import (
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
)

// NewCommands returns the package's commands.
func NewCommands(app *cmdutil.App) []*cobra.Command {
	return []*cobra.Command{
		newQueryCommand(app),
		newExportCommand(app),
		newBackupCommand(app),
		NewTokenCommand(app.Now),
	}
}
