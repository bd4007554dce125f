// Package setup implements the commands that create and validate a config: init, check and schema.
package setup

import "github.com/spf13/cobra"

// NewCommands returns the commands init, check and schema.
func NewCommands() []*cobra.Command {
	return []*cobra.Command{newInitCommand(), newCheckCommand(), newSchemaCommand()}
}
