// Package jsonscan validates JSON and extracts values from it in a single pass, without decoding,
// copying or allocating.
//
// gjson needs one pass to validate, one to limit the nesting and one more for each level read.
// jsontext validates in one pass, but is slower on the long strings that make up most of a prompt:
// BenchmarkScan compares the two.
package jsonscan

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
)

// Scanner is a position in a JSON text. After a syntax error it stays at the end of the text, where
// every iteration stops and every value is empty.
type Scanner struct {
	text   string
	offset int
	depth  int
	failed bool
	// escapeOverhead is the length of the escapes read so far minus their decoded length.
	escapeOverhead int
}

// New returns a scanner at the start of the value in text.
func New(text string) Scanner {
	s := Scanner{text: text}
	s.skipSpace()
	return s
}

// IsValid reports whether the whole text has been read, and is JSON nested at most schema.MaxDepth deep.
func (s *Scanner) IsValid() bool {
	s.skipSpace()
	return !s.failed && s.offset == len(s.text)
}

// Offset returns the start of the next value or, after that value has been read, its end.
func (s *Scanner) Offset() int { return s.offset }

// Peek returns the first byte of the next value, which identifies its type.
func (s *Scanner) Peek() byte {
	if s.offset < len(s.text) {
		return s.text[s.offset]
	}
	return 0
}

// ReadRaw reads the next value and returns it as written.
func (s *Scanner) ReadRaw() string {
	start := s.offset
	s.skipValue()
	if s.failed {
		return ""
	}
	return s.text[start:s.offset]
}

// ReadSize reads the next value and returns an upper bound on its length with escapes decoded.
func (s *Scanner) ReadSize() int {
	overheadBefore := s.escapeOverhead
	rawLength := len(s.ReadRaw())
	return rawLength - (s.escapeOverhead - overheadBefore)
}

// ReadString reads the next value, and returns it decoded if it is a string.
func (s *Scanner) ReadString() (text string, ok bool) {
	if s.Peek() != '"' {
		s.skipValue()
		return "", false
	}
	start := s.offset
	overheadBefore := s.escapeOverhead
	s.skipString()
	switch {
	case s.failed:
		return "", false
	case s.escapeOverhead != overheadBefore:
		return gjson.Parse(s.text[start:s.offset]).Str, true
	}
	return s.text[start+1 : s.offset-1], true
}

// ReadMembers reads an object, and yields each decoded key with the scanner at its value. It skips
// a value that the loop body does not read, and any input that is not an object. The loop must run
// to its end.
func (s *Scanner) ReadMembers() iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := s.enterContainer('{', '}'); more; more = s.advanceEntry('}') {
			key := s.readKey()
			start := s.offset
			if s.failed || !yield(key) {
				return
			}
			if s.offset == start {
				s.skipValue()
			}
		}
	}
}

// ReadElements reads an array as ReadMembers reads an object, and yields each index.
func (s *Scanner) ReadElements() iter.Seq[int] {
	return func(yield func(int) bool) {
		index := 0
		for more := s.enterContainer('[', ']'); more; more = s.advanceEntry(']') {
			start := s.offset
			if !yield(index) {
				return
			}
			if s.offset == start {
				s.skipValue()
			}
			index++
		}
	}
}

// enterContainer consumes opener, and reports whether the container has an entry.
func (s *Scanner) enterContainer(opener, closer byte) bool {
	if s.Peek() != opener {
		s.skipValue()
		return false
	}
	if s.depth >= schema.MaxDepth {
		s.markFailed()
		return false
	}
	s.offset++
	s.skipSpace()
	if s.acceptByte(closer) {
		return false
	}
	s.depth++
	return true
}

// advanceEntry moves to the container's next entry, or consumes closer and returns false.
func (s *Scanner) advanceEntry(closer byte) bool {
	s.skipSpace()
	if s.acceptByte(',') {
		s.skipSpace()
		return true
	}
	if !s.acceptByte(closer) {
		s.markFailed()
	}
	s.depth--
	return false
}

func (s *Scanner) readKey() string {
	key, ok := s.ReadString()
	s.skipSpace()
	if !ok || !s.acceptByte(':') {
		s.markFailed()
	}
	s.skipSpace()
	return key
}

func (s *Scanner) skipValue() {
	switch s.Peek() {
	case '"':
		s.skipString()
	case '{':
		for more := s.enterContainer('{', '}'); more; more = s.advanceEntry('}') {
			s.readKey()
			s.skipValue()
		}
	case '[':
		for more := s.enterContainer('[', ']'); more; more = s.advanceEntry(']') {
			s.skipValue()
		}
	case 't':
		s.skipLiteral("true")
	case 'f':
		s.skipLiteral("false")
	case 'n':
		s.skipLiteral("null")
	default:
		s.skipNumber()
	}
}

func (s *Scanner) skipLiteral(literal string) {
	if !strings.HasPrefix(s.text[s.offset:], literal) {
		s.markFailed()
		return
	}
	s.offset += len(literal)
}

func (s *Scanner) skipNumber() {
	s.acceptByte('-')
	if !s.acceptByte('0') {
		s.skipDigits()
	}
	if s.acceptByte('.') {
		s.skipDigits()
	}
	if s.acceptByte('e') || s.acceptByte('E') {
		_ = s.acceptByte('+') || s.acceptByte('-')
		s.skipDigits()
	}
}

func (s *Scanner) skipDigits() {
	start := s.offset
	for s.Peek()-'0' <= 9 {
		s.offset++
	}
	if s.offset == start {
		s.markFailed()
	}
}

func (s *Scanner) skipSpace() {
	for c := s.Peek(); c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t'); c = s.Peek() {
		s.offset++
	}
}

func (s *Scanner) acceptByte(expected byte) bool {
	if s.Peek() != expected {
		return false
	}
	s.offset++
	return true
}

func (s *Scanner) markFailed() {
	s.offset = len(s.text)
	s.failed = true
}
