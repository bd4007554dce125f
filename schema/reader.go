package schema

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Reader traverses one JSON document and collects all its problems instead of stopping at the first.
// The values that it returns are copies, so they do not retain the document's text.
type Reader struct {
	Problems Problems

	now     time.Time
	path    []pathSegment
	strings stringCache
}

// pathSegment is an object key or an array index.
type pathSegment struct {
	key   string
	index int // -1 for a key
}

// OpenDocument returns a Reader for data and the document's root value. It returns an error at once if data is not
// JSON or its "schema" is not expectedSchema, because no other rule can then be applied. If expectedSchema is empty,
// the root may be any JSON value. Dates in the document are validated against now.
func OpenDocument(data []byte, expectedSchema string, now time.Time) (*Reader, Field, error) {
	text, err := DecodeText(data)
	if err != nil {
		return nil, Field{}, Problems{{Message: err.Error()}}
	}
	return OpenDocumentText(text, expectedSchema, now)
}

// OpenDocumentText returns a Reader and the root value for text, which is already UTF-8, as OpenDocument does.
func OpenDocumentText(text, expectedSchema string, now time.Time) (*Reader, Field, error) {
	if err := ValidateJSON(text); err != nil {
		return nil, Field{}, Problems{{Message: err.Error()}}
	}

	reader := &Reader{now: now}
	root := Field{value: gjson.Parse(text), reader: reader}
	switch actualSchema := root.value.Get("schema"); {
	case expectedSchema == "":
	case !root.value.IsObject():
		root.addTypeProblem("a JSON object")
	case !actualSchema.Exists():
		reader.Problems.Add("schema", "is missing; expected %q", expectedSchema)
	case actualSchema.Str != expectedSchema:
		reader.Problems.Add("schema", "is %.60s; expected %q", actualSchema.Raw, expectedSchema)
	}
	return reader, root, reader.Problems.Err()
}

// AddProblem records a problem at the path of the value that is being read.
func (r *Reader) AddProblem(format string, args ...any) {
	var path strings.Builder
	for _, segment := range r.path {
		if segment.index >= 0 {
			path.WriteString("[" + strconv.Itoa(segment.index) + "]")
		} else {
			fmt.Fprintf(&path, ".%.60s", segment.key)
		}
	}
	r.Problems.Add(strings.TrimPrefix(path.String(), "."), format, args...)
}

func (r *Reader) pushPath(segment pathSegment) {
	r.path = append(r.path, segment)
}

func (r *Reader) popPath() {
	r.path = r.path[:len(r.path)-1]
}
