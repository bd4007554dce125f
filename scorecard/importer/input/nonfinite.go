package input

import "io"

// NewNonFiniteReplacer returns a reader that replaces the NaN and Infinity of Python's json module with valid JSON of
// the same length, so that offsets do not change: NaN with a non-numeric string, Infinity with a number that overflows.
func NewNonFiniteReplacer(source io.Reader) io.Reader {
	return &nonFiniteReplacer{source: source}
}

type nonFiniteReplacer struct {
	source              io.Reader
	inString, isEscaped bool
	// pending is the part of a replacement that has not been written yet.
	pending string
}

func (r *nonFiniteReplacer) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	for i, b := range buffer[:n] {
		switch {
		case r.pending != "":
		case r.inString:
			r.inString = r.isEscaped || b != '"'
			r.isEscaped = !r.isEscaped && b == '\\'
		case b == '"':
			r.inString = true
		case b == 'N':
			r.pending = `"?"`
		case b == 'I':
			r.pending = "1e999999"
		}
		if r.pending != "" {
			buffer[i] = r.pending[0]
			r.pending = r.pending[1:]
		}
	}
	return n, err
}
