package schema_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	utf16 "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/schema"
)

func TestDecodeText_DecodesByByteOrderMark(t *testing.T) {
	expected := strings.Repeat(`{"é": "ọ"}`, 50)
	utf16Text, err := utf16.UTF16(utf16.LittleEndian, utf16.UseBOM).NewEncoder().String(expected)
	if err != nil {
		t.Fatal(err)
	}
	for _, encoded := range []string{expected, "\ufeff" + expected, utf16Text} {
		if actual, err := schema.DecodeText([]byte(encoded)); actual != expected || err != nil {
			t.Errorf("DecodeText(%.20q) = %.20q, %v; expected %.20q", encoded, actual, err, expected)
		}
	}
}

func TestDecodeText_InvalidUTF8ErrorNamesLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bom := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark")
		lines := rapid.IntRange(0, 3000).Draw(t, "lines")
		valid := strings.Repeat(rapid.StringMatching(`[aọ😀]{0,5}`).Draw(t, "line")+"\r\n", lines)
		if actual, err := schema.DecodeText([]byte(bom + valid)); actual != valid || err != nil {
			t.Fatalf("DecodeText returned %d bytes, expected %d; error = %v", len(actual), len(valid), err)
		}
		invalid := rapid.SampledFrom([]string{"caf\xe9,1\n" + valid, "\xe1\xbb"}).Draw(t, "bad")
		_, err := schema.DecodeText([]byte(bom + valid + invalid))
		if !regexp.MustCompile(fmt.Sprintf(`^line %d .*"CSV UTF-8"`, lines+1)).MatchString(fmt.Sprint(err)) {
			t.Fatalf("error = %v, expected it to name line %d", err, lines+1)
		}
	})
}

func TestValidateJSON_BracketsInStringsDoNotCountAsNesting(t *testing.T) {
	if err := schema.ValidateJSON(`"\"` + strings.Repeat("[", 2*schema.MaxDepth) + `"`); err != nil {
		t.Error(err)
	}
}

func TestEscapeControls_EscapesControlCharactersAndPreservesLetters(t *testing.T) {
	const text, expected = "ọ̀rọ̀ \x1b[2J\r\n\u009b\u202e\x9b", `ọ̀rọ̀ \x1b[2J\r\n\u009b\u202e` + "\ufffd"
	if actual := schema.EscapeControls(text); actual != expected {
		t.Errorf("EscapeControls() = %q, expected %q", actual, expected)
	}
}

func TestWriteJSON_EscapesControlsAndRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a\"\\<ọ\u202e"), unicode.Cc)).Draw(t, "text")
		var out strings.Builder
		var decoded string
		if err := schema.WriteJSON(&out, text); err != nil {
			t.Fatal(err)
		}
		line := strings.TrimSuffix(out.String(), "\n")
		if err := json.Unmarshal([]byte(line), &decoded); err != nil || decoded != text || schema.EscapeControls(line) != line {
			t.Fatalf("WriteJSON wrote %q, which decodes to %q with error %v; expected an escaped round trip", line, decoded, err)
		}
	})
}

func TestParseDate_NormalizesTimestampsToUTC(t *testing.T) {
	for text, expected := range map[string]string{
		"2026-10-08":                  "2026-10-08",
		"2026-10-08T00:30:00.5+01:00": "2026-10-07T23:30:00.5Z",
		"2026-10-08 09:00:00":         "2026-10-08T09:00:00Z",
		"2026-10-08 09:00:00+01":      "2026-10-08T08:00:00Z",
		"2026-10-08T09:00-0130":       "2026-10-08T10:30:00Z",
	} {
		if date, err := schema.ParseDate(text); err != nil || date.String() != expected {
			t.Errorf("ParseDate(%q) = %v, %v; expected %s", text, date, err, expected)
		}
	}
}

func TestCountDaysUntil_CountsUTCMidnights(t *testing.T) {
	lateYesterday := schema.NewTimestamp(time.Date(2026, 11, 9, 23, 59, 0, 0, time.UTC))
	if age := lateYesterday.CountDaysUntil(time.Date(2026, 11, 9, 19, 1, 0, 0, time.FixedZone("", -5*60*60))); age != 1 {
		t.Errorf("CountDaysUntil() = %d, expected 1", age)
	}
}
