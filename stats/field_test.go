package stats

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// newFullAttempt returns an Attempt with every field set. It uses reflection, so that the tests cover a new field without being
// edited.
func newFullAttempt() (attempt Attempt) {
	for i, field := range allFields {
		switch value := reflect.ValueOf(&attempt).Elem().Field(i); {
		case field.enumValues != nil:
			value.SetString(field.enumValues[1])
		case field.Type == TimeField:
			value.Set(reflect.ValueOf(noon.AddDate(0, 0, -1)))
		case field.Type == StringField:
			value.SetString(field.Name)
		case field.Type == IntegerField:
			value.SetInt(int64(i))
		case field.Type == BoolField:
			value.SetBool(true)
		case field.Type == USDField:
			value.SetFloat(float64(i) + 0.25)
		}
	}
	return attempt
}

func TestFields_EveryFieldRoundTripsThroughBothParsers(t *testing.T) {
	expected := newFullAttempt()
	line := strings.TrimSpace(string(expected.AppendLine(nil)))
	parser := newLineParser()
	parser.arrivalMs = noon.UnixMilli()

	event, cause := parser.parseLine(line)
	if cause != "" {
		t.Fatalf("parseLine(%s) failed: %s", line, cause)
	}
	if diff := cmp.Diff(expected, event.ToAttempt()); diff != "" {
		t.Errorf("parseLine(%s) (-expected +actual):\n%s", line, diff)
	}
	if !assertFastPathMatchesParser(t, parser, line) {
		t.Errorf("parseCanonicalLine rejected %s", line)
	}
}

func TestFields_EveryFieldIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/collector.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range allFields {
		if !strings.Contains(string(page), "\n| `"+field.Name+"` |") {
			t.Errorf("the table of event fields in docs/collector.md has no row for %s", field.Name)
		}
	}
}

func TestFields_FitInSeenFieldsBitSet(t *testing.T) {
	if bitCount := reflect.TypeOf(newLineParser().seenFields).Bits(); len(allFields) > bitCount {
		t.Errorf("Attempt has %d fields, but lineParser.seenFields has %d bits", len(allFields), bitCount)
	}
}

func TestParseField_RejectsInvalidDeclarations(t *testing.T) {
	type invalid struct {
		Untagged            int
		UnknownOption       int    `event:"ms,optional"`
		MissingFromEvent    int    `event:"absent"`
		StringAsMeasurement string `event:"ms"`
	}
	for structField := range reflect.TypeFor[invalid]().Fields() {
		if _, err := parseField(structField); err == nil {
			t.Errorf("parseField accepted %s", structField.Name)
		}
	}
}
