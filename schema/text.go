package schema

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewUTF8Reader returns a reader that decodes source as UTF-8, or as UTF-16 if it has that byte order mark.
// The code page of any other bytes cannot be detected, so they are an error that names their line.
func NewUTF8Reader(source io.Reader) io.Reader {
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	return &lineCountingReader{source: transform.NewReader(source, decoder)}
}

type lineCountingReader struct {
	source       io.Reader
	newlineCount int
}

func (r *lineCountingReader) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	r.newlineCount += bytes.Count(buffer[:n], []byte("\n"))
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = fmt.Errorf(`line %d is not valid UTF-8; save the file as UTF-8 ("CSV UTF-8" in a spreadsheet)`,
			r.newlineCount+1)
	}
	return n, err
}

// ReadText reads all of source through NewUTF8Reader. sizeHint is the size of source in bytes, or 0 if it is unknown.
// With the hint, a large file is allocated only once.
func ReadText(source io.Reader, sizeHint int) (string, error) {
	var text strings.Builder
	text.Grow(sizeHint)
	_, err := bufio.NewReader(NewUTF8Reader(source)).WriteTo(&text)
	return text.String(), err
}

// DecodeText decodes data to UTF-8 text, as ReadText does.
func DecodeText(data []byte) (string, error) { return ReadText(bytes.NewReader(data), len(data)) }
