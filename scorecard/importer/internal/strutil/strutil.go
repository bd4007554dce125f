// Package strutil contains the string functions that the importers share.
package strutil

import (
	"fmt"
	"strings"
	"unicode"
	"unsafe"
)

// ViewAsString returns data as a string without copying it. data must not change while the string is in use.
func ViewAsString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// IsASCII reports whether every byte of text is less than DEL (0x7f).
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= unicode.MaxASCII {
			return false
		}
	}
	return true
}

// ContainsWord reports whether name contains one of words, a space-separated list in lower case.
func ContainsWord(name, words string) bool {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), isSeparator) {
		if strings.Contains(" "+words+" ", " "+word+" ") {
			return true
		}
	}
	return false
}

// FormatList joins the first five items for a message, and counts the rest.
func FormatList(items []string) string {
	const maxItems = 5
	var parts []string
	for _, item := range items[:min(maxItems, len(items))] {
		parts = append(parts, fmt.Sprintf("%.80s", item))
	}
	if len(items) > maxItems {
		parts = append(parts, fmt.Sprintf("and %d more", len(items)-maxItems))
	}
	return strings.Join(parts, ", ")
}

// Pool holds one copy of each interned string.
type Pool map[string]string

// Intern returns a copy of text that does not alias a decoder's buffer. Equal strings share one copy.
func (p Pool) Intern(text string) string {
	interned, found := p[text]
	if !found {
		interned = strings.Clone(text)
		p[interned] = interned
	}
	return interned
}
