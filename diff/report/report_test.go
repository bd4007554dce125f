package report_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/diff/report"
)

func buildReport(rowCount int) report.Report {
	section := &report.Section{Title: "Cases", Header: []string{"Change", "Case"}, NameColumns: []int{1}}
	ids := make([]int, rowCount)
	section.AddKind("broke", ids, func(id int) []string { return []string{"a|" + strconv.Itoa(id)} })
	return report.Report{Headline: "regressed", Sections: []*report.Section{section}}
}

func TestWriteText_RowsOverLimitAreCountedButOmitted(t *testing.T) {
	var out strings.Builder
	if err := buildReport(report.MaxRowsPerKind + 3).WriteText(&out); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	if strings.Count(text, "a|0") != report.MaxRowsPerKind || !strings.Contains(text, "203 broke") ||
		!strings.Contains(text, "3 more rows") {
		t.Errorf("expected 200 rows, a count of 203 and 3 omitted rows in:\n%s", text)
	}
}

func TestWriteMarkdown_DoesNotModifyReport(t *testing.T) {
	content := buildReport(1)
	var first, second strings.Builder
	for _, out := range []*strings.Builder{&first, &second} {
		if err := content.WriteMarkdown(out); err != nil {
			t.Fatal(err)
		}
	}
	if first.String() != second.String() {
		t.Errorf("second output differs from the first:\n%s\n%s", &first, &second)
	}
}
