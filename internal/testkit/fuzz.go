package testkit

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzDocuments checks that each document that parse accepts encodes to valid JSON, and is unchanged by a round trip.
func FuzzDocuments[D json.Marshaler](f *testing.F, parse func([]byte) (D, error), seeds ...string) {
	for _, seed := range seeds {
		if _, err := parse([]byte(seed)); err != nil {
			f.Fatalf("parsing seed %s: %v", seed, err)
		}
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		document, err := parse(data)
		if err != nil {
			return
		}
		encoded, err := document.MarshalJSON()
		if err != nil || !json.Valid(encoded) {
			t.Fatalf("MarshalJSON returned invalid JSON %s: %v", encoded, err)
		}
		document, err = parse(encoded)
		if err != nil {
			t.Fatalf("parsing the encoded document %s: %v", encoded, err)
		}
		if reencoded, err := document.MarshalJSON(); err != nil || !bytes.Equal(encoded, reencoded) {
			t.Fatalf("round trip changed %s to %s: %v", encoded, reencoded, err)
		}
	})
}
