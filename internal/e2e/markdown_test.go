package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"mvdan.cc/sh/v3/syntax"
)

const repositoryRoot = "../.."

// markdownPage holds the parts of a Markdown file that the docs tests verify.
type markdownPage struct {
	path                      string
	links, anchors, codeSpans []string
	// codeBlocks holds the fenced code blocks, by language.
	codeBlocks map[string][]string
}

// loadAllPages parses the Markdown files in the repository root, such as README.md and CHANGELOG.md, and those at any
// depth under docs/.
func loadAllPages() []markdownPage {
	var pages []markdownPage
	for _, path := range must(filepath.Glob(filepath.Join(repositoryRoot, "*.md"))) {
		pages = append(pages, loadPage(path))
	}
	must(0, filepath.WalkDir(filepath.Join(repositoryRoot, "docs"), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".md" {
			pages = append(pages, loadPage(path))
		}
		return err
	}))
	return pages
}

func loadPage(path string) markdownPage {
	source := must(os.ReadFile(path))
	document := parser.New(parser.WithExtensions(extension.NewTableParser())).Parse(source)

	page := markdownPage{path: path, codeBlocks: map[string][]string{}}
	anchorCounts := map[string]int{}
	must(0, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			page.links = append(page.links, node.Destination.Value(source))
		case *ast.Image:
			page.links = append(page.links, node.Destination.Value(source))
		case *ast.CodeSpan:
			page.codeSpans = append(page.codeSpans, node.Value.Value(source))
		case *ast.CodeBlock:
			language, _ := node.Language(source)
			page.codeBlocks[language] = append(page.codeBlocks[language], node.Value.Str(source))
		case *ast.Heading:
			anchor := buildAnchor(node, source)
			anchorCounts[anchor]++
			if duplicateCount := anchorCounts[anchor] - 1; duplicateCount > 0 {
				anchor += fmt.Sprint("-", duplicateCount)
			}
			page.anchors = append(page.anchors, anchor)
		}
		return ast.WalkContinue, nil
	}))
	return page
}

var nonAnchorCharacters = regexp.MustCompile(`[^\pL\pN_ -]`)

// buildAnchor applies GitHub's rules for heading anchors.
func buildAnchor(heading *ast.Heading, source []byte) string {
	var text []byte
	for _, segment := range heading.Source() {
		text = append(text, source[segment.Start:segment.Stop]...)
	}
	return strings.ReplaceAll(nonAnchorCharacters.ReplaceAllString(strings.ToLower(string(text)), ""), " ", "-")
}

func (p markdownPage) listShellBlocks() []string {
	return slices.Concat(p.codeBlocks["sh"], p.codeBlocks["bash"], p.codeBlocks["shell"])
}

// parseShell parses script. location names its origin in errors.
func parseShell(t *testing.T, location, script string) *syntax.File {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), location)
	if err != nil {
		t.Fatalf("invalid shell syntax: %v\n%s", err, script)
	}
	return file
}

// listShellCommands returns the words of each simple command in script, without quotes. An expansion becomes "$".
func listShellCommands(t *testing.T, location, script string) [][]string {
	var commands [][]string
	for node := range syntax.Preorder(parseShell(t, location, script)) {
		if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, unquoteWord(word.Parts))
			}
			commands = append(commands, words)
		}
	}
	return commands
}

func unquoteWord(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquoteWord(part.Parts))
		default:
			text.WriteString("$")
		}
	}
	return text.String()
}
