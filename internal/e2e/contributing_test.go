package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each sample file is compiled, registered and run by its own package's tests.
func TestDocs_ContributingSamplesEqualCompiledFiles(t *testing.T) {
	var expected []string
	for _, path := range []string{
		"providers/example_provider_test.go",
		"providers/example_format_test.go",
		"pipelines/judge/example_prefix_test.go",
		"scorecard/importer/internal/example/tap/tap.go",
	} {
		source := readFile(filepath.Join(repositoryRoot, path))
		_, afterImport, _ := strings.Cut(source, "import (")
		expected = append(expected, "import ("+afterImport)
	}
	actual := loadPage(filepath.Join(repositoryRoot, "CONTRIBUTING.md")).codeBlocks["go"]
	if !slices.Equal(actual, expected) {
		t.Errorf("the Go blocks of CONTRIBUTING.md differ from the sample files; expected:\n%s", strings.Join(expected, "\n"))
	}
}
