package diff_test

import (
	"encoding/xml"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	htmlrenderer "github.com/yuin/goldmark/v2/renderer/html"

	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/diff/report"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// newComparisonWithNames returns a comparison with one task and one broken case for each of names.
func newComparisonWithNames(model string, names ...string) diff.Comparison {
	buildSide := func(model string, verdict scorecard.Verdict) *scorecard.Scorecard {
		var cases []scorecard.Case
		for _, name := range names {
			cases = append(cases, scorecard.Case{Model: model, Task: name, ID: name, Verdict: verdict})
		}
		return deriveScorecard(cases)
	}
	comparison := diff.CompareScorecards(buildSide("old", scorecard.Pass), buildSide(model, scorecard.Fail))
	comparison.Baseline, comparison.Candidate = model, model
	return comparison
}

func TestWrite_EscapesUserSuppliedNames(t *testing.T) {
	markdownParser := parser.New(parser.WithExtensions(extension.NewGFMParser()))
	renderer := htmlrenderer.New(htmlrenderer.WithUnsafe(), htmlrenderer.WithExtensions(extension.NewGFMHTMLRenderer()))
	code := regexp.MustCompile(`<code>[^<]*</code>`)
	for _, name := range []string{
		"<img src=x onerror=evil()>", "</details>evil", "[evil](http://x)", "**evil**", "a|evil", `a\|evil`, "`evil",
		"``evil` x", `"evil\`, `\" evil "`,
		"@evil", "=evil()", "&lt;evil", "]]>evil", "a\n# evil", "\x1b[2Jevil\x00", "\u202eevil", "evil\uffff",
	} {
		comparison := newComparisonWithNames(name, name)
		var page strings.Builder
		markdown := []byte(renderReport(t, comparison, diff.Markdown))
		if err := renderer.Render(&page, markdown, markdownParser.Parse(markdown)); err != nil {
			t.Fatal(err)
		}
		shown := strings.ReplaceAll(schema.EscapeControls(name), `\|`, `\x5c|`)
		isOutsideCode := strings.Contains(code.ReplaceAllString(page.String(), ""), "evil")
		if isOutsideCode || !strings.Contains(html.UnescapeString(page.String()), "<td><code>"+shown+"</code></td>") {
			t.Errorf("name %q is not rendered only as a code span:\n%s", name, &page)
		}
		var suites struct {
			Cases []struct {
				Name string `xml:"name,attr"`
			} `xml:"testsuite>testcase"`
		}
		err := xml.Unmarshal([]byte(renderReport(t, comparison, diff.JUnit)), &suites)
		if err != nil || len(suites.Cases) != 3 || !strings.Contains(suites.Cases[2].Name, "evil") {
			t.Errorf("name %q: JUnit tests = %q, error = %v; expected 3 tests, the last with the name", name, suites.Cases, err)
		}
		for line := range strings.SplitSeq(renderReport(t, comparison, diff.Text), "\n") {
			if schema.EscapeControls(line) != line || strings.IndexAny(line, "=#@") == 0 {
				t.Errorf("name %q: text line %q has a control character or starts with =, # or @", name, line)
			}
		}
	}
}

func TestWrite_MarkdownStaysWithinSizeLimit(t *testing.T) {
	for _, filler := range []string{"case", strings.Repeat("`", 1000), strings.Repeat("\u202e", 1000), strings.Repeat("😀", 1000)} {
		names := make([]string, 300)
		for i := range names {
			names[i] = fmt.Sprint(filler, i)
		}
		markdown := renderReport(t, newComparisonWithNames(filler, names...), diff.Markdown)
		if len(markdown) > report.MaxMarkdownBytes || !strings.Contains(markdown, "more rows omitted") ||
			strings.Count(markdown, "</details>") != 2 {
			t.Errorf("names %.20q: report has %d bytes, expected a complete report within the limit; it ends with:\n%s",
				filler, len(markdown), markdown[len(markdown)-200:])
		}
	}
}
