package schema_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/sjson"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

var now = time.Date(2026, 11, 10, 12, 0, 0, 0, time.UTC)

// format is one document type. Its txtar archive in testdata contains a valid document and the invalid fixtures.
type format struct {
	name, jsonSchema string
	parse            func(text string) error
	// fields are the paths in the valid document that the format defines.
	fields string
}

var formats = []format{
	{
		"scorecard", schema.ScorecardJSONSchema,
		func(text string) error { _, err := scorecard.Parse([]byte(text), now); return err },
		`schema source generatedAt scores cases manifest scores.0 scores.0.model scores.0.task scores.0.metric scores.0.value
		scores.0.higherIsBetter scores.0.n scores.0.measuredAt scores.0.language scores.0.slice scores.0.stderr cases.0 cases.0.model
		cases.0.task cases.0.id cases.0.trial cases.0.verdict cases.0.scores cases.0.scores.f1 cases.0.digest
		cases.1.verdict cases.2.scores`,
	},
	{
		"candidates", schema.CandidatesJSONSchema,
		func(text string) error { _, err := candidates.Parse([]byte(text), now); return err },
		`schema source generatedAt models models.0 models.0.id models.0.provider models.0.alias models.0.roles models.0.roles.0`,
	},
}

func (f format) readFixtures(t *testing.T) (valid string, invalid []txtar.File) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", f.name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	files := txtar.Parse(data).Files
	return string(files[0].Data), files[1:]
}

// editDocument sets the value at path, or deletes it if value is empty.
func editDocument(t *testing.T, document, path, value string) string {
	t.Helper()
	edited, err := sjson.SetRaw(document, path, value)
	if value == "" {
		edited, err = sjson.Delete(document, path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return edited
}

func TestParse_EachInvalidFixtureReportsItsProblems(t *testing.T) {
	for _, f := range formats {
		valid, invalid := f.readFixtures(t)
		if err := f.parse(valid); err != nil {
			t.Fatalf("parsing the valid %s: %v", f.name, err)
		}
		for _, fixture := range invalid {
			t.Run(f.name+"/"+fixture.Name, func(t *testing.T) {
				document := valid
				var expected, actual []string
				for line := range strings.Lines(string(fixture.Data)) {
					line = strings.TrimSpace(line)
					if message, isMessage := strings.CutPrefix(line, "! "); isMessage {
						expected = append(expected, message)
					} else if path, value, isEdit := strings.Cut(line, " ="); isEdit {
						document = editDocument(t, document, path, strings.TrimSpace(value))
					}
				}
				problems, _ := errors.AsType[schema.Problems](f.parse(document))
				for _, problem := range problems {
					actual = append(actual, problem.String())
				}
				if difference := cmp.Diff(expected, actual); difference != "" || len(actual) == 0 {
					t.Errorf("problems (-expected +actual):\n%s", difference)
				}
			})
		}
	}
}

// sampleValues violate no rule that depends on the calendar, the current time or another row, because JSON Schema
// cannot express those.
var sampleValues = []string{
	``, `null`, `true`, `0`, `7`, `7.0`, `-1`, `0.5`, `1e18`, `""`, `" "`, `"word"`, `"7"`, `"pass"`, `"a\nb"`, `"a\u009bb"`,
	`[]`, `["word"]`, `[1]`, `{}`, `{"a":1}`, `{"a":"b"}`, `{"":1}`,
	`"` + strings.Repeat("ọ", schema.MaxNameLength) + `"`, `"` + strings.Repeat("a", schema.MaxNameLength+1) + `"`,
	`"2026-10-08"`, `"2026-10-8"`, `"08/10/2026"`, `"2026-10-08T09:00:00Z"`, `"2026-10-08 09:00:00.5+0100"`,
	`"2026-10-08 09:00:00+01"`,
	`"2026-10-08T09:00"`, `"2026-10-08T9:00:00Z"`, `"2026-10-08T09"`, `"2026-10-08T09:00:00 UTC"`,
}

func TestJSONSchema_AcceptsSameDocumentsAsParser(t *testing.T) {
	decodeJSON := func(text string) any {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	for _, f := range formats {
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource(f.name, decodeJSON(f.jsonSchema)); err != nil {
			t.Fatal(err)
		}
		compiled := compiler.MustCompile(f.name)
		valid, _ := f.readFixtures(t)
		for path := range strings.FieldsSeq(f.fields) {
			for _, value := range sampleValues {
				document := editDocument(t, valid, path, value)
				if parseErr, schemaErr := f.parse(document),
					compiled.Validate(decodeJSON(document)); (parseErr == nil) != (schemaErr == nil) {
					t.Errorf("%s with %s = %.40s:\nparser error: %v\nJSON Schema error: %v", f.name, path, value,
						parseErr, schemaErr)
				}
			}
		}
	}
}

func TestParse_MalformedInputErrorNamesCause(t *testing.T) {
	for input, expected := range map[string]string{
		"": "input is empty; expected JSON",
		"{\n  \"é\": NaN\n}": "not valid JSON at line 2, column 8, near \"NaN\": " +
			"invalid character 'N' looking for beginning of value",
		`{"schema": "model-`:         "not valid JSON at line 1, column 18, near \"-\": unexpected end of JSON input",
		"{}{}":                       "not valid JSON at line 1, column 3, near \"{}\": invalid character '{' after top-level value",
		"[]":                         "must be a JSON object, not a list",
		"{\"source\": \"caf\xe9\"}":  `line 1 is not valid UTF-8; save the file as UTF-8 ("CSV UTF-8" in a spreadsheet)`,
		strings.Repeat("[", 5000000): "JSON nesting exceeds the maximum depth of 200",
	} {
		if err := formats[0].parse(input); fmt.Sprint(err) != expected {
			t.Errorf("input %.30q: error = %v, expected %s", input, err, expected)
		}
	}
}

func TestParse_ProblemCountIsCappedAtMaxProblems(t *testing.T) {
	valid, _ := formats[0].readFixtures(t)
	problems, _ := errors.AsType[schema.Problems](formats[0].parse(editDocument(t, valid, "scores",
		"["+strings.Repeat("{},", 5000)+"{}]")))
	if len(problems) != schema.MaxProblems+1 ||
		problems[schema.MaxProblems].Message != "too many problems; only the first 1000 are listed" {
		t.Errorf("problem count = %d, expected MaxProblems and a truncation notice", len(problems))
	}
}
