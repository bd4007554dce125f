package harness

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/pipelines/internal/document"
)

const (
	// maxSearchEntries limits the directory search, because a run file can be in a home directory.
	maxSearchEntries = 20_000
	// A file larger than maxHashedBytes, such as an interpreter, is fingerprinted by its size and modification time.
	maxHashedBytes = 1 << 20
	// journalDirExtension marks a directory of journals, which changes during every run.
	journalDirExtension = ".runs"
)

var (
	// By default only source files are fingerprinted, because a program may write logs and data to its directory.
	sourceExtensions = strings.Fields(`.bash .c .cjs .clj .cpp .cs .ex .exs .go .h .j2 .jar .java .jinja .jl .js .jsx .kt
		.lua .mjs .mts .php .pl .prompt .ps1 .py .r .rb .rs .scala .sh .swift .tmpl .toml .ts .tsx .wasm .zsh`)
	dependencyDirs = []string{"node_modules", "site-packages", "__pycache__"}
)

func isSourceFile(path string) bool {
	return slices.Contains(sourceExtensions, strings.ToLower(filepath.Ext(path)))
}

// listCommandFiles returns each of args as a path, followed by the source files under dir, under each argument that
// is a directory, and under the directory of each argument that is a source file.
func listCommandFiles(dir string, args []string) []string {
	var paths []string
	searchDirs := []string{dir}
	for _, arg := range args {
		if _, value, isOption := strings.Cut(arg, "="); isOption {
			arg = value
		}
		path := resolvePath(dir, arg)
		paths = append(paths, path)
		searchDirs = append(searchDirs, path)
		if isSourceFile(path) {
			searchDirs = append(searchDirs, filepath.Dir(path))
		}
	}
	return append(paths, searchFiles(searchDirs, isSourceFile)...)
}

// listMatchingFiles returns the paths that match patterns, followed by every file under those that are directories.
func listMatchingFiles(dir string, patterns []string) ([]string, error) {
	paths, err := expandFilePatterns(dir, patterns)
	return slices.Concat(paths, searchFiles(paths, func(string) bool { return true })), err
}

// expandFilePatterns expands a glob in the last element of each of patterns. Every pattern must match.
func expandFilePatterns(dir string, patterns []string) ([]string, error) {
	var paths []string
	for _, pattern := range patterns {
		pattern = filepath.Clean(pattern)
		parentDir := resolvePath(dir, filepath.Dir(pattern))
		matches, err := fs.Glob(os.DirFS(parentDir), filepath.Base(pattern))
		if len(matches) == 0 {
			return nil, cmp.Or(err, fmt.Errorf("no file or directory matches the pattern %q", pattern))
		}
		for _, name := range matches {
			paths = append(paths, filepath.Join(parentDir, name))
		}
	}
	return paths, nil
}

func resolvePath(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// searchFiles lists, breadth first, the files under dirs for which include is true. It skips hidden entries,
// dependency directories and journal directories.
func searchFiles(dirs []string, include func(path string) bool) []string {
	var paths []string
	visited := map[string]bool{}
	for entryCount := 0; len(dirs) > 0 && entryCount < maxSearchEntries; dirs = dirs[1:] {
		dir := dirs[0]
		if visited[dir] || filepath.Ext(dir) == journalDirExtension {
			continue
		}
		visited[dir] = true

		// The error is ignored: an argument need not be a directory, and the program cannot use an unreadable one.
		entries, _ := os.ReadDir(dir)
		entryCount += len(entries)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			switch {
			case entry.Name()[0] == '.' || slices.Contains(dependencyDirs, entry.Name()):
			case entry.IsDir():
				dirs = append(dirs, path)
			case include(path):
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func fingerprintFiles(paths []string) string {
	fingerprints := make([]string, len(paths))
	for i, path := range paths {
		fingerprints[i] = fingerprintFile(path)
	}
	return document.ComputeDigest(fingerprints)
}

// fingerprintFile returns a string that changes with the file's content, or "" if path is not a regular file.
// It omits the directory, so that moving a run's directory keeps its journal valid.
func fingerprintFile(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return ""
	case info.Size() > maxHashedBytes:
		return fmt.Sprint(info.Name(), " ", info.Size(), " ", info.ModTime().UnixNano())
	}
	content, _ := os.ReadFile(path) // The program cannot use an unreadable file either.
	return fmt.Sprintf("%s %x", info.Name(), sha256.Sum256(content))
}
