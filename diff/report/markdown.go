package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/schema"
)

// MaxMarkdownBytes keeps a report below GitHub's comment limit of 65,536 characters, with a margin for added text.
const MaxMarkdownBytes = 60_000

var (
	quotedNameOrMarkupPattern = regexp.MustCompile(`"(?:\\.|[^"\\])*"|[\\<&*\[` + "`]")
	backtickRunPattern        = regexp.MustCompile("`+")
	// A pipe ends a table cell even inside a code span, and renderers disagree on a backslash before an escaped pipe.
	pipeEscaper = strings.NewReplacer(`\|`, `\x5c\|`, "|", `\|`)
)

// WriteMarkdown writes the report as GitHub Flavored Markdown of at most MaxMarkdownBytes.
func (r Report) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	writeSentences := func(prefix string, sentences ...string) {
		for _, sentence := range sentences {
			// Only names of maximum length that consist of escapes can reach this limit.
			if line := prefix + escapeSentence(sentence) + "\n"; out.Len()+len(line) < MaxMarkdownBytes/2 {
				out.WriteString(line)
			}
		}
	}
	writeSentences("### Evalloop gate: ", r.Headline)
	out.WriteString("\n")
	writeSentences("- ", r.Findings...)
	writeSentences("\n**Next:** ", r.NextSteps...)
	writeSentences("\n", r.Context...)

	sections := slices.DeleteFunc(slices.Clone(r.Sections), func(s *Section) bool { return len(s.rows)+len(s.counts) == 0 })
	for i, section := range sections {
		maxBytes := (MaxMarkdownBytes - out.Len()) / (len(sections) - i)
		out.WriteString(section.formatMarkdown(maxBytes, i == 0))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// formatMarkdown returns a <details> element with as many rows as fit in maxBytes.
func (s *Section) formatMarkdown(maxBytes int, isExpanded bool) string {
	const footerBytes = 100
	summary := strings.TrimSuffix(s.formatSummary(), ": ")
	if len(s.rows) == 0 {
		return "\n" + summary + "\n"
	}

	attribute := ""
	if isExpanded {
		attribute = " open"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "\n<details%s><summary>%s</summary>\n\n", attribute, summary)
	fmt.Fprintf(&out, "| %s |\n|%s\n", strings.Join(s.Header, " | "), strings.Repeat("---|", len(s.Header)))

	omittedRowCount := s.omittedRowCount
	for i, row := range s.rows {
		line := s.formatMarkdownRow(row)
		if out.Len()+len(line)+footerBytes > maxBytes {
			omittedRowCount += len(s.rows) - i
			break
		}
		out.WriteString(line)
	}
	if omittedRowCount > 0 {
		out.WriteString("\n" + formatOmittedRows(omittedRowCount) + "\n")
	}
	return out.String() + "\n</details>\n"
}

func (s *Section) formatMarkdownRow(row []string) string {
	cells := slices.Clone(row)
	for _, column := range s.NameColumns {
		cells[column] = pipeEscaper.Replace(formatCodeSpan(phrase.TruncateName(cells[column])))
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// escapeSentence converts the quoted names in sentence to code spans, and escapes Markdown syntax in the rest.
func escapeSentence(sentence string) string {
	return quotedNameOrMarkupPattern.ReplaceAllStringFunc(schema.EscapeControls(sentence), func(match string) string {
		if len(match) == 1 {
			return `\` + match
		}
		if name, err := strconv.Unquote(match); err == nil {
			match = name
		}
		return formatCodeSpan(match)
	})
}

// formatCodeSpan returns text as a code span, the only escape that also disables mentions, autolinks and emoji.
func formatCodeSpan(text string) string {
	text = schema.EscapeControls(text)
	delimiter := "`"
	for _, run := range backtickRunPattern.FindAllString(text, -1) {
		delimiter = max(delimiter, run+"`")
	}
	if len(delimiter) > 1 || text == "" {
		text = " " + text + " "
	}
	return delimiter + text + delimiter
}
