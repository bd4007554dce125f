package yamldoc_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/schema/yamldoc"
)

func mustParse(t *testing.T, text string) yamldoc.Document {
	t.Helper()
	document, err := yamldoc.Parse([]byte(text), yamldoc.Options{})
	if err != nil {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	return document
}

func TestParse_EmptyInputHasNilRoot(t *testing.T) {
	for _, text := range []string{"", "\ufeff\r\n", "# comment\n"} {
		if root := mustParse(t, text).Root; root != nil {
			t.Errorf("Parse(%q).Root = %+v, expected nil", text, root)
		}
	}
}

func TestParse_SecondDocumentIsRejectedUnlessEmptyAndAllowed(t *testing.T) {
	for _, test := range []struct {
		text       string
		allowEmpty bool
		expected   error
	}{
		{"---\na: 1\n...\n", false, nil},
		{"a: 1\n---\n", false, yamldoc.ErrMultipleDocuments},
		{"a: 1\n---\n---\n# comment\n", true, nil},
		{"a: 1\n---\n---\nb: 2\n", true, yamldoc.ErrMultipleDocuments},
	} {
		_, err := yamldoc.Parse([]byte(test.text), yamldoc.Options{AllowTrailingEmptyDocuments: test.allowEmpty})
		if !errors.Is(err, test.expected) {
			t.Errorf("Parse(%q) with allowEmpty=%t: error = %v, expected %v", test.text, test.allowEmpty, err, test.expected)
		}
	}
}

func TestParse_SyntaxErrorHasLineAndHint(t *testing.T) {
	_, err := yamldoc.Parse([]byte("a:\n\tb: 1"), yamldoc.Options{})
	message := fmt.Sprint(err)
	if !strings.HasPrefix(message, "not valid YAML: line 2") || !strings.Contains(message, "indented with a tab") {
		t.Errorf("error = %v, expected line 2 and the hint about tabs", err)
	}
}

func TestValidateKeysAndAliases_RejectsDuplicateKeysAndRecursiveAliases(t *testing.T) {
	for text, expected := range map[string]string{
		"a: 1\na: 2":     "already defined",
		"a: &x [*x]":     "contains itself",
		"a: &x 1\nb: *x": "<nil>",
	} {
		if err := mustParse(t, text).ValidateKeysAndAliases(); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("document %q: error = %v, expected %q", text, err, expected)
		}
	}
}

func TestDecodeStrict_UnknownKeyIsTypeError(t *testing.T) {
	var target struct{ Name string }
	err := mustParse(t, "name: a\nother: 1").DecodeStrict(&target)
	fieldErrors, ok := errors.AsType[*yaml.LoadErrors](err)
	if !ok || fieldErrors.Errors[0].Mark.Line != 2 || !strings.HasPrefix(fieldErrors.Errors[0].Message, "field other not found") {
		t.Errorf("error = %v, expected a *yaml.LoadErrors for the key on line 2", err)
	}
}

func TestParse_CommentMayDirectlyFollowValue(t *testing.T) {
	var target struct{ A, B, C string }
	err := mustParse(t, "a: \"é#\"# comment\r\nb: 'x'#\nc: |-# comment\n  y\n").DecodeStrict(&target)
	if err != nil || target.A != "é#" || target.B != "x" || target.C != "y" {
		t.Errorf("decoded %+v with error %v, expected the values without their comments", target, err)
	}
}
