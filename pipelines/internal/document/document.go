// Package document parses, canonicalizes and hashes the JSON documents that define a run.
package document

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
)

// Parse calls read on the root value of the JSON text data. Its error is a schema.Problems with every problem that
// read reported.
func Parse(data []byte, read func(*schema.Reader, schema.Field)) error {
	reader, root, err := schema.OpenDocument(data, "", time.Time{})
	if err != nil {
		return err
	}
	read(reader, root)
	return reader.Problems.Err()
}

// ReportUnknownKey reports that the key of the current member is not one of validKeys.
func ReportUnknownKey(r *schema.Reader, validKeys ...string) {
	r.AddProblem("unknown key; valid keys: %s", strings.Join(validKeys, ", "))
}

// ParseTyped parses an object whose "type" member selects one of parsers, and returns that type with the parser's
// result. Every type accepts the members in common. The error is a schema.Problems.
func ParseTyped[T any](data []byte, parsers map[string]func(*Object) T, common ...Member) (typeName string, value T, err error) {
	err = Parse(data, func(r *schema.Reader, root schema.Field) {
		typeName = gjson.GetBytes(root.Raw(), typeKey).Str
		if parse, found := parsers[typeName]; found {
			value = parse(&Object{reader: r, field: root, common: common})
			return
		}

		root.ForEachMember([]string{typeKey}, func(f schema.Field) {
			if f.Key == typeKey {
				validTypes := strings.Join(slices.Sorted(maps.Keys(parsers)), ", ")
				r.AddProblem("unknown type %.60s; valid types: %s", f.Raw(), validTypes)
			}
		})
	})
	return typeName, value, err
}
