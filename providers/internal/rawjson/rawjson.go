// Package rawjson builds and inspects JSON as text, without decoding or copying its values.
package rawjson

import (
	"encoding/json"
	"iter"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/jsonscan"
)

// String is a JSON string as written, with its quotes and escapes, or "" if there is none.
type String = string

// MemberSeparators are the characters that can precede the key of an object's member.
const MemberSeparators = "{, \t\r\n"

// ViewAsString returns data as a string without copying. data must not change while the string is in use.
func ViewAsString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// ViewAsBytes returns text as bytes without copying. The result must not be modified.
func ViewAsBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// AppendQuoted appends text as a JSON string. Fingerprints depend on the escaping of encoding/json.
func AppendQuoted(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // Encoding a string never fails.
	return append(dst, quoted...)
}

// AppendKey appends `,"key":`. key must need no escaping.
func AppendKey(dst []byte, key string) []byte {
	return AppendStrings(dst, `,"`, key, `":`)
}

// AppendStrings appends each of texts unchanged.
func AppendStrings(dst []byte, texts ...string) []byte {
	for _, text := range texts {
		dst = append(dst, text...)
	}
	return dst
}

// Quote encodes text as a JSON string.
func Quote(text string) String {
	if !strings.ContainsFunc(text, IsNonIdentifierRune) {
		return `"` + text + `"`
	}
	quoted, _ := json.Marshal(text) // Encoding a string never fails.
	return string(quoted)
}

// IsNonIdentifierRune reports whether char is not an ASCII letter, a digit, '_' or '-'.
func IsNonIdentifierRune(char rune) bool {
	isLetter := (char >= 'a' && char <= 'z') || (char >= 'A' && char <= 'Z')
	return !isLetter && char != '_' && char != '-' && (char < '0' || char > '9')
}

// Unquote decodes a JSON string. It returns "" for any other value.
func Unquote(text String) string { return gjson.Parse(text).Str }

// TrimQuotes removes the quotes of text but keeps its escapes, so that results can be concatenated.
func TrimQuotes(text String) string {
	if text == "" {
		return ""
	}
	return text[1 : len(text)-1]
}

// IsBlank reports whether text is absent or contains only white space.
func IsBlank(text String) bool {
	rest := TrimQuotes(text)
	for rest != "" {
		switch {
		case rest[0] == ' ':
			rest = rest[1:]
		case rest[0] == '\\' && strings.IndexByte("nrt", rest[1]) >= 0:
			rest = rest[2:]
		default:
			return false
		}
	}
	return true
}

// IsNonEmpty reports whether value is a string that is not blank, or an array or object that is not empty.
func IsNonEmpty(value string) bool {
	if len(value) < 2 || (value[0] != '"' && value[0] != '[' && value[0] != '{') {
		return false
	}
	for i := 1; i < len(value)-1; i++ {
		switch {
		case value[i] == '\\' && (value[i+1] == 'n' || value[i+1] == 'r' || value[i+1] == 't'):
			i++
		case value[i] > ' ':
			return true
		}
	}
	return false
}

// IsObject reports whether text is a valid JSON object.
func IsObject(text string) bool {
	scanner := jsonscan.New(text)
	return strings.HasPrefix(scanner.ReadRaw(), "{") && scanner.IsValid()
}

// ReadQuoted reads the next value, and returns it as written if it is a string, and "" otherwise.
func ReadQuoted(scanner *jsonscan.Scanner) String {
	if value := scanner.ReadRaw(); strings.HasPrefix(value, `"`) {
		return value
	}
	return ""
}

// ReadUnquoted reads the next value, and returns it decoded if it is a string, and "" otherwise.
func ReadUnquoted(scanner *jsonscan.Scanner) string {
	text, _ := scanner.ReadString()
	return text
}

// IterateMembers yields the decoded keys and raw values of object.
func IterateMembers(object string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		scanner := jsonscan.New(object)
		for key := range scanner.ReadMembers() {
			if !yield(key, scanner.ReadRaw()) {
				return
			}
		}
	}
}

// JoinArray returns the array of the raw elements, or "" if there are none.
func JoinArray(elements []string) string {
	if len(elements) == 0 {
		return ""
	}
	return "[" + strings.Join(elements, ",") + "]"
}
