package table_test

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/schema/table"
)

func collectCells(t *table.Table) [][]string {
	all := [][]string{t.Header}
	for _, row := range t.Rows {
		all = append(all, row.Cells)
	}
	return all
}

func TestRead_AllDialectsParseToSameCells(t *testing.T) {
	const plain = "id,score,note\ncafé,\"0,5\",\nb,1,x\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	expected := [][]string{{"id", "score", "note"}, {"café", "0,5", ""}, {"b", "1", "x"}}
	for name, text := range map[string]string{
		"plain":                 plain,
		"BOM and CRLF":          "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                    strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":                utf16,
		"semicolons":            "id;score;note\ncafé;0,5;\nb;1;x",
		"sep= directive":        "sep=;\nid;score;note\ncafé;0,5;\nb;1;x",
		"tabs":                  "id\tscore\tnote\ncafé\t0,5\t\nb\t1\tx\n",
		"titles":                "Results\nMade in March, by us\n\n" + plain,
		"padded title":          "Results,,\n,,\n" + plain + ",,\n",
		"empty columns":         ",Results,,,,\n,id,score,,note,\n,café,\"0,5\",,,\n,b,1,,x,\n",
		"fenced":                "```csv\n" + plain + "```\n",
		"ragged":                "id,score,note\ncafé,\"0,5\"\nb,1,x,,\n",
		"space after comma":     "id, score, note\ncafé, \"0,5\",\nb, 1, x\n",
		"space after semicolon": "id; score; note\ncafé; 0,5; \nb; 1; x\n",
		"repeated header":       "id,score,note\ncafé,\"0,5\",\nid,score,note\nb,1,x\n",
		"JSON Lines":            "{\"id\":\"café\",\"score\":\"0,5\"}\r\n\n{\"note\":\"x\",\"score\":1,\"id\":\"b\"}",
		"JSON list":             " [{\"id\":\"café\",\"score\":\"0,5\",\"note\":null},\n{\"id\":\"b\",\"score\":1,\"note\":\"x\"}]",
	} {
		if actual, err := table.Read([]byte(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(expected, collectCells(actual)); diff != "" {
			t.Errorf("%s: cells differ (-expected +actual):\n%s", name, diff)
		}
	}
}

func TestParse_DetectsHeaderAndSeparatorOfNarrowTables(t *testing.T) {
	for text, expected := range map[string][][]string{
		"input\na;b\nc\n":        {{"input"}, {"a;b"}, {"c"}},
		",score\nm,1\n":          {{"", "score"}, {"m", "1"}},
		"a,b,\n1,2,m\n":          {{"a", "b", ""}, {"1", "2", "m"}},
		"By,us,\na,b,c\n1,2,m\n": {{"a", "b", "c"}, {"1", "2", "m"}},
		"a,b\n1,\n2,\n":          {{"a", "b"}, {"1", ""}, {"2", ""}},
		"a;b\n1;0,5\n2;1,5":      {{"a", "b"}, {"1", "0,5"}, {"2", "1,5"}},
	} {
		if actual, err := table.Parse(text); err != nil || !cmp.Equal(expected, collectCells(actual)) {
			t.Errorf("Parse(%q) = %+v, %v; expected %q", text, actual, err, expected)
		}
	}
}

func TestParse_InvalidTableErrorNamesCause(t *testing.T) {
	for text, expected := range map[string]string{
		"\n\n":                              "input is empty",
		"```json\n{\"a\":1,\"b\":2}\n```\n": "Markdown fence",
		"// By us\n[\n{\"a\":1,\"b\":2}]":   "starts with a comment",
		",,\n":                              "only empty cells",
		"a\x00,\x00b\x00":                   "NUL byte",
		"a,b\n1,2\n3,\"x\n4,5\n":            "line 3: unterminated or malformed quoted cell",
		"a,b,c\n1,2,3\n4,5":                 "last line (3) has only 2 of 3",
		"a,b\n1,2\n3,0,5\n":                 "line 3 has 3 cells, but the header has 2",
		"a,a\n1,2\n":                        `duplicate column "a"`,
		"{\"a\":1}\n{\"a\":":                "last line (2) is not complete",
		"{\"a\":1}\n{a}\n":                  "line 2: not valid JSON at column 2",
		"{\"a\":1}\n3\n":                    "line 2 is not a JSON object",
		"\n[{\"a\":1},\n3]":                 "line 3: array element is not",
		"{\"a\":1}\n{\"a\":null,\"b\":2,\"a\":3}\n": `line 2 has the duplicate key "a"`,
		`[{"a":1," \u0061":2}]`:                     `line 1 has the duplicate key "a"`,
		strings.Repeat("a,", 20000):                 "exceeds the limit",
	} {
		if _, err := table.Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Parse(%.40q): error = %v, expected it to contain %q", text, err, expected)
		}
	}
}

func TestFindColumn_IgnoresLetterCaseAndSeparators(t *testing.T) {
	actual := (&table.Table{Header: []string{"name", "Case ID"}}).FindColumn("missing", "case_id", "name")
	if actual != 1 {
		t.Errorf("FindColumn() = %d, expected 1", actual)
	}
}

func TestRead_RoundTripsCSVWriterOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := [][]string{{"id", "input", "expected"}}
		cell := rapid.StringMatching(`[a-cé][a-c,;"\n ]{0,6}`)
		expected = append(expected, rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 20).Draw(t, "rows")...)
		var file bytes.Buffer
		writer := csv.NewWriter(&file)
		writer.Comma = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator")
		if err := writer.WriteAll(expected); err != nil {
			t.Fatal(err)
		}
		if actual, err := table.Read(file.Bytes()); err != nil || !cmp.Equal(expected, collectCells(actual)) {
			t.Fatalf("Read(%q) = %+v, %v; expected %q", file.String(), actual, err, expected)
		}
	})
}
