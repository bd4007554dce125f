package harness

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

const (
	// stderrTailBytes is how much of a failed program's standard error its trial's error includes.
	stderrTailBytes = 500
	// pipeCloseTimeout limits the wait for child processes that keep the program's output open after it exits.
	pipeCloseTimeout = 5 * time.Second
)

// commandHarness runs a local program for each trial.
type commandHarness struct {
	Prompt  *template `json:"prompt,omitempty"`
	Command []string  `json:"command"`

	// files are the patterns of the files to fingerprint, or nil for the default search. They affect no answer, so
	// the digest excludes them.
	files   []string
	timeout time.Duration
}

func parseCommandHarness(object *document.Object) Harness {
	h := &commandHarness{}
	object.Read(
		document.Required("command", &h.Command, readCommand),
		document.Optional("files", &h.files, readFilePatterns),
		document.Optional("prompt", &h.Prompt, readTemplate),
		chat.DeclareTimeout(&h.timeout),
	)
	validateInputUsed(object, h.Prompt, nil)
	return h
}

func readCommand(r *schema.Reader, f schema.Field) []string {
	var args []string
	if list := gjson.ParseBytes(f.Raw()); list.IsArray() {
		for _, arg := range list.Array() {
			args = append(args, document.FormatText(arg))
		}
	}
	if len(args) == 0 {
		r.AddProblem(`must be a list of a program and its arguments, such as ["python3", "agent.py"]`)
	}
	return args
}

func readFilePatterns(_ *schema.Reader, f schema.Field) []string {
	patterns := []string{}
	f.ForEachElement(func(f schema.Field) { patterns = append(patterns, f.ReadName()) })
	return patterns
}

func (h *commandHarness) Properties() Properties {
	return Properties{Name: filepath.Base(h.Command[0]), LocalOnly: true}
}

func (h *commandHarness) ValidateHost(host Host) error {
	var problems schema.Problems
	if host.CommandDir == "" {
		problems.Add("type", "a command harness is not allowed on a server; use `evalctl run`")
	} else if _, err := h.findExecutable(host.CommandDir); err != nil {
		problems.Add("command[0]", "%v", err)
	} else if _, err := expandFilePatterns(host.CommandDir, h.files); err != nil {
		problems.Add("files", "%v", err)
	}
	return problems.Err()
}

func (h *commandHarness) ValidateCase(c *dataset.Case) error { return h.Prompt.validateCase(c) }

// ComputeFingerprint returns a digest of the executable and of the files that match h.files or, by default, the source
// files that listCommandFiles returns.
func (h *commandHarness) ComputeFingerprint(host Host) (string, error) {
	executable, err := h.findExecutable(host.CommandDir)
	if err != nil {
		return "", err
	}

	var paths []string
	if h.files == nil {
		paths = listCommandFiles(host.CommandDir, h.Command)
	} else {
		paths, err = listMatchingFiles(host.CommandDir, h.files)
	}
	return fingerprintFiles(append([]string{executable}, paths...)), err
}

// findExecutable looks up a bare name in PATH, and resolves a relative path against dir.
func (h *commandHarness) findExecutable(dir string) (string, error) {
	path := h.Command[0]
	if filepath.Base(path) == path || filepath.IsAbs(path) {
		return exec.LookPath(path)
	}
	absolutePath, err := filepath.Abs(filepath.Join(dir, path))
	if err != nil {
		return "", err
	}
	return exec.LookPath(absolutePath)
}

func (h *commandHarness) GenerateAnswer(ctx context.Context, input Input) (Answer, error) {
	return generateWithTimeout(ctx, h.timeout, func(ctx context.Context) (string, error) {
		return h.runProgram(ctx, input)
	})
}

// runProgram runs the command with the case on standard input, and returns its standard output. It uses no shell, so a
// case cannot inject a command.
func (h *commandHarness) runProgram(ctx context.Context, input Input) (string, error) {
	executable, err := h.findExecutable(input.Host.CommandDir)
	if err != nil {
		return "", err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdout := &tailBuffer{maxBytes: MaxAnswerBytes, onOverflow: cancel}
	stderr := &tailBuffer{maxBytes: stderrTailBytes, onOverflow: func() {}}

	command := exec.CommandContext(ctx, executable, h.Command[1:]...)
	command.Dir = input.Host.CommandDir
	command.Stdin = strings.NewReader(h.Prompt.renderCase(input.Case))
	command.Stdout = stdout
	command.Stderr = stderr
	command.Env = append(command.Environ(), "EVALLOOP_CASE_ID="+input.Case.ID, "EVALLOOP_TRIAL="+strconv.Itoa(input.TrialNumber))
	command.WaitDelay = pipeCloseTimeout
	setProcessGroupKill(command)

	err = command.Run()
	if stdout.overflowed {
		return "", ErrAnswerTooLong
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", h.Properties().Name, err, bytes.TrimSpace(stderr.data))
	}
	return strings.TrimRight(string(stdout.data), "\r\n"), nil
}

// tailBuffer is an io.Writer that keeps only the last maxBytes bytes.
type tailBuffer struct {
	maxBytes   int
	onOverflow func()
	data       []byte
	overflowed bool
}

func (b *tailBuffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	if len(b.data) > b.maxBytes {
		b.data = b.data[len(b.data)-b.maxBytes:]
		b.overflowed = true
		b.onOverflow()
	}
	return len(p), nil
}
