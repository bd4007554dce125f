package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/schema"
)

// WriteText writes the report as plain text that is safe to print to a terminal.
func (r Report) WriteText(w io.Writer) error {
	var out bytes.Buffer
	writeLines := func(prefix string, lines ...string) {
		for _, line := range lines {
			out.WriteString(prefix + schema.EscapeControls(line) + "\n")
		}
	}
	writeLines("", strings.ToUpper(r.Headline))
	writeLines("  ", r.Findings...)
	writeLines("Next: ", r.NextSteps...)
	out.WriteByte('\n')
	writeLines("", r.Context...)

	if len(r.Sections) > 0 {
		if err := WriteTextSections(&out, r.Sections...); err != nil {
			return err
		}
	}
	_, err := out.WriteTo(w)
	return err
}

// WriteTextSections writes the summaries of the sections, and then their tables.
func WriteTextSections(w io.Writer, sections ...*Section) error {
	var out bytes.Buffer
	for _, section := range sections {
		if len(section.counts) > 0 {
			fmt.Fprintln(&out, section.formatSummary())
		}
	}
	if out.Len() == 0 {
		out.WriteString("No differences.\n")
	}

	for _, section := range sections {
		if err := section.writeTextTable(&out); err != nil {
			return err
		}
	}
	_, err := out.WriteTo(w)
	return err
}

func (s *Section) writeTextTable(out *bytes.Buffer) error {
	if len(s.rows) == 0 {
		return nil
	}

	out.WriteByte('\n')
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ToUpper(strings.Join(s.Header, "\t")))
	for _, row := range s.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = schema.EscapeControls(phrase.TruncateName(cell))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if err := table.Flush(); err != nil {
		return err
	}

	if s.omittedRowCount > 0 {
		fmt.Fprintln(out, formatOmittedRows(s.omittedRowCount))
	}
	return nil
}
