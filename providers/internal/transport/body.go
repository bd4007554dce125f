package transport

import (
	"io"
	"strings"
)

// maxJoinedBodyBytes is the size up to which a body is copied into one string. net/http flushes
// the headers in a separate packet unless the body is an in-memory reader of a type that it knows.
const maxJoinedBodyBytes = 4 << 10

// Body is a request body as a list of segments, most of which point into the caller's request.
type Body []string

// Len returns the size of the body in bytes.
func (b Body) Len() int {
	total := 0
	for _, segment := range b {
		total += len(segment)
	}
	return total
}

// NewReader returns a reader of the whole body.
func (b Body) NewReader() io.ReadCloser {
	if b.Len() <= maxJoinedBodyBytes {
		return io.NopCloser(strings.NewReader(strings.Join(b, "")))
	}
	return &segmentReader{remaining: b}
}

// segmentReader fills each buffer across segment boundaries. io.MultiReader returns at the end of
// each segment, which would cost one write per segment.
type segmentReader struct {
	current   string
	remaining []string
}

func (r *segmentReader) Read(buffer []byte) (n int, err error) {
	for n < len(buffer) {
		if r.current == "" {
			if len(r.remaining) == 0 {
				return n, io.EOF
			}
			r.current, r.remaining = r.remaining[0], r.remaining[1:]
		}
		copied := copy(buffer[n:], r.current)
		r.current = r.current[copied:]
		n += copied
	}
	return n, nil
}

func (*segmentReader) Close() error { return nil }
