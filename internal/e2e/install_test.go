package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/evalloop/evalloop/internal/testkit"
)

// freshInstall is a user's environment after installing the programs: an empty home directory and no API keys.
type freshInstall struct {
	homeDir  string
	programs []string
	env      []string
	// helpCache maps a command line to its --help output.
	helpCache map[string]string
}

func TestInstalledPrograms_MatchTheirHelpAndTheDocs(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped with -short: the test links every program")
	}
	install := newFreshInstall(t)

	t.Run("version and completion work", install.assertBuiltins)
	t.Run("every help has a valid example", func(t *testing.T) {
		for _, program := range install.programs {
			install.assertHelpExamples(t, program)
		}
	})
	t.Run("documented commands and flags exist", func(t *testing.T) {
		invocationCount := 0
		for _, page := range loadAllPages() {
			for _, block := range page.listShellBlocks() {
				invocationCount += install.assertValidInvocations(t, page.path, block)
			}
		}
		if invocationCount == 0 {
			t.Error("the docs invoke no program, so nothing was tested")
		}
	})

	services := startServices(t, newSingleProcessConfig(t, startSimulator(t), twoScoredModelsYAML))
	install.env = append(install.env, "EVALLOOP_REGISTRY="+services.RegistryURL, "EVALLOOP_COLLECTOR="+services.CollectorURL)
	startPages := must(filepath.Glob(filepath.Join(repositoryRoot, "docs", "start", "*.md")))
	for _, path := range append(startPages, filepath.Join(repositoryRoot, "README.md")) {
		t.Run("commands of "+filepath.Base(path)+" succeed", func(t *testing.T) { install.runPageCommands(t, path, services.RouterURL) })
	}
}

func newFreshInstall(t *testing.T) *freshInstall {
	binDir := t.TempDir()
	runShell(t, repositoryRoot, append(os.Environ(), "GOBIN="+binDir), "go install ./cmd/...")

	install := &freshInstall{homeDir: t.TempDir(), helpCache: map[string]string{}}
	for _, program := range must(os.ReadDir(binDir)) {
		install.programs = append(install.programs, program.Name())
	}
	// The proxy drops every connection, so that no example can reach another host.
	proxyURL := testkit.StartDroppingServer(t, "http")
	install.env = []string{
		"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + install.homeDir,
		"HTTP_PROXY=" + proxyURL,
		"HTTPS_PROXY=" + proxyURL,
	}
	return install
}

// runShell returns the combined output of a script that must succeed.
func runShell(t *testing.T, dir string, env []string, script string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	command.Dir = dir
	command.Env = env

	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (f *freshInstall) assertBuiltins(t *testing.T) {
	for _, program := range f.programs {
		version := runShell(t, f.homeDir, f.env, program+" --version")
		if !regexp.MustCompile(`^` + program + ` version \S+\n$`).MatchString(version) {
			t.Errorf("%s --version = %q, expected the program name and a version", program, version)
		}

		script := "source <(" + program + " completion bash); complete -p " + program + "; " + program + " __complete --vers"
		if completions := runShell(t, f.homeDir, f.env, script); !strings.Contains(completions, "--version") {
			t.Errorf("%s does not complete --vers to --version: %s", program, completions)
		}
	}
}

// getHelpSection returns the lines under heading in the --help output of command.
func (f *freshInstall) getHelpSection(t *testing.T, command, heading string) string {
	if f.helpCache[command] == "" {
		f.helpCache[command] = runShell(t, f.homeDir, f.env, command+" --help")
	}
	_, rest, _ := strings.Cut(f.helpCache[command], "\n"+heading+":\n")
	section, _, _ := strings.Cut(rest, "\n\n")
	return section
}

func (f *freshInstall) listSubcommands(t *testing.T, command string) []string {
	var names []string
	for line := range strings.Lines(f.getHelpSection(t, command, "Available Commands")) {
		names = append(names, strings.Fields(line)[0])
	}
	return names
}

// assertHelpExamples asserts that command and all its subcommands have at least one example, and only valid ones.
func (f *freshInstall) assertHelpExamples(t *testing.T, command string) {
	if f.assertValidInvocations(t, command+" --help", f.getHelpSection(t, command, "Examples")) == 0 {
		t.Errorf("%s --help has no example", command)
	}
	for _, name := range f.listSubcommands(t, command) {
		f.assertHelpExamples(t, command+" "+name)
	}
}

// assertValidInvocations validates each invocation of an installed program in script against --help, without running
// the script. It returns the number of invocations.
func (f *freshInstall) assertValidInvocations(t *testing.T, location, script string) int {
	invocationCount := 0
	for _, words := range listShellCommands(t, location, script) {
		if len(words) > 2 && words[0] == "go" && words[1] == "run" && strings.HasPrefix(words[2], "./cmd/") {
			words = words[2:]
		} else if len(words) > 5 && slices.Equal(words[:4], []string{"docker", "compose", "run", "--rm"}) {
			words = words[5:]
		}

		if program := filepath.Base(words[0]); slices.Contains(f.programs, program) {
			invocationCount++
			f.assertValidArguments(t, location, program, words[1:])
		}
	}
	return invocationCount
}

func (f *freshInstall) assertValidArguments(t *testing.T, location, command string, arguments []string) {
	for i := 0; i < len(arguments) && arguments[i] != "--"; i++ {
		argument := arguments[i]
		if flag, _, hasValue := strings.Cut(argument, "="); len(flag) > 1 && flag[0] == '-' {
			exists, takesValue := f.findFlag(t, command, flag)
			if !exists {
				t.Errorf("%s: %s has no flag %s", location, command, flag)
			} else if takesValue && !hasValue {
				i++
			}
		} else if subcommands := f.listSubcommands(t, command); slices.Contains(subcommands, argument) {
			command += " " + argument
		} else if len(subcommands) > 0 {
			t.Errorf("%s: %s has no subcommand %s", location, command, argument)
			return
		}
	}
}

func (f *freshInstall) findFlag(t *testing.T, command, flag string) (exists, takesValue bool) {
	help := f.getHelpSection(t, command, "Flags") + "\n" + f.getHelpSection(t, command, "Global Flags")
	// In the help, a flag that takes a value is followed by one space and the value's name, and a boolean flag by
	// "[=true|false]".
	match := regexp.MustCompile(`(?m)^ +(?:-\w, )?` + regexp.QuoteMeta(flag) + `(,| \S|  |\[=)`).FindStringSubmatch(help)
	return match != nil, match != nil && strings.Trim(match[1], " ,[=") != ""
}

var (
	// unrunnableCommandPattern matches a command that needs an API key or does not exit. The rest of its block depends
	// on it, and is skipped too.
	unrunnableCommandPattern = regexp.MustCompile(`_API_KEY|evalloop up|^docker `)
	// setupCommandPattern matches the commands that clone, install and test, which precede this test.
	setupCommandPattern = regexp.MustCompile(`^(git clone|cd evalloop|go test|go install \./cmd/\.\.\.|\.ci/run)`)
)

// runPageCommands runs the shell blocks of the page at path, in a directory with a copy of examples/.
func (f *freshInstall) runPageCommands(t *testing.T, path, routerURL string) {
	dir := t.TempDir()
	must(0, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(repositoryRoot, "examples"))))

	commandCount := 0
	for _, block := range loadPage(path).listShellBlocks() {
		commands := listRunnableCommands(t, path, block, routerURL)
		commandCount += len(commands)
		t.Log(runShell(t, dir, f.env, strings.Join(commands, "\n")))
	}
	if commandCount == 0 {
		t.Errorf("%s has no command that runs without an API key", path)
	}
}

func listRunnableCommands(t *testing.T, location, block, routerURL string) []string {
	var commands []string
	for _, statement := range parseShell(t, location, block).Stmts {
		var printed strings.Builder
		must(0, syntax.NewPrinter().Print(&printed, statement))
		command := strings.ReplaceAll(printed.String(), "http://127.0.0.1:8080", routerURL)
		if unrunnableCommandPattern.MatchString(command) {
			break
		}
		if !setupCommandPattern.MatchString(command) {
			// The programs are already installed, and the demo would otherwise wait for Ctrl-C.
			command = strings.Replace(command, "go run ./cmd/", "", 1)
			commands = append(commands, strings.Replace(command, "evalloop demo", "evalloop demo --exit --any-ports", 1))
		}
	}
	return commands
}
