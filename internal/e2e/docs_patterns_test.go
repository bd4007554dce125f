package e2e

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// functionPrefixesByFlag maps a flag of go test to the kinds of function that its pattern selects.
var functionPrefixesByFlag = map[string]string{"-run": "Test|Example|Fuzz", "-bench": "Benchmark", "-fuzz": "Fuzz"}

// go test succeeds if a pattern matches nothing, so a renamed function would otherwise break a documented command silently.
func TestDocs_GoTestPatternsMatchFunctions(t *testing.T) {
	patternCount := 0
	for _, page := range loadAllPages() {
		for _, command := range listGoTestCommands(t, page) {
			packages, patternsByFlag := parseGoTestArguments(command)
			for flag, pattern := range patternsByFlag {
				patternCount++
				assertPatternMatches(t, page.path, packages, flag, pattern)
			}
		}
	}
	if patternCount == 0 {
		t.Error("the docs contain no -run, -bench or -fuzz pattern, so nothing was tested")
	}
}

func TestDocs_FuzzTargetTableMatchesFunctions(t *testing.T) {
	path := filepath.Join(repositoryRoot, "docs", "operations.md")
	rows := regexp.MustCompile("(?m)^\\| (`.+`) \\| (`Fuzz.+?`) \\|").FindAllStringSubmatch(readFile(path), -1)
	if len(rows) == 0 {
		t.Fatalf("%s has no table of fuzz targets", path)
	}

	for _, row := range rows {
		for packageDir := range strings.SplitSeq(strings.ReplaceAll(row[1], "`", ""), ", ") {
			for target := range strings.SplitSeq(strings.ReplaceAll(row[2], "`", ""), ", ") {
				assertPatternMatches(t, path, []string{packageDir}, "-fuzz", "^"+target+"$")
			}
		}
	}
}

// listGoTestCommands returns the arguments of each go test command in the shell blocks and code spans of page.
func listGoTestCommands(t *testing.T, page markdownPage) [][]string {
	var commands [][]string
	for _, script := range slices.Concat(page.listShellBlocks(), page.codeSpans) {
		if !strings.Contains(script, "go test") {
			continue
		}
		for _, words := range listShellCommands(t, page.path, script) {
			// A wrapper such as .ci/with-postgres may precede the command.
			if index := slices.Index(words, "test"); index > 0 && words[index-1] == "go" {
				commands = append(commands, words[index+1:])
			}
		}
	}
	return commands
}

// parseGoTestArguments omits the pattern ^$, which deliberately matches nothing.
func parseGoTestArguments(arguments []string) (packages []string, patternsByFlag map[string]string) {
	patternsByFlag = map[string]string{}
	for i, argument := range arguments {
		if strings.HasPrefix(argument, "./") {
			packages = append(packages, argument)
		}
		flag, pattern, hasValue := strings.Cut(argument, "=")
		if !hasValue && i+1 < len(arguments) {
			pattern = arguments[i+1]
		}
		if functionPrefixesByFlag[flag] != "" && pattern != "^$" {
			patternsByFlag[flag] = pattern
		}
	}
	return packages, patternsByFlag
}

// assertPatternMatches asserts that pattern matches a function in each of packages, and that each of its alternatives
// matches a function in at least one of them.
func assertPatternMatches(t *testing.T, location string, packages []string, flag, pattern string) {
	// Anything after a slash selects subtests, whose names exist only at run time.
	pattern, _, _ = strings.Cut(pattern, "/")

	var allNames []string
	for _, packagePattern := range packages {
		names := listTestFunctions(t, packagePattern, functionPrefixesByFlag[flag])
		if !slices.ContainsFunc(names, regexp.MustCompile(pattern).MatchString) {
			t.Errorf("%s: %s %q matches no function in %s", location, flag, pattern, packagePattern)
		}
		allNames = append(allNames, names...)
	}

	if len(packages) == 0 || !strings.Contains(pattern, "|") || strings.Contains(pattern, "(") {
		return
	}
	for alternative := range strings.SplitSeq(pattern, "|") {
		if !slices.ContainsFunc(allNames, regexp.MustCompile(alternative).MatchString) {
			t.Errorf("%s: the alternative %q of %s %q matches no function in %v", location, alternative, flag, pattern, packages)
		}
	}
}

// listTestFunctions returns the functions in the test files of packagePattern whose names start with one of prefixes.
// packagePattern is a directory relative to the repository root, optionally followed by "/...".
func listTestFunctions(t *testing.T, packagePattern, prefixes string) []string {
	declarationPattern := regexp.MustCompile(`(?m)^func ((?:` + prefixes + `)\w*)\(`)
	dir, isRecursive := strings.CutSuffix(packagePattern, "/...")
	dir = filepath.Join(repositoryRoot, dir)

	var names []string
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != dir && !isRecursive:
			return filepath.SkipDir
		case strings.HasSuffix(path, "_test.go"):
			for _, match := range declarationPattern.FindAllStringSubmatch(readFile(path), -1) {
				names = append(names, match[1])
			}
		}
		return nil
	})
	if err != nil {
		t.Errorf("reading package %s: %v", packagePattern, err)
	}
	return names
}
