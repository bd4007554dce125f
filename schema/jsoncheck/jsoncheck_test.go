package jsoncheck

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExtract_ReturnsOnlyCompleteJSON(t *testing.T) {
	for answer, expected := range map[string]string{
		` {"a": 1} `: `{"a": 1}`,
		"Here it is [1]:\n```json\n{\"a\": \"```\"}\n```\nDone.": "{\"a\": \"```\"}",
		"```json {\"a\": 1}```":                                  `{"a": 1}`,
		`<think>{"a": 0}?</think> Sure: [1, 2].`:                 `[1, 2]`,
		`{"a": "</think>"}`:                                      `{"a": "</think>"}`,
		`{"items": [{"a": 1}, {"a"`:                              "",
		`[{"a": 1}, {"a": 2}`:                                    "",
		` <think>Perhaps {"a": 0}, or`:                           "",
		"} no {":                                                 "",
		"":                                                       "",
	} {
		if actual, found := Extract(answer); actual != expected || found != (expected != "") {
			t.Errorf("Extract(%q) = %q, %v; expected %q", answer, actual, found, expected)
		}
	}
}

func TestValidate_EnforcesRequiredPatternAndFormat(t *testing.T) {
	personSchema, err := Compile(`{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "required": ["mail"],
		"properties": {"mail": {"type": "string", "pattern": "^(?!\\.)[a-z.]+@[a-z]+$"}, "born": {"format": "date"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	for document, valid := range map[string]bool{`{"mail": "a@b"}`: true, `{"mail": ".a@b"}`: false, `{}`: false,
		`{"mail": "a@b", "born": "May"}`: false} {
		if err := personSchema.Validate(document); (err == nil) != valid {
			t.Errorf("Validate(%s) = %v, expected valid=%t", document, err, valid)
		}
	}
}

func TestCompile_InvalidSchemaErrorNamesCauseWithoutContent(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, expected := range map[string]string{
		`{"properties": {"a": {"type": "secret"}}}`:     "at /properties/a/type",
		`{"multipleOf": 1e9999999}`:                     "contains a number",
		`{"pattern": "("}`:                              "at /pattern",
		`{"$ref": "#/$defs/absent"}`:                    "each $ref",
		fmt.Sprintf(`{"$ref": "file://%s"}`, file):      "external reference",
		`"` + strings.Repeat("a", MaxSchemaBytes) + `"`: "exceeds the size limit",
	} {
		if _, err := Compile(text); err == nil || !strings.Contains(err.Error(), expected) ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("Compile(%.60s): error = %v, expected it to contain %q", text, err, expected)
		}
	}
}

func TestValidate_ExponentialReferencesTimeOut(t *testing.T) {
	if testing.Short() {
		t.Skip("runs until ValidationTimeout")
	}
	definitions := `"d0": {}`
	for i := range 60 {
		definitions += fmt.Sprintf(`, "d%d": {"allOf": [{"$ref": "#/$defs/d%[2]d"}, {"$ref": "#/$defs/d%[2]d"}]}`, i+1, i)
	}
	exponentialSchema, err := Compile(`{"$ref": "#/$defs/d60", "$defs": {` + definitions + `}}`)
	if err != nil {
		t.Fatal(err)
	}
	if err := exponentialSchema.Validate(`{}`); !errors.Is(err, ErrTimeout) {
		t.Errorf("Validate() = %v, expected ErrTimeout", err)
	}
}

func TestValidate_OversizedNumberIsRejectedWithoutPanic(t *testing.T) {
	nonNegativeSchema, err := Compile(`{"items": {"minimum": 0}}`)
	if err != nil {
		t.Fatal(err)
	}
	for number, valid := range map[string]bool{"1.5E+308": true, "5e-324": true, "1e9999999": false,
		"1E-99999999999999999999": false, strings.Repeat("9", 2000): false} {
		if err := nonNegativeSchema.Validate("[" + number + "]"); (err == nil) != valid {
			t.Errorf("Validate([%.30s]) = %v, expected valid=%t", number, err, valid)
		}
	}
}
