package cli

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// release is the version of a release build. .goreleaser.yaml and the Dockerfile set it by name, with -ldflags -X.
var release string

// getVersion returns release if it is set, and otherwise the module version that Go derived from version control.
func getVersion() string {
	if build, found := debug.ReadBuildInfo(); found && release == "" {
		return build.Main.Version
	}
	return release
}

// completionExamples maps a shell to the command that loads completion in it. The format argument is the program name.
var completionExamples = map[string]string{
	"bash":       "  source <(%s completion bash)",
	"zsh":        "  source <(%s completion zsh)",
	"fish":       "  %s completion fish | source",
	"powershell": "  %s completion powershell | Out-String | Invoke-Expression",
}

// addBuiltins adds --version, and the commands help and completion with examples.
func addBuiltins(root *cobra.Command) {
	root.Version = getVersion()
	registerEnumCompletions(root)
	// Without the argument, Cobra omits the completion command from a program that has no subcommands.
	root.InitDefaultCompletionCmd("completion")
	root.InitDefaultHelpCmd()

	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = fmt.Sprintf("  %s help completion", root.Name())
		case "completion":
			command.Example = fmt.Sprintf(completionExamples["bash"], root.Name())
			// Cobra rejects an unknown shell only if the command is runnable.
			command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
			for _, shell := range command.Commands() {
				shell.Example = fmt.Sprintf(completionExamples[shell.Name()], root.Name())
			}
		}
	}
}

// registerEnumCompletions registers completions for each flag whose usage lists its values as `a|b|c`.
func registerEnumCompletions(command *cobra.Command) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if values, _ := pflag.UnquoteUsage(flag); strings.Contains(values, "|") {
			completions := cobra.FixedCompletions(strings.Split(values, "|"), cobra.ShellCompDirectiveNoFileComp)
			_ = command.RegisterFlagCompletionFunc(flag.Name, completions) // It fails only if the flag already has completions.
		}
	})
	for _, subcommand := range command.Commands() {
		registerEnumCompletions(subcommand)
	}
}
