package stats

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
	"unicode"
	"unsafe"

	"github.com/google/go-cmp/cmp"
	textunicode "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/schema"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

const requiredLabels = `"provider":"p","model":"m","phase":"free","outcome":"ok"`

type decodeResult struct {
	Attempts     []Attempt
	InvalidCount int
	Invalid      []InvalidLine
}

func decodeText(text string) decodeResult {
	var lines Lines
	lines.Decode(text, noon)
	actual := decodeResult{InvalidCount: lines.InvalidCount, Invalid: lines.Invalid}
	for _, event := range lines.Events {
		actual.Attempts = append(actual.Attempts, event.ToAttempt())
	}
	return actual
}

func TestAppendLine_RoundTripsThroughDecode(t *testing.T) {
	hasNoControls := func(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }
	name := rapid.Map(rapid.StringN(0, 40, -1).Filter(hasNoControls), strings.TrimSpace)
	count := rapid.IntRange(0, math.MaxInt32)
	rapid.Check(t, func(t *rapid.T) {
		sent := Attempt{
			At:               noon.Add(-time.Duration(count.Draw(t, "age")) * time.Millisecond),
			Provider:         "p" + name.Draw(t, "provider"),
			Model:            "m" + name.Draw(t, "model"),
			Phase:            rapid.SampledFrom([]Phase{PhaseFree, PhasePaid, PhaseFallback, PhaseRoute}).Draw(t, "phase"),
			Outcome:          rapid.SampledFrom([]Outcome{OK, Timeout, Failed, Skipped}).Draw(t, "outcome"),
			Status:           rapid.IntRange(0, 999).Draw(t, "status"),
			Ms:               count.Draw(t, "ms"),
			Kind:             name.Draw(t, "kind"),
			Router:           name.Draw(t, "router"),
			Profile:          name.Draw(t, "profile"),
			Position:         count.Draw(t, "position"),
			Final:            rapid.Bool().Draw(t, "final"),
			FirstTokenMs:     count.Draw(t, "firstTokenMs"),
			PromptTokens:     count.Draw(t, "promptTokens"),
			CompletionTokens: count.Draw(t, "completionTokens"),
			CostUSD:          float64(rapid.Int64Range(0, 1e15).Draw(t, "nanoUSD")) / 1e9,
			Uncounted:        rapid.Bool().Draw(t, "uncounted"),
		}
		line := sent.AppendLine(nil)
		actual := decodeText(string(line) + string(line))
		if diff := cmp.Diff(decodeResult{Attempts: []Attempt{sent, sent}}, actual); diff != "" || !json.Valid(line) {
			t.Fatalf("%s is invalid JSON or decodes differently (-expected +actual):\n%s", line, diff)
		}
	})
}

func TestDecode_SyntaxValidationMatchesJSONValid(t *testing.T) {
	fragments := strings.Fields(`{ } [ ] , : " \ \" \u00e9 é 0 01 1 . .5 e E+2 - true false null x "k": "k":1`)
	fragments = append(fragments, " ", "\t", "\x01", "")
	const sample = `{` + requiredLabels + `,"ms":10, "x" : [1,{"y":"}"}],"costUsd":0.5,"final":true,"z":null}`
	for index := range len(sample) {
		for _, fragment := range fragments {
			for removedCount := range min(3, len(sample)-index+1) {
				line := strings.TrimSpace(sample[:index] + fragment + sample[index+removedCount:])
				actual := decodeText(line)
				malformed := actual.InvalidCount > 0 && strings.Contains(actual.Invalid[0].Cause, "JSON object")
				if malformed == json.Valid([]byte(line)) {
					t.Fatalf("Decode(%q) = %+v, but json.Valid = %t", line, actual, malformed)
				}
			}
		}
		if actual := decodeText(sample[:index]); len(actual.Attempts) > 0 {
			t.Fatalf("the truncated line %q was accepted", sample[:index])
		}
	}
}

// assertFastPathMatchesParser compares the two parsers on line, and reports whether the fast path accepted it.
func assertFastPathMatchesParser(t *testing.T, parser *lineParser, line string) bool {
	t.Helper()
	actual, ok := parser.parseCanonicalLine(line)
	if !ok {
		return false
	}
	if expected, cause := parser.parseLine(line); cause != "" || actual != expected {
		t.Fatalf("parseCanonicalLine(%q) = %+v, but parseLine returned %+v with cause %q", line, actual, expected, cause)
	}
	return true
}

func TestParseCanonicalLine_MatchesParseLineOnMutatedLines(t *testing.T) {
	fragments := append(strings.Fields(`{ } , : " \ 0 00 6 9 . .5 e1 - x Z 999999 2147483647 2147483648
		,"ms":1 ,"firstTokenMs":1 ,"costUsd":0.1`), " ", "")
	for _, sample := range []string{
		`{` + requiredLabels + `,"ms":0}`,
		`{"at":"2027-01-02T11:59:59.123Z",` + requiredLabels + `,"status":200,"ms":10,` +
			`"firstTokenMs":2,"promptTokens":30,"completionTokens":4,"costUsd":0.00000005}`,
	} {
		parser := newLineParser()
		parser.arrivalMs = noon.UnixMilli()
		parser.parseLine(sample)
		if !assertFastPathMatchesParser(t, parser, sample) {
			t.Fatalf("parseCanonicalLine rejected %s although its labels are cached", sample)
		}
		for index := range len(sample) + 1 {
			for _, fragment := range fragments {
				for removedCount := range min(4, len(sample)-index+1) {
					assertFastPathMatchesParser(t, parser, sample[:index]+fragment+sample[index+removedCount:])
				}
			}
			assertFastPathMatchesParser(t, parser, sample[:index])
			assertFastPathMatchesParser(t, parser, sample[index:])
		}
	}
}

func TestDecode_EventsDoNotReferenceInput(t *testing.T) {
	body := []byte(`{"provider":"kept","model":"m","phase":"paid","outcome":"failed","kind":"k","router":"r","profile":"f","ms":1}`)
	var lines Lines
	lines.Decode(unsafe.String(&body[0], len(body)), noon)
	clear(body)
	expected := Attempt{At: noon, Provider: "kept", Model: "m", Phase: PhasePaid, Outcome: Failed, Kind: "k", Router: "r", Profile: "f", Ms: 1}
	if diff := cmp.Diff(expected, lines.Events[0].ToAttempt()); diff != "" {
		t.Error(diff)
	}
}

func TestCountPlainBytes_StopsAtFirstByteThatNeedsEscaping(t *testing.T) {
	for char := range 256 {
		for index := range 19 {
			text := []byte(strings.Repeat("~ !#[]", 4)[:19])
			text[index] = byte(char)
			expected := len(text)
			if char < ' ' || char > '~' || char == '"' || char == '\\' {
				expected = index
			}
			if actual := countPlainBytes(string(text)); actual != expected {
				t.Fatalf("countPlainBytes(%q) = %d, expected %d", text, actual, expected)
			}
		}
	}
}

func TestDecode_TimeDoesNotDependOnPreviousLine(t *testing.T) {
	times := strings.Fields(`2027-01-02T11:59:59.001Z 2027-01-02T11:59:59.999Z 2027-01-02T11:59:59.9x9Z 2027-01-02T11:59:59.999
		2027-01-02T12:00:00.000Z 2027-01-02T12:00:00.001Z 2027-02-30T00:00:00.000Z 1969-12-31T23:59:59.500Z`)
	formatLine := func(timestamp string) string { return `{` + requiredLabels + `,"ms":1,"at":"` + timestamp + "\"}\n" }
	for _, first := range times {
		for _, second := range times {
			expected := decodeText(formatLine(first)).Attempts
			expected = append(expected, decodeText(formatLine(second)).Attempts...)
			if diff := cmp.Diff(expected, decodeText(formatLine(first)+formatLine(second)).Attempts); diff != "" {
				t.Errorf("time %s after %s (-parsed alone +parsed in sequence):\n%s", second, first, diff)
			}
		}
	}
}

func TestDecode_ClampsTimeToArrival(t *testing.T) {
	for field, expected := range map[string]time.Time{
		`"at":null`:                          noon,
		`"at":"2031-01-01T00:00:00Z"`:        noon,
		`"at":"2027-01-02T12:30:00+01:00"`:   noon.Add(-30 * time.Minute),
		`"at":"2027-01-02 11:59:59.9999"`:    noon.Add(-time.Millisecond),
		`"time":"2020-01-01T00:00:00.000Z"`:  noon,
		`"\u0061t":"2027-01-02T11:00:00.0Z"`: noon.Add(-time.Hour),
	} {
		actual := decodeText(`{` + requiredLabels + `,"ms":1,` + field + `}`)
		if len(actual.Attempts) != 1 || !actual.Attempts[0].At.Equal(expected) {
			t.Errorf("%s decoded to %+v, expected the time %v", field, actual, expected)
		}
	}
}

func TestDecode_AcceptsBOMAndCRLFAndBlankLines(t *testing.T) {
	actual := decodeText("\ufeff{" + requiredLabels + `,"ms":811.6,"status":2e2}` + "\r\n\r\n  \n{ " +
		requiredLabels + `, "ms": 812, "status": 200, "kind": null, "prompt": {"a": "b"} }`)
	expected := Attempt{At: noon, Provider: "p", Model: "m", Phase: PhaseFree, Outcome: OK, Status: 200, Ms: 812}
	if diff := cmp.Diff(decodeResult{Attempts: []Attempt{expected, expected}}, actual); diff != "" {
		t.Error(diff)
	}
}

func TestDecode_AcceptsAlternateFieldCaseAndUTF16(t *testing.T) {
	const canonicalLine = `{"provider":"é","model":"M","phase":"free","outcome":"ok","ms":1,"firstTokenMs":2,"costUsd":0.5}` + "\r\n"
	texts := []string{`{"Provider":"é","MODEL":"M","phase":"Free","outcome":"OK","Ms":1,"first_token_ms":2,"costUSD":0.5}`}
	for _, order := range []textunicode.Endianness{textunicode.LittleEndian, textunicode.BigEndian} {
		utf16Text, err := textunicode.UTF16(order, textunicode.UseBOM).NewEncoder().String(canonicalLine)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, utf16Text)
	}
	for _, text := range texts {
		if diff := cmp.Diff(decodeText(canonicalLine), decodeText(text)); diff != "" || len(decodeText(text).Attempts) != 1 {
			t.Errorf("Decode(%q) (-canonical +actual):\n%s", text, diff)
		}
	}
}

func TestDecode_ReportsInvalidLinesWithoutQuotingThem(t *testing.T) {
	buildLine := func(fields string) string { return `{` + requiredLabels + `,` + fields + `}` }
	validLine := buildLine(`"ms":1`)
	for line, cause := range map[string]string{
		`SECRET`:                             "the line is not a single valid JSON object",
		`[` + validLine + `]`:                "the line is not a single valid JSON object",
		validLine + validLine:                "the line is not a single valid JSON object",
		buildLine(`"ms":1,"x":"` + "\xff\""): "the line is not valid UTF-8",
		buildLine(`"x":` + strings.Repeat("[", 30000) + strings.Repeat("]", 30000)): "the line is not a single valid JSON object",
		buildLine(`"x":"` + strings.Repeat("x", MaxLineBytes) + `"`):                "the line exceeds the limit of 64 KiB",
		buildLine(`"ms":1,"kind":"` + strings.Repeat("x", 513) + `"`):               "kind exceeds the limit of 512 bytes",
		`{"provider":" ","model":7,"phase":"free"}`: "provider must be a non-empty string; " +
			"model must be a non-empty string; outcome is missing; ms is missing",
		strings.Replace(validLine, `"ok"`, `"SECRET"`, 1): `outcome must be "ok", "timeout", "failed" or "skipped"`,
		buildLine(`"ms":-1`):                              "ms must be a number from 0 to 2147483647",
		buildLine(`"ms":"12"`):                            "ms must be a number from 0 to 2147483647",
		buildLine(`"ms":18446744073709551617`):            "ms must be a number from 0 to 2147483647",
		buildLine(`"ms":1,"ms":2`):                        "ms is a duplicate key",
		buildLine(`"ms":1,"MS":2`):                        "ms is a duplicate key",
		buildLine(`"ms":1,"status":200.5`):                "status must be an integer",
		buildLine(`"ms":1,"costUsd":1e999`):               "costUsd must be a number from 0 to 1000000",
		buildLine(`"ms":1,"counted":"no"`):                "counted must be true or false",
		buildLine(`"ms":1,"router":"\u001b[SECRET"`):      "router must not contain control characters",
		buildLine(`"ms":1,"at":"2027-02-30"`):             `at must be a valid timestamp such as "2027-01-02T10:00:00.123Z"`,
	} {
		actual := decodeText(validLine + "\n\n" + line + "\n" + validLine)
		if diff := cmp.Diff([]InvalidLine{{Line: 3, Cause: cause}}, actual.Invalid); diff != "" || len(actual.Attempts) != 2 {
			t.Errorf("%.80s: decoded %d events, expected 2; invalid lines (-expected +actual):\n%s", line, len(actual.Attempts), diff)
		}
	}
	if actual := decodeText(strings.Repeat("x\n", 5000)); actual.InvalidCount != 5000 || len(actual.Invalid) != schema.MaxProblems {
		t.Errorf("InvalidCount = %d with %d descriptions, expected 5000 and %d", actual.InvalidCount, len(actual.Invalid), schema.MaxProblems)
	}
}

// BenchmarkDecode compares both paths of the validating decoder with json.Unmarshal, which validates no field.
func BenchmarkDecode(b *testing.B) {
	const line = `{"at":"2027-01-02T10:00:00.123Z","provider":"openrouter","model":"a/b:free",` +
		`"phase":"free","outcome":"failed","status":429,"ms":812}`
	for name, line := range map[string]string{"canonical": line, "spaced": strings.ReplaceAll(line, `,"`, `, "`)} {
		b.Run(name, func(b *testing.B) {
			var lines Lines
			for text := strings.Repeat(line+"\n", 100); b.Loop(); {
				lines.Decode(text, noon)
			}
		})
	}
	b.Run("json.Unmarshal", func(b *testing.B) {
		var attempts [100]Attempt
		for data := []byte(line); b.Loop(); {
			for i := range attempts {
				if err := json.Unmarshal(data, &attempts[i]); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
