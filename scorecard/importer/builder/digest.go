package builder

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"unicode/utf8"

	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

const digestPrefix = "sha256:"

var canonicalOptions = json.JoinOptions(
	jsontext.CanonicalizeRawInts(false), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// CanonicalizeJSON normalizes the whitespace, escapes and key order of value, as RFC 8785 does, except that integers
// keep all their digits. An empty value is null.
func CanonicalizeJSON(value string) string {
	if value == "" || value[0] == '"' && !strings.Contains(value, `\`) && utf8.ValidString(value) {
		return cmp.Or(value, "null")
	}
	canonical := jsontext.Value(value)
	_ = canonical.Canonicalize(canonicalOptions) // An invalid value is unchanged, and is identified by its bytes.
	return strutil.ViewAsString(canonical)
}

// QuoteJSON returns text as a canonical JSON string.
func QuoteJSON(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // Invalid UTF-8 is replaced despite the error.
	return strutil.ViewAsString(quoted)
}

// ComputeDigest returns the SHA-256 of the JSON array of values, each of which is from CanonicalizeJSON or QuoteJSON.
// Stored baselines contain these digests: if the result changes, the gate reports their cases as edited.
func ComputeDigest(values ...string) string {
	array := append(make([]byte, 0, 256), '[')
	for _, value := range values {
		array = append(append(array, value...), ',')
	}
	array[len(array)-1] = ']'

	sum := sha256.Sum256(array)
	var buffer [len(digestPrefix) + 2*sha256.Size]byte
	return string(hex.AppendEncode(append(buffer[:0], digestPrefix...), sum[:]))
}

// ShortenDigest returns the first 16 hex digits of digest. They serve as the id of a case that has none, because a
// scorecard must not contain the case's input.
func ShortenDigest(digest string) string { return digest[len(digestPrefix):][:16] }
