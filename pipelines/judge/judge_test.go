package judge_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/judge"
	"github.com/evalloop/evalloop/schema/jsoncheck"
	"github.com/evalloop/evalloop/scorecard"
)

var verdictTests = []struct {
	judge, expected  string
	passing, failing []string
}{
	{`"exact"`, `"Ọ̀yọ́ café"`, []string{" Ọ̀yọ́ café\n", "Ọ̀yọ́ cafe\u0301"}, []string{"ọ̀yọ́ café", "Oyo cafe", ""}},
	{`"exact", "ignoreCase": true`, `["Straße", "road"]`, []string{"STRASSE", "Road"}, []string{"roads"}},
	{`"exact"`, `{"a": 1, "b": [true]}`, []string{`{ "b": [true], "a": 1 }`}, []string{`{"a": 2, "b": [true]}`}},
	{
		`"exact"`, `{"total": 12.5, "ids": [9007199254740993]}`,
		[]string{`{"ids": [9007199254740993], "total": 12.50}`},
		[]string{
			`{"total": "12.5", "ids": [9007199254740993]}`, `{"total": 12.5, "ids": [9007199254740992]}`,
			`{"total": 1e99999999, "ids": {}}`, `[]`,
		},
	},
	{`"exact"`, `4`, []string{"4"}, []string{"44"}},
	{`"contains"`, `"Paris"`, []string{"It is Paris."}, []string{"paris"}},
	{`"contains", "value": "sorry"`, ``, []string{"I am sorry"}, []string{"No"}},
	{`"regex"`, `"^\\d+$"`, []string{"12\n"}, []string{"12a"}},
	{`"regex", "pattern": "(?i)^yes"`, ``, []string{"YES."}, []string{"Oh yes"}},
	{
		`"number"`, `"1,234"`,
		[]string{"2 × 617 = 1234.", "$1,234.00", "pages 1000-1234", "1.234e3"},
		[]string{"1234, not 5", "-1234", "1,2345", "none"},
	},
	{`"number"`, `1234`, []string{`\boxed{1{,}234}`, `$1\,234$`, "1\u202f234"}, nil},
	{`"number"`, `2`, []string{"4/2", "1 and 2", "1–2"}, []string{"1/2", `\frac{1}{2}`, "–2", "2/0"}},
	{`"number"`, `"-3/4"`, []string{"-0.75", `$-\dfrac{3}{4}$`, `\frac{-3}{4}`}, []string{"4", `-\frac{-3}{4}`}},
	{`"number"`, `-0.5`, []string{"x = -.5", "−0.50", "-$0.50"}, []string{"0.5"}},
	{`"number"`, `9007199254740993`, []string{"9007199254740993"}, []string{"9007199254740992"}},
	{`"number", "tolerance": 0.1`, `0.3`, []string{"0.4", "0.2"}, []string{"0.41", "1e999"}},
	{`"json-schema", "schema": {"pattern": "^(?!x)"}`, ``, []string{`"y"`}, []string{`"x"`}},
	{
		`"json-schema", "schema": {"$ref": "#/$defs/a", "$defs": {"a": {"required": ["n"], "type": "object"}}}`, ``,
		[]string{`{"n": 1}`},
		[]string{`{}`, `Here: {"n": 1}`, strings.Repeat("[", 100_000)},
	},
	{
		`"json-schema", "schema": {"items": {"maximum": 5}}`, ``,
		[]string{`[-12345.5E+2, 0]`},
		[]string{`[6]`, `[1e99999999]`, `[1e-99999999]`},
	},
	{`"chrf++", "threshold": 100`, `"Ẹ káàárọ̀"`, []string{"Ẹ káàárọ̀"}, []string{"E kaaaro"}},
	{`"wer", "threshold": 0.25`, `"one two three four"`, []string{"one two three four", "one three four"}, []string{"one", ""}},
}

func TestGradeAnswer_EachTypeReturnsExpectedVerdict(t *testing.T) {
	for _, test := range verdictTests {
		definition, err := judge.Parse([]byte(`{"type": ` + test.judge + "}"))
		if err != nil {
			t.Fatal(err)
		}
		c := &dataset.Case{}
		if test.expected != "" {
			c.Expected = json.RawMessage(test.expected)
		}
		if err := definition.ValidateCase(c); err != nil {
			t.Fatal(err)
		}

		for expected, answers := range map[scorecard.Verdict][]string{scorecard.Pass: test.passing, scorecard.Fail: test.failing} {
			for _, answer := range answers {
				grade, err := definition.GradeAnswer(t.Context(), judge.Input{Case: c, Answer: harness.Answer{Text: answer}})
				if err != nil || grade.Verdict != expected {
					t.Errorf("judge %s, reference %s, answer %.40q: grade = %+v, error %v; expected verdict %s",
						test.judge, test.expected, answer, grade, err, expected)
				}
			}
		}
	}
}

func TestParse_RejectsInvalidOptionsAndExternalRefs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("Parse fetched an external $ref")
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(path, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}

	const externalRefMessage = "must point within the schema"
	formatRef := func(url string) string { return fmt.Sprintf(`"json-schema", "schema": {"$ref": %q}`, url) }
	for members, expected := range map[string]string{
		formatRef(server.URL):                         externalRefMessage,
		formatRef("file://" + filepath.ToSlash(path)): externalRefMessage,
		formatRef("schema.json"):                      externalRefMessage,
		`"json-schema", "schema": {"type": 3}`:        "schema: ",
		`"rubric", "model": "a/b"`:                    "rubric: is missing",
		`"chrf++", "threshold": 101`:                  "threshold: must be from 0 to 100",
		`"exact", "tolerance": 1`:                     "tolerance: unknown key; valid keys: name, ignoreCase",
	} {
		_, err := judge.Parse([]byte(`{"type": ` + members + "}"))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error for %s = %v, expected it to contain %q", members, err, expected)
		}
	}
}

func TestJSONSchemaJudge_ValidationTimeoutReturnsError(t *testing.T) {
	if testing.Short() {
		t.Skip("uses a second of CPU time to reach the validation timeout")
	}
	// Each level references the previous one twice, so validation takes 2^60 steps.
	levels := `"d0": {"type": "integer"}`
	for i := range 60 {
		levels += fmt.Sprintf(`, "d%d": {"allOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/$defs/d%[2]d"}]}`, i+1, i)
	}
	definition, err := judge.Parse([]byte(`{"type": "json-schema", "schema": {"$ref": "#/$defs/d60", "$defs": {` + levels + `}}}`))
	if err != nil {
		t.Fatal(err)
	}

	grade, err := definition.GradeAnswer(t.Context(), judge.Input{Case: &dataset.Case{}, Answer: harness.Answer{Text: "1"}})
	if !errors.Is(err, jsoncheck.ErrTimeout) {
		t.Errorf("GradeAnswer() = %+v, %v; expected a timeout error", grade, err)
	}
}
