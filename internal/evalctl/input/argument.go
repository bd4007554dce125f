package input

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// StdinArgument is the argument that means standard input.
const StdinArgument = "-"

// A source name can contain dots and slashes, as in "acme/gpt-4.1", so only these mark an argument as a path.
var (
	fileExtensions = []string{".json", ".jsonl", ".csv", ".tsv", ".eval", ".txt", ".yaml", ".yml"}
	pathPrefixes   = []string{"./", "../", "~", `.\`, `..\`}
)

// IsURL reports whether argument is an http or https URL.
func IsURL(argument string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(argument), "://")
	return found && (scheme == "http" || scheme == "https")
}

// IsRef reports whether argument is to be looked up in the registry. An existing file takes precedence over a ref.
// A directory does not, because an evaluator's directory often has the name of its source.
func IsRef(argument string) bool {
	if argument == "" || argument == StdinArgument || IsURL(argument) || hasPathSyntax(argument) {
		return false
	}
	info, err := os.Stat(argument)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir()
}

func hasPathSyntax(argument string) bool {
	return filepath.IsAbs(argument) ||
		os.IsPathSeparator(argument[len(argument)-1]) ||
		slices.Contains(fileExtensions, strings.ToLower(filepath.Ext(argument))) ||
		slices.ContainsFunc(pathPrefixes, func(prefix string) bool { return strings.HasPrefix(argument, prefix) })
}

// FormatName returns the name of argument for messages. It removes a URL's credentials and query, which may be secret.
func FormatName(argument string) string {
	if argument == StdinArgument {
		return "stdin"
	}
	if parsed, err := url.Parse(argument); err == nil && IsURL(argument) {
		return parsed.Scheme + "://" + parsed.Host + parsed.Path
	}
	return argument
}
