package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/schema"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"serve": func() {
		Main(&cobra.Command{Use: "serve", Args: cobra.ExactArgs(1), RunE: raiseSignalAndWait})
	}})
}

// raiseSignalAndWait sends the signal args[0] to its own process, and waits for the context to be cancelled.
func raiseSignalAndWait(command *cobra.Command, args []string) error {
	process, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	signals := map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM}
	if err := process.Signal(signals[args[0]]); err != nil {
		return err
	}

	<-command.Context().Done()
	fmt.Println("context cancelled")
	return nil
}

func TestMain_SignalCancelsContext(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata"})
}

func TestExecuteCommand_MapsErrorsToExitCodesAndStderr(t *testing.T) {
	const usageHint = "Run 'tool do --help' for usage.\n"
	for _, test := range []struct {
		arguments      string
		err            error
		expectedCode   int
		expectedStderr string
	}{
		{"do", NewInputError(nil), 0, ""},
		{"do", errors.New("disk full"), 1, "tool do: disk full\n"},
		{"do", fmt.Errorf("a.json: %w", NewInputError(errors.New("\x1b[2J\nbad"))), 2, "tool do: a.json: \\x1b[2J\nbad\n"},
		{"do", fmt.Errorf("a.json: %w", schema.Problems{{Path: "n", Message: "is missing"}}), 2, "tool do: a.json: n: is missing\n"},
		{"do", &Error{Code: 3}, 3, ""},
		{"do --what", nil, 2, "tool do: unknown flag: --what\n" + usageHint},
		{"do extra", nil, 2, "tool do: accepts at most 0 arg(s), received 1\n" + usageHint},
		{"undefined", nil, 2, "tool: unknown command \"undefined\" for \"tool\"\nRun 'tool --help' for usage.\n"},
		{"completion bsh", nil, 2,
			"tool completion: unknown command \"bsh\" for \"tool completion\"\nRun 'tool completion --help' for usage.\n"},
	} {
		root := &cobra.Command{Use: "tool"}
		root.AddCommand(&cobra.Command{
			Use:  "do",
			Args: cobra.MaximumNArgs(0),
			RunE: func(*cobra.Command, []string) error { return test.err },
		})
		var stderr strings.Builder
		root.SetErr(&stderr)
		root.SetArgs(strings.Fields(test.arguments))

		if code := executeCommand(t.Context(), root); code != test.expectedCode || stderr.String() != test.expectedStderr {
			t.Errorf("%q with error %v: exit code = %d, stderr = %q; expected %d, %q",
				test.arguments, test.err, code, stderr.String(), test.expectedCode, test.expectedStderr)
		}
	}
}

func TestExecuteCommand_CompletesEnumFlagValues(t *testing.T) {
	subcommand := &cobra.Command{Use: "do", RunE: func(*cobra.Command, []string) error { return nil }}
	subcommand.Flags().String("format", "", "output format: `csv|json`")
	root := &cobra.Command{Use: "tool"}
	root.AddCommand(subcommand)
	var stdout strings.Builder
	root.SetOut(&stdout)
	root.SetErr(t.Output())
	root.SetArgs([]string{cobra.ShellCompRequestCmd, "do", "--format", ""})

	executeCommand(t.Context(), root)
	if expected := "csv\njson\n"; !strings.HasPrefix(stdout.String(), expected) {
		t.Errorf("completions = %q, expected the prefix %q", stdout.String(), expected)
	}
}
