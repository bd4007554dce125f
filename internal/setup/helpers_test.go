package setup

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(path, content string) { must(0, os.WriteFile(path, []byte(content), 0o600)) }

func readFile(path string) string { return string(must(os.ReadFile(path))) }

// runEvalloop returns the command's combined stdout and stderr, and its exit code.
func runEvalloop(t *testing.T, arguments ...string) (output string, exitCode int) {
	var out strings.Builder
	root := &cobra.Command{Use: "evalloop", SilenceUsage: true}
	root.AddCommand(NewCommands()...)
	root.SetArgs(arguments)
	root.SetOut(&out)
	root.SetErr(&out)

	err := root.ExecuteContext(t.Context())
	if exitErr, ok := errors.AsType[*cli.Error](err); ok {
		return out.String(), exitErr.Code
	}
	return must(out.String(), err), 0
}
