package demo

import (
	"log/slog"

	"github.com/spf13/cobra"
)

// NewCommand returns the command "evalloop demo".
func NewCommand() *cobra.Command {
	var options Options
	command := &cobra.Command{
		Use:     "demo",
		Short:   "Run all services against simulated providers, without API keys or network access",
		Example: "  evalloop demo\n  evalloop demo --exit --any-ports",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Out = command.OutOrStdout()
			options.Log = slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			return Run(command.Context(), options)
		},
	}
	command.Flags().BoolVar(&options.Exit, "exit", false, "exit after the last step instead of waiting for Ctrl-C")
	command.Flags().BoolVar(&options.EphemeralPorts, "any-ports", false,
		"listen on ephemeral ports even if the default ports are available")
	return command
}
