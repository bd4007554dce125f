package stats

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/evalloop/evalloop/schema"
)

// lineParser parses and validates one line at a time. Its methods for single values append to problems instead of
// returning an error, so that every problem of a line is reported.
type lineParser struct {
	arrivalMs int64
	labels    labelCache
	times     timeParser

	input   bytes.Buffer
	decoder jsontext.Decoder

	attempt Attempt
	// seenFields has bit i set if the line has a value for allFields[i].
	seenFields uint64
	problems   []string
}

// parserPool reuses parsers, and thus their label caches, across batches.
var parserPool = sync.Pool{New: func() any { return newLineParser() }}

func newLineParser() *lineParser {
	return &lineParser{labels: labelCache{entries: map[string]*Attempt{}}}
}

// releaseInput drops the references to the parsed text, whose memory the caller may reuse.
func (p *lineParser) releaseInput() {
	p.times = timeParser{}
	p.attempt = Attempt{}
}

// Duplicate names are detected by parseMember, for known fields only. Invalid UTF-8 is detected by parseLine, so the
// second option only makes an unpaired surrogate escape decode to U+FFFD.
var decoderOptions = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// parseLine parses a line in any form. cause is empty if the line is valid.
func (p *lineParser) parseLine(line string) (event Event, cause string) {
	if len(line) > MaxLineBytes {
		return event, fmt.Sprintf("the line exceeds the limit of %d KiB", MaxLineBytes>>10)
	}
	if !utf8.ValidString(line) {
		return event, "the line is not valid UTF-8"
	}

	p.attempt = Attempt{At: time.UnixMilli(p.arrivalMs)}
	p.seenFields = 0
	p.problems = p.problems[:0]
	if !p.parseObject(line) {
		return event, "the line is not a single valid JSON object"
	}

	for i := range allFields {
		if allFields[i].isRequired && p.seenFields&(1<<i) == 0 {
			p.problems = append(p.problems, allFields[i].Name+" is missing")
		}
	}
	if len(p.problems) > 0 {
		return event, strings.Join(p.problems, "; ")
	}
	return p.attempt.toEvent(p.labels.internLabels(&p.attempt)), ""
}

// parseObject reports whether line is exactly one syntactically valid JSON object.
func (p *lineParser) parseObject(line string) bool {
	p.input.Reset()
	p.input.WriteString(line)
	p.decoder.Reset(&p.input, decoderOptions)
	if token, err := p.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return false
	}

	// Without the whitespace before the closing brace, the last member ends exactly at membersEnd.
	members, isClosed := strings.CutSuffix(line, "}")
	if !isClosed {
		return false
	}
	membersEnd := int64(len(strings.TrimRight(members, " \t\r")))
	for p.decoder.InputOffset() != membersEnd {
		name, ok := p.readValue(line)
		if !ok {
			return false
		}
		value, ok := p.readValue(line)
		if !ok {
			return false
		}
		p.parseMember(name.unquote(), value)
	}
	return true
}

// readValue returns the next name or value as a substring of line.
func (p *lineParser) readValue(line string) (value rawValue, ok bool) {
	raw, err := p.decoder.ReadValue()
	if err != nil {
		return "", false
	}
	end := int(p.decoder.InputOffset())
	return rawValue(line[end-len(raw) : end]), true
}

// rawValue is the text of a syntactically valid JSON value.
type rawValue string

func (v rawValue) isString() bool { return v[0] == '"' }

// unquote returns the content of a string, and "" for any other value.
func (v rawValue) unquote() string {
	if !v.isString() {
		return ""
	}
	if strings.IndexByte(string(v), '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, v) // The only possible error is an unpaired surrogate, which becomes U+FFFD.
	return string(text)
}

func (p *lineParser) parseMember(name string, value rawValue) {
	index := findFieldIndex(name)
	if index < 0 || value == "null" {
		return
	}

	field := &allFields[index]
	switch field.Type {
	case TimeField:
		*getAttemptField[time.Time](&p.attempt, field) = time.UnixMilli(min(p.parseTime(field, value), p.arrivalMs))
	case StringField:
		*getAttemptField[string](&p.attempt, field) = p.parseString(field, value)
	case IntegerField:
		*getAttemptField[int](&p.attempt, field) = p.parseInteger(field, value)
	case BoolField:
		*getAttemptField[bool](&p.attempt, field) = p.parseBool(field, value) != field.isNegated
	case USDField:
		*getAttemptField[float64](&p.attempt, field) = p.parseNumber(field, value)
	}

	if p.seenFields&(1<<index) != 0 {
		p.addProblem(field, "is a duplicate key")
	}
	p.seenFields |= 1 << index
}

// findFieldIndex returns the index of name in allFields, or -1. It ignores letter case and underscores, so that a column
// name such as cost_usd is accepted too.
func findFieldIndex(name string) int {
	for i := range allFields {
		if known := allFields[i].Name; len(known) == len(name) && known[0] == name[0] && known == name {
			return i
		}
	}
	name = strings.ReplaceAll(name, "_", "")
	for i := range allFields {
		if equalFoldASCII(allFields[i].Name, name) {
			return i
		}
	}
	return -1
}

// equalFoldASCII compares an ASCII string with text, ignoring case. The length check excludes non-ASCII case folding.
func equalFoldASCII(ascii, text string) bool {
	return len(ascii) == len(text) && strings.EqualFold(ascii, text)
}

func (p *lineParser) addProblem(field *Field, format string, args ...any) {
	// Only a line that repeats fields reaches this limit.
	if len(p.problems) < len(allFields) {
		p.problems = append(p.problems, field.Name+" "+fmt.Sprintf(format, args...))
	}
}

func (p *lineParser) parseString(field *Field, value rawValue) string {
	text := value.unquote()
	if field.enumValues != nil {
		return p.parseEnum(field, text)
	}

	switch {
	case !value.isString() && !field.isRequired:
		p.addProblem(field, "must be a string")
	case len(text) > MaxNameBytes:
		p.addProblem(field, "exceeds the limit of %d bytes", MaxNameBytes)
	case countPlainBytes(text) < len(text) && strings.ContainsFunc(text, unicode.IsControl):
		p.addProblem(field, "must not contain control characters")
	}

	text = strings.TrimSpace(text)
	if text == "" && field.isRequired {
		p.addProblem(field, "must be a non-empty string")
	}
	return text
}

func (p *lineParser) parseEnum(field *Field, text string) string {
	for _, value := range field.enumValues {
		if equalFoldASCII(value, text) {
			return value
		}
	}
	last := len(field.enumValues) - 1
	p.addProblem(field, `must be "%s" or %q`, strings.Join(field.enumValues[:last], `", "`), field.enumValues[last])
	return ""
}

func (p *lineParser) parseNumber(field *Field, value rawValue) float64 {
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil || number < 0 || number > float64(field.maxValue) {
		p.addProblem(field, "must be a number from 0 to %d", field.maxValue)
		return 0
	}
	return number
}

func (p *lineParser) parseInteger(field *Field, value rawValue) int {
	if rest, digits := cutTrailingDigits(string(value)); rest == "" && int(digits.value) <= field.maxValue {
		return int(digits.value)
	}

	number := p.parseNumber(field, value)
	// Timers in JavaScript and Python return fractional milliseconds.
	if field.isRounded {
		return int(math.Round(number))
	}
	if number != math.Trunc(number) {
		p.addProblem(field, "must be an integer")
	}
	return int(number)
}

func (p *lineParser) parseBool(field *Field, value rawValue) bool {
	if value != "true" && value != "false" {
		p.addProblem(field, "must be true or false")
	}
	return value == "true"
}

func (p *lineParser) parseTime(field *Field, value rawValue) (unixMs int64) {
	text := value.unquote()
	if unixMs, ok := p.times.parseCanonicalTime(text); ok {
		return unixMs
	}
	// schema.ParseDate accepts RFC 3339 too, but only after a failed parse that costs more than the rest of the line.
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at.UnixMilli()
	}

	date, err := schema.ParseDate(text)
	if err != nil {
		p.addProblem(field, "must be a valid timestamp such as %q", canonicalTimeExample)
	}
	return date.Time.UnixMilli()
}
