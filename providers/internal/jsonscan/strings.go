package jsonscan

import (
	"math/bits"
	"strings"
)

// ReadValidatedString reads the next value of a text that is known to be valid. It returns the value
// as written if it is a string, and "" otherwise. It searches only for quotes, so it is several times
// faster than ReadRaw.
func (s *Scanner) ReadValidatedString() string {
	if s.Peek() != '"' {
		s.skipValue()
		return ""
	}
	rest := s.text[s.offset:]
	for end := 1; ; {
		quoteIndex := strings.IndexByte(rest[end:], '"')
		if quoteIndex < 0 {
			s.markFailed()
			return ""
		}
		end += quoteIndex + 1
		backslashCount := 0
		for rest[end-2-backslashCount] == '\\' {
			backslashCount++
		}
		if backslashCount%2 == 0 {
			s.offset += end
			return rest[:end]
		}
	}
}

// skipString validates a string and advances past it. Nearly all of a large request is inside strings, so this loop
// determines the throughput. It tests 8 or 16 bytes at a time.
func (s *Scanner) skipString() {
	text := s.text
	i := s.offset + 1
	overhead := 0
	for i < len(text) {
		if i+8 <= len(text) {
			mask := maskSpecialBytes(loadUint64(text[i : i+8]))
			if mask == 0 {
				for i += 8; i+16 <= len(text); i += 16 {
					block := text[i : i+16]
					if maskSpecialBytes(loadUint64(block))|maskSpecialBytes(loadUint64(block[8:])) != 0 {
						break
					}
				}
				continue
			}
			i += bits.TrailingZeros64(mask) / 8
		}
		switch c := text[i]; {
		case c == '"':
			s.offset = i + 1
			s.escapeOverhead += overhead
			return
		case c == '\\' && i+1 < len(text) && escapeSet[text[i+1]] != 0:
			i += 2
			overhead++
		case c >= ' ' && c != '\\':
			i++
		case isUnicodeEscape(text[i:]):
			for more := true; more; more = isUnicodeEscape(text[i:]) {
				i += 6
				overhead += 3
				if text[i-4] == '0' && text[i-3] < '8' { // Below U+0800, UTF-8 takes at most two bytes.
					overhead++
				}
			}
		default:
			i = len(text)
		}
	}
	s.markFailed()
}

// loadUint64 returns the first 8 bytes of s in little-endian order. It compiles to one load.
func loadUint64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// maskSpecialBytes sets the top bit of the first quote, backslash or control character in word.
// Higher bits are undefined. Flipping bit 1 maps the quote to 0x20, next to the control characters,
// so one subtraction finds both.
func maskSpecialBytes(word uint64) uint64 {
	const ones = 0x0101010101010101
	return (((word ^ ones*0x02) - ones*0x21) | ((word ^ ones*'\\') - ones)) &^ word & (ones * 0x80)
}

func isUnicodeEscape(text string) bool {
	return len(text) > 5 && text[:2] == `\u` && hexSet[text[2]]&hexSet[text[3]]&hexSet[text[4]]&hexSet[text[5]] != 0
}

var (
	escapeSet = newByteSet(`"\/bfnrt`)
	hexSet    = newByteSet("0123456789abcdefABCDEF")
)

func newByteSet(members string) (set [256]byte) {
	for _, member := range []byte(members) {
		set[member] = 1
	}
	return set
}
