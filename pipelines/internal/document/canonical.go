package document

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
)

// DigestPrefix starts every digest.
const DigestPrefix = "sha256:"

// Canonicalize rewrites valid JSON with sorted keys and no whitespace. Unlike RFC 8785 it keeps each number as
// written, so that large integers keep every digit. Stored digests depend on its exact output.
func Canonicalize(raw []byte) json.RawMessage {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return raw
	}
	return Encode(value)
}

// FormatText returns the content of a JSON string, or the canonical JSON of any other value.
func FormatText(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return string(Canonicalize([]byte(value.Raw)))
}

// Encode returns the compact JSON of value. value must hold only data that was decoded from JSON, so that encoding
// cannot fail.
func Encode(value any) json.RawMessage {
	encoded, _ := schema.Marshal(value)
	return encoded
}

// ConcatObjects returns one JSON object with the members of the struct first followed by those of the struct second.
// first must encode to at least one member.
func ConcatObjects(first, second any) json.RawMessage {
	head := Encode(first)
	tail := Encode(second)
	if string(tail) == "{}" {
		return head
	}
	return slices.Concat(head[:len(head)-1], []byte(","), tail[1:])
}

// ComputeDigest returns the SHA-256 digest of Encode(value).
func ComputeDigest(value any) string {
	sum := sha256.Sum256(Encode(value))
	return DigestPrefix + hex.EncodeToString(sum[:])
}
