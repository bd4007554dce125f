package config

import (
	"fmt"

	"github.com/spf13/cobra"
)

// AddFlag adds the --config flag to command, and returns the path to pass to Load. If command has no
// argument validator, AddFlag installs one that rejects positional arguments.
func AddFlag(command *cobra.Command) (path *string) {
	if command.Args == nil {
		command.Args = rejectPositionalArgs
	}
	return command.Flags().String("config", "", "path of the config `file` (default "+DefaultFile+", if present)")
}

func rejectPositionalArgs(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; use --config to specify a config file", args[0])
	}
	return nil
}
