package stats

import (
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/evalloop/evalloop/schema"
)

// The size limits of a line and of a string field.
const (
	MaxLineBytes = 64 << 10
	MaxNameBytes = 512
)

const minLineBytes = len(`{"provider":"p","model":"m","phase":"free","outcome":"ok","ms":1}`)

// InvalidLine describes a line that is not a valid event. It never quotes the line, which might contain a prompt or a key.
type InvalidLine struct {
	// Line is the 1-based line number.
	Line int
	// Cause is a message such as "ms must be a number from 0 to 2147483647".
	Cause string
}

// Lines is a decoded NATS message or HTTP request body.
type Lines struct {
	Events []Event
	// InvalidCount is the number of invalid lines. Invalid describes the first schema.MaxProblems of them.
	InvalidCount int
	Invalid      []InvalidLine
	// MemoryBytes approximates the memory that the other fields use.
	MemoryBytes int
}

// Decode replaces the content of l with the events in text, which has one JSON object per line.
//
// An event's time is truncated to milliseconds, defaults to arrival, and is clamped to arrival. Blank lines and unknown
// fields are ignored. The result does not reference text.
func (l *Lines) Decode(text string, arrival time.Time) {
	// Only UTF-16 is transcoded, which cannot fail. UTF-8 is validated per line, so an invalid byte rejects only its line.
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		text, _ = schema.ReadText(strings.NewReader(text), len(text))
	}
	maxEvents := min(strings.Count(text, "\n"), len(text)/minLineBytes) + 1
	*l = Lines{Events: slices.Grow(l.Events[:0], maxEvents)}

	parser := parserPool.Get().(*lineParser)
	defer parserPool.Put(parser)
	parser.arrivalMs = arrival.UnixMilli()
	labelBytesBefore := parser.labels.allocatedBytes

	lineNumber := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		lineNumber++
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if event, ok := parser.parseCanonicalLine(line); ok {
			l.Events = append(l.Events, event)
		} else if event, cause := parser.parseLine(line); cause == "" {
			l.Events = append(l.Events, event)
		} else {
			l.addInvalidLine(lineNumber, cause)
		}
	}
	parser.releaseInput()
	l.MemoryBytes += cap(l.Events)*int(unsafe.Sizeof(Event{})) + parser.labels.allocatedBytes - labelBytesBefore
}

func (l *Lines) addInvalidLine(lineNumber int, cause string) {
	l.InvalidCount++
	if l.InvalidCount <= schema.MaxProblems {
		l.Invalid = append(l.Invalid, InvalidLine{Line: lineNumber, Cause: cause})
		l.MemoryBytes += len(cause)
	}
}
