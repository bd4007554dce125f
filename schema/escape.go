package schema

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// EscapeControls makes text safe to print to a terminal. It escapes control characters, line separators and
// bidirectional overrides, as in "\x1b", and replaces invalid UTF-8.
func EscapeControls(text string) string {
	return escapeRunes(text, isControlRune, func(r rune) string {
		return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
	})
}

// escapeJSONControls escapes the control runes that encoding/json does not. Those occur only inside strings.
func escapeJSONControls(text string) string {
	needsEscape := func(r rune) bool { return r > '~' && isControlRune(r) }
	return escapeRunes(text, needsEscape, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

func escapeRunes(text string, needsEscape func(rune) bool, escapeRune func(rune) string) string {
	if !strings.ContainsFunc(text, needsEscape) && utf8.ValidString(text) {
		return text
	}

	var escaped strings.Builder
	for _, r := range text {
		if needsEscape(r) {
			escaped.WriteString(escapeRune(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func isControlRune(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
