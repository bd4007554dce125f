package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// MaxNameLength is the maximum length of a source, model, task or other name, in characters.
const MaxNameLength = 1024

// Field is an object member or an array element. If its value has the wrong type, a Read method records a problem
// and returns the zero value.
type Field struct {
	// Key is empty for an array element.
	Key string

	value  gjson.Result
	reader *Reader
}

func (f Field) addTypeProblem(expected string) {
	actual := f.value.Raw
	if f.value.IsObject() {
		actual = "an object"
	} else if f.value.IsArray() {
		actual = "a list"
	}
	f.reader.AddProblem("must be %s, not %.60s", expected, actual)
}

// ForEachMember calls visit for each member of an object. It records a problem for each duplicate key, and for each
// of requiredKeys that is missing.
func (f Field) ForEachMember(requiredKeys []string, visit func(Field)) {
	if !f.value.IsObject() {
		f.addTypeProblem("an object")
		return
	}

	var seen keySet
	f.value.ForEach(func(key, value gjson.Result) bool {
		f.reader.pushPath(pathSegment{key: key.Str, index: -1})
		if seen.addKey(key.Str) {
			visit(Field{Key: f.reader.strings.internString(key.Str).text, value: value, reader: f.reader})
		} else {
			f.reader.AddProblem("is a duplicate key")
		}
		f.reader.popPath()
		return true
	})

	for _, key := range requiredKeys {
		if seen.addKey(key) {
			f.reader.pushPath(pathSegment{key: key, index: -1})
			f.reader.AddProblem("is missing")
			f.reader.popPath()
		}
	}
}

// keySet is a set of object keys that does not allocate for the first 16.
type keySet struct {
	inline      [16]string
	inlineCount int
	overflow    map[string]bool
}

func (s *keySet) addKey(key string) (isNew bool) {
	switch {
	case slices.Contains(s.inline[:s.inlineCount], key) || s.overflow[key]:
		return false
	case s.inlineCount < len(s.inline):
		s.inline[s.inlineCount] = key
		s.inlineCount++
	case s.overflow == nil:
		s.overflow = map[string]bool{key: true}
	default:
		s.overflow[key] = true
	}
	return true
}

// ForEachElement calls visit for each element of an array. It stops once there are more than MaxProblems problems.
func (f Field) ForEachElement(visit func(Field)) {
	if !f.value.IsArray() {
		f.addTypeProblem("a list")
		return
	}

	index := 0
	f.value.ForEach(func(_, value gjson.Result) bool {
		f.reader.pushPath(pathSegment{index: index})
		visit(Field{value: value, reader: f.reader})
		f.reader.popPath()
		index++
		return len(f.reader.Problems) <= MaxProblems
	})
}

// Size returns the length of the value's JSON text in bytes.
func (f Field) Size() int { return len(f.value.Raw) }

// Raw returns a copy of the value's JSON text.
func (f Field) Raw() json.RawMessage { return json.RawMessage(f.value.Raw) }

// IsNull reports whether the value is null.
func (f Field) IsNull() bool { return f.value.Type == gjson.Null }

// PeekString returns a string value without validating or copying it, or "" for any other type.
// Retaining the result retains the whole document.
func (f Field) PeekString() string { return f.value.Str }

// ReadString reads a string that is not blank.
func (f Field) ReadString() string {
	if f.value.Type != gjson.String || strings.TrimSpace(f.value.Str) == "" {
		f.addTypeProblem("a non-empty string")
		return ""
	}
	return f.reader.strings.internString(f.value.Str).text
}

// ReadName reads a string that is not blank and passes ValidateName. It trims surrounding whitespace, because a
// mismatch between "yo " and "yo" would be invisible.
func (f Field) ReadName() string {
	cached := f.reader.strings.internString(f.value.Str)
	if cached.validName != "" {
		return cached.validName
	}

	text := f.ReadString()
	if err := ValidateName(text); err != nil {
		f.reader.AddProblem("%v", err)
		return strings.TrimSpace(text)
	}
	cached.validName = strings.TrimSpace(text)
	return cached.validName
}

// ValidateName rejects a name that is longer than MaxNameLength or contains a control character.
// The error is a predicate, which the caller prefixes with a path or a subject.
func ValidateName(name string) error {
	switch {
	case len(name) > MaxNameLength && utf8.RuneCountInString(name) > MaxNameLength:
		return fmt.Errorf("is %d characters long; the limit is %d", utf8.RuneCountInString(name), MaxNameLength)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("must not contain control characters; found %.60q", name)
	}
	return nil
}

// ReadKeyAsName applies ReadName to the member's key instead of its value.
func (f Field) ReadKeyAsName() string {
	f.value = gjson.Result{Type: gjson.String, Str: f.Key, Raw: "this key"}
	return f.ReadName()
}

// ReadOptionalName reads a name as ReadName does, but returns "" for null and for an empty string.
func (f Field) ReadOptionalName() string {
	if f.IsNull() || f.value.Raw == `""` {
		return ""
	}
	return f.ReadName()
}

// ReadNumber reads a finite number.
func (f Field) ReadNumber() float64 {
	if f.value.Type != gjson.Number || math.IsInf(f.value.Num, 0) {
		f.addTypeProblem("a finite number")
		return 0
	}
	return f.value.Num
}

// ReadCount reads a non-negative integer that a float64 represents exactly.
func (f Field) ReadCount() int {
	const maxExactInteger = 1 << 53
	number := f.value.Num
	if f.value.Type != gjson.Number || number < 0 || number > maxExactInteger || number != math.Trunc(number) {
		f.addTypeProblem("a non-negative integer")
		return 0
	}
	return int(number)
}

// ReadBool reads true or false.
func (f Field) ReadBool() bool {
	if !f.value.IsBool() {
		f.addTypeProblem("true or false")
	}
	return f.value.Type == gjson.True
}

// ReadDate reads a day or a timestamp that is at most MaxClockSkew in the future.
func (f Field) ReadDate() Date {
	if f.value.Type != gjson.String {
		f.addTypeProblem(`a date such as "2026-10-08"`)
		return Date{}
	}

	date, err := ParseDate(f.reader.strings.internString(f.value.Str).text)
	if err != nil {
		f.reader.AddProblem("%v", err)
	} else if date.Time.After(f.reader.now.Add(MaxClockSkew)) {
		f.reader.AddProblem("%s is more than a day in the future", date)
	}
	return date
}

// StoreInExtra copies a member that the format does not define into extra, which it allocates if nil.
func (f Field) StoreInExtra(extra *Extra) {
	if *extra == nil {
		*extra = Extra{}
	}
	(*extra)[f.Key] = f.Raw()
}
