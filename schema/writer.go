package schema

import (
	"bytes"
	"encoding/json"
	"io"
)

// Extra contains the members of an object that its format does not define, so that a round trip preserves them.
type Extra map[string]json.RawMessage

// Marshal encodes value as compact JSON, with sorted map keys and without escaping "<", ">" and "&".
// Stored digests are computed over its output, which therefore must not change.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// WriteJSON writes value as indented JSON, and escapes the characters that a terminal would interpret.
func WriteJSON(w io.Writer, value any) error {
	compact, err := Marshal(value)
	if err != nil {
		return err
	}

	var out bytes.Buffer
	if err := json.Indent(&out, compact, "", "  "); err != nil {
		return err
	}
	out.WriteByte('\n')
	_, err = io.WriteString(w, escapeJSONControls(out.String()))
	return err
}

// MarshalWithExtra encodes one object: the fields of the struct knownFields, which must encode at least one, and then
// the members of extra in sorted order.
func MarshalWithExtra(knownFields any, extra Extra) ([]byte, error) {
	object, err := Marshal(knownFields)
	if err != nil || len(extra) == 0 {
		return object, err
	}

	extraObject, err := Marshal(extra)
	if err != nil {
		return nil, err
	}
	object[len(object)-1] = ','
	return append(object, extraObject[1:]...), nil
}

// EnsureNonNil returns list, or an empty slice if list is nil. A nil slice is encoded as null, which clients in other
// languages cannot iterate over.
func EnsureNonNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
