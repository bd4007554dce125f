package dataset_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/evalloop/evalloop/pipelines/dataset"
)

func parseFile(file string) (*dataset.Dataset, error) {
	data, err := dataset.ConvertToJSON([]byte(file))
	if err != nil {
		return nil, err
	}
	return dataset.Parse(data)
}

// formatCases returns one line for each case of file, with its ID, digest and tags.
func formatCases(t *testing.T, file string) string {
	t.Helper()
	parsed, err := parseFile(file)
	if err != nil {
		t.Fatalf("parsing %q: %v", file, err)
	}
	var lines []string
	for _, c := range parsed.Cases {
		lines = append(lines, c.ID+" "+c.ComputeDigest()+" "+strings.Join(c.Tags, "|"))
	}
	return strings.Join(lines, "\n")
}

func TestConvertToJSON_AllFormatsReturnSameCases(t *testing.T) {
	const (
		excel  = "Case ID;Input;Expected;Tags;Notes\r\n1;\"Ẹ ṣé,\r\n2+2\";4;\"a; b\";\r\n;;;;\r\n007;x;y;;ignored\r\n"
		first  = `{"id": 1, "input": "Ẹ ṣé,\n2+2", "expected": 4, "tags": ["a", "b"]}`
		second = `{"id": "007", "input": "x", "expected": "y"}`
	)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(excel)

	expected := formatCases(t, `{"cases": [`+first+","+second+"]}")
	for _, file := range []string{
		"\ufeff{\n\"cases\": [" + first + ",\n" + second + "]}",
		"[" + first + "," + second + "]",
		first + "\n\n" + second + "\n",
		excel,
		utf16,
		"My cases\n\nid,input,expected,tags\n1,\"Ẹ ṣé,\n2+2\",4,\"a,b\"\n007,x,y,\n",
	} {
		if actual := formatCases(t, file); actual != expected {
			t.Errorf("cases of %q:\n%s\nexpected:\n%s", file, actual, expected)
		}
	}
}

func TestConvertToJSON_DerivesInputFromColumnsAndIDFromInput(t *testing.T) {
	original, err := parseFile("text,language,expected\nHello,yo,Báwo\n")
	if err != nil {
		t.Fatal(err)
	}
	edited, err := parseFile("text,language,expected\nBye,yo,Ó dàbọ̀\nHello,yo,Ẹ ǹlẹ́\n")
	if err != nil {
		t.Fatal(err)
	}

	before, after := original.Cases[0], edited.Cases[1]
	if expected := `{"language":"yo","text":"Hello"}`; before.FormatInput() != expected {
		t.Errorf("input = %s, expected %s", before.FormatInput(), expected)
	}
	if before.ID != after.ID {
		t.Errorf("ID changed from %s to %s when the row moved", before.ID, after.ID)
	}
	if before.ComputeDigest() == after.ComputeDigest() {
		t.Error("digest did not change with the expected column")
	}
}

func TestConvertToJSON_InvalidFileErrorIncludesCause(t *testing.T) {
	for file, expected := range map[string]string{
		"id,input\na,x\nb,y\na,z\n":   `line 4: duplicate id "a"; first used on line 2`,
		"input,expected\nx,1\nx,2\n":  "line 3: duplicates the input of line 2",
		"id,input\na,\n,x\n":          "line 2: column \"input\" is empty\n  line 3: column \"id\" is empty",
		"question,answer\nWhy?,So.\n": `table needs an "input" column`,
		"{\n\"cases\": [,]}":          "line 2, column 11",
	} {
		if _, err := parseFile(file); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error for %q = %v, expected it to contain %q", file, err, expected)
		}
	}
}
