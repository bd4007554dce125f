// Package cli runs a Cobra command as a program. It is the only package that calls os.Exit.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/schema"
)

// The exit codes that all commands share.
const (
	// ExitFailure is the exit code of an error that does not specify one.
	ExitFailure = 1
	// ExitBadInput is the exit code of invalid input or invalid usage.
	ExitBadInput = 2
)

// Error is an error with a process exit code.
type Error struct {
	Code int
	// Err is nil if the command has already reported the failure, in which case nothing more is printed.
	Err error
}

func (e *Error) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// NewInputError wraps err so that the program exits with ExitBadInput. It returns nil if err is nil.
// A schema.Problems error has that exit code without wrapping.
func NewInputError(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Code: ExitBadInput, Err: err}
}

// Main executes root with the program's arguments, and exits. SIGINT or SIGTERM cancels the command's context;
// a second signal terminates the process immediately.
func Main(root *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(executeCommand(ctx, root))
}

func executeCommand(ctx context.Context, root *cobra.Command) (exitCode int) {
	root.SilenceErrors = true
	root.SilenceUsage = true
	addBuiltins(root)
	// Cobra's errors are untyped, so a usage error is identified by occurring before RunE starts.
	hasStarted := false
	addStartHook(root, func() { hasStarted = true })

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}

	exitErr, hasExitCode := errors.AsType[*Error](err)
	if !hasExitCode || exitErr.Err != nil {
		fmt.Fprintf(root.ErrOrStderr(), "%s: %s\n", command.CommandPath(), escapeLines(err.Error()))
	}
	_, isValidationError := errors.AsType[schema.Problems](err)
	switch {
	case hasExitCode:
		return exitErr.Code
	case !hasStarted:
		fmt.Fprintf(root.ErrOrStderr(), "Run '%s --help' for usage.\n", command.CommandPath())
		return ExitBadInput
	case isValidationError:
		return ExitBadInput
	}
	return ExitFailure
}

// addStartHook wraps the RunE of command and of all its descendants to call hook first.
func addStartHook(command *cobra.Command, hook func()) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			hook()
			return run(command, args)
		}
	}
	for _, subcommand := range command.Commands() {
		addStartHook(subcommand, hook)
	}
}

// escapeLines escapes the control characters of message, other than newlines, because it may contain user input.
func escapeLines(message string) string {
	lines := strings.Split(strings.TrimRight(message, "\n"), "\n")
	for i, line := range lines {
		// Cobra indents its suggestions with a tab.
		lines[i] = schema.EscapeControls(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}
