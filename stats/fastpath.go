package stats

import (
	"strings"
	"time"
)

// The time member of a canonical line is timePrefix, a time in the form of canonicalTimeExample, and timeSuffix.
const (
	timePrefix           = `"at":"`
	canonicalTimeExample = "2027-01-02T10:00:00.123Z"
	timeSuffix           = `",`
)

// Measurements are encoded and parsed without the field table, which is measurably slower on this path.
// TestFields_EveryFieldRoundTripsThroughBothParsers fails if appendMeasurements or parseCanonicalLine omits a field.
const (
	msPrefix               = `,"ms":`
	firstTokenMsPrefix     = `,"firstTokenMs":`
	promptTokensPrefix     = `,"promptTokens":`
	completionTokensPrefix = `,"completionTokens":`
	costPrefix             = `,"costUsd":`
)

// appendMeasurements appends the measurement members of a to line. It omits an optional measurement that is zero or negative,
// so that an invalid usage value from a provider does not cause the whole event to be rejected.
func (a *Attempt) appendMeasurements(line []byte) []byte {
	line = appendInteger(append(line, msPrefix...), a.Ms)
	if a.FirstTokenMs > 0 {
		line = appendInteger(append(line, firstTokenMsPrefix...), a.FirstTokenMs)
	}
	if a.PromptTokens > 0 {
		line = appendInteger(append(line, promptTokensPrefix...), a.PromptTokens)
	}
	if a.CompletionTokens > 0 {
		line = appendInteger(append(line, completionTokensPrefix...), a.CompletionTokens)
	}
	if nanoUSD := a.ComputeNanoUSD(); nanoUSD > 0 {
		line = appendUSD(append(line, costPrefix...), nanoUSD)
	}
	return line
}

// parseCanonicalLine parses a line in the form that AppendLine writes, if its labels are already in the label cache.
// It is several times faster than parseLine, which handles all other lines, and accepts a subset of what parseLine does.
func (p *lineParser) parseCanonicalLine(line string) (event Event, ok bool) {
	if len(line) < len("{}") || line[0] != '{' || line[len(line)-1] != '}' {
		return event, false
	}
	members := line[1 : len(line)-1]

	const timeEnd = len(timePrefix + canonicalTimeExample)
	event.AtMs = p.arrivalMs
	if len(members) > timeEnd && members[:len(timePrefix)] == timePrefix && strings.HasPrefix(members[timeEnd:], timeSuffix) {
		atMs, ok := p.times.parseCanonicalTime(members[len(timePrefix):timeEnd])
		if !ok {
			return event, false
		}
		event.AtMs = min(atMs, p.arrivalMs)
		members = members[timeEnd+len(timeSuffix):]
	}

	// Many lines have no measurement but ms, and need no call to cutOptionalMeasurements.
	rest, digits := cutTrailingDigits(members)
	if !strings.HasSuffix(rest, msPrefix) {
		rest, digits = cutOptionalMeasurements(rest, digits, &event)
	}
	if !strings.HasSuffix(rest, msPrefix) || !digits.isJSONInteger() {
		return event, false
	}
	event.Ms = digits.value
	event.Labels = p.labels.entries[rest[:len(rest)-len(msPrefix)]]
	return event, event.Labels != nil
}

// cutOptionalMeasurements parses the measurements after ms into event, last to first. Its arguments and its results are
// those of cutTrailingDigits, for the members before and after the measurements are removed.
func cutOptionalMeasurements(rest string, digits digitRun, event *Event) (string, digitRun) {
	if strings.HasSuffix(rest, ".") && digits.scale > 1 {
		const maxDollars = 999_999
		beforeDollars, dollars := cutTrailingDigits(rest[:len(rest)-1])
		if !dollars.isJSONInteger() || dollars.value > maxDollars || !strings.HasSuffix(beforeDollars, costPrefix) {
			return rest, digits
		}
		event.NanoUSD = int64(dollars.value)*1e9 + int64(digits.value)*int64(1e9/digits.scale)
		rest, digits = cutTrailingDigits(beforeDollars[:len(beforeDollars)-len(costPrefix)])
	}

	if strings.HasSuffix(rest, completionTokensPrefix) && digits.isJSONInteger() {
		event.CompletionTokens = digits.value
		rest, digits = cutTrailingDigits(rest[:len(rest)-len(completionTokensPrefix)])
	}
	if strings.HasSuffix(rest, promptTokensPrefix) && digits.isJSONInteger() {
		event.PromptTokens = digits.value
		rest, digits = cutTrailingDigits(rest[:len(rest)-len(promptTokensPrefix)])
	}
	if strings.HasSuffix(rest, firstTokenMsPrefix) && digits.isJSONInteger() {
		event.FirstTokenMs = digits.value
		rest, digits = cutTrailingDigits(rest[:len(rest)-len(firstTokenMsPrefix)])
	}
	return rest, digits
}

// digitRun is a sequence of at most nine decimal digits.
type digitRun struct {
	value int32
	// scale is 10 to the power of the digit count.
	scale int32
}

func cutTrailingDigits(text string) (rest string, digits digitRun) {
	end := len(text)
	for digits.scale = 1; end > 0 && isDigit(text[end-1]) && digits.scale < 1e9; digits.scale *= 10 {
		end--
		digits.value += int32(text[end]-'0') * digits.scale
	}
	return text[:end], digits
}

// isJSONInteger reports whether d is one digit, or several without a leading zero.
func (d digitRun) isJSONInteger() bool {
	return d.scale == 10 || (d.scale > 10 && d.value >= d.scale/10)
}

func isDigit(char byte) bool { return char-'0' <= 9 }

// timeParser caches the most recently parsed minute, which consecutive events usually share.
type timeParser struct {
	minuteText string
	minuteMs   int64
}

// parseCanonicalTime parses a time in the form of canonicalTimeExample.
func (p *timeParser) parseCanonicalTime(text string) (unixMs int64, ok bool) {
	const secondsIndex = len("2027-01-02T10:00:")
	if len(text) != len(canonicalTimeExample) {
		return 0, false
	}
	s := text[secondsIndex:len(canonicalTimeExample)]
	if s[0]-'0' > 5 || !isDigit(s[1]) || s[2] != '.' || !isDigit(s[3]) || !isDigit(s[4]) || !isDigit(s[5]) || s[6] != 'Z' {
		return 0, false
	}
	offsetMs := 10000*int64(s[0]-'0') + 1000*int64(s[1]-'0') + 100*int64(s[3]-'0') + 10*int64(s[4]-'0') + int64(s[5]-'0')

	if text[:secondsIndex] != p.minuteText {
		at, err := time.Parse(time.RFC3339, text)
		if err != nil {
			return 0, false
		}
		p.minuteText = text[:secondsIndex]
		p.minuteMs = at.UnixMilli() - offsetMs
	}
	return p.minuteMs + offsetMs, true
}
