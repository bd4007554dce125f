package stats

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// AppendLine appends the attempt as one line of JSON, including the newline. Times have millisecond precision, and
// costs are rounded to a billionth of a dollar.
//
// The line is in canonical form: the time, the labels, then the measurements, with no whitespace. The decoder's fast
// path depends on this order.
func (a *Attempt) AppendLine(line []byte) []byte {
	line = append(line, '{')
	if !a.At.IsZero() {
		line = append(line, timePrefix...)
		line = appendTime(line, a.At)
		line = append(line, timeSuffix...)
	}
	line = a.appendLabels(line)
	line = a.appendMeasurements(line)
	return append(line, "}\n"...)
}

// appendLabels appends the label members without a leading comma. It omits an optional label that is zero or negative.
func (a *Attempt) appendLabels(line []byte) []byte {
	// The first label is a required string.
	first := &labelFields[0]
	line = append(line, first.prefix[len(","):]...)
	line = appendString(line, *getAttemptField[string](a, first))

	fields := labelFields[1:]
	for i := range fields {
		switch field := &fields[i]; field.Type {
		case StringField:
			if value := *getAttemptField[string](a, field); value != "" || field.isRequired {
				line = appendString(append(line, field.prefix...), value)
			}
		case IntegerField:
			if value := *getAttemptField[int](a, field); value > 0 || field.isRequired {
				line = appendInteger(append(line, field.prefix...), value)
			}
		case BoolField:
			if value := *getAttemptField[bool](a, field); value || field.isRequired {
				line = strconv.AppendBool(append(line, field.prefix...), value != field.isNegated)
			}
		}
	}
	return line
}

// appendTime appends at in the form of canonicalTimeExample, several times faster than time.Time.AppendFormat.
func appendTime(line []byte, timestamp time.Time) []byte {
	timestamp = timestamp.UTC()
	year, month, day := timestamp.Date()
	if year < 0 || year > 9999 {
		return timestamp.AppendFormat(line, "2006-01-02T15:04:05.000Z")
	}
	hour, minute, second := timestamp.Clock()
	millisecond := timestamp.Nanosecond() / int(time.Millisecond)

	line = append(line, canonicalTimeExample...)
	text := (*[len(canonicalTimeExample)]byte)(line[len(line)-len(canonicalTimeExample):])
	putTwoDigits(text[0:], year/100)
	putTwoDigits(text[2:], year%100)
	putTwoDigits(text[5:], int(month))
	putTwoDigits(text[8:], day)
	putTwoDigits(text[11:], hour)
	putTwoDigits(text[14:], minute)
	putTwoDigits(text[17:], second)
	putTwoDigits(text[20:], millisecond/10)
	text[22] = '0' + byte(millisecond%10)
	return line
}

func putTwoDigits(text []byte, value int) {
	text[0] = '0' + byte(value)/10
	text[1] = '0' + byte(value)%10
}

// appendInteger appends value to line in decimal. It writes the digits of a small value directly, which avoids the buffer and
// the copy of strconv.AppendInt.
func appendInteger(line []byte, value int) []byte {
	switch n := uint(value); {
	case n < 10:
		return append(line, '0'+byte(n))
	case n < 100:
		return append(line, '0'+byte(n/10), '0'+byte(n%10))
	case n < 1000:
		return append(line, '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10))
	case n < 10000:
		return append(line, '0'+byte(n/1000), '0'+byte(n/100%10), '0'+byte(n/10%10), '0'+byte(n%10))
	default:
		return strconv.AppendInt(line, int64(value), 10)
	}
}

// appendUSD appends nanoUSD as a decimal number of dollars with one to nine fractional digits.
func appendUSD(line []byte, nanoUSD int64) []byte {
	line = appendInteger(line, int(nanoUSD/1e9))

	// Adding 1e9 preserves the fraction's leading zeros. The extra digit is then replaced by the decimal point.
	pointIndex := len(line)
	line = strconv.AppendInt(line, 1e9+nanoUSD%1e9, 10)
	line[pointIndex] = '.'
	for len(line) > pointIndex+2 && line[len(line)-1] == '0' {
		line = line[:len(line)-1]
	}
	return line
}

// appendString appends text to line as a JSON string. Printable ASCII is copied directly, because gjson encodes one byte at a
// time.
func appendString(line []byte, text string) []byte {
	if countPlainBytes(text) < len(text) {
		return gjson.AppendJSONString(line, text)
	}
	line = append(line, '"')
	line = append(line, text...)
	return append(line, '"')
}

// countPlainBytes returns the length of the longest prefix of text that is printable ASCII and needs no escaping in a
// JSON string. It tests eight bytes at a time.
func countPlainBytes(text string) (count int) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; count+8 <= len(text); count += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[count : count+8]))
		// The terms set a byte's high bit if it is a quote, a backslash, below ' ' or above '~'.
		// A borrow or a carry affects only the bytes after such a byte.
		special := ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ') | (word + ones) | word
		special &= highBits
		if special != 0 {
			return count + bits.TrailingZeros64(special)/8
		}
	}
	for count < len(text) && text[count] >= ' ' && text[count] <= '~' && text[count] != '"' && text[count] != '\\' {
		count++
	}
	return count
}
