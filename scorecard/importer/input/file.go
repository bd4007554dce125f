// Package input gives an import format access to the file that is being imported: its bytes, its text, a streaming
// JSON decoder, and an outline of its first JSON object.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/evalloop/evalloop/schema"
)

// MaxInMemoryBytes limits input that cannot be streamed: a table, a scorecard, a pipe or a zip entry.
const MaxInMemoryBytes = 1 << 30

// ErrUnknownFormat is wrapped by the error for a file in no supported format.
var ErrUnknownFormat = errors.New("file format is unknown")

var errTooLarge = fmt.Errorf("input exceeds the size limit of %d GiB", MaxInMemoryBytes>>30)

// RedirectError is returned by a format for a file that belongs to a run whose main file is Path.
// The importer then imports Path instead.
type RedirectError struct{ Path string }

func (e *RedirectError) Error() string { return "file belongs to the run in " + e.Path }

// File is an input that can be read more than once. A tool's log is far larger than its scores, so a regular file is
// loaded into memory only by ReadText.
type File struct {
	io.ReaderAt
	Size int64
	// Path is empty for a pipe or for bytes in memory, which have no sibling files.
	Path string
	// Outline is set by ScanOutline. It is zero if the file does not start with a JSON object.
	Outline Outline
}

// NewFromBytes returns a File for data, which must not change afterwards.
func NewFromBytes(data []byte) *File {
	return &File{ReaderAt: bytes.NewReader(data), Size: int64(len(data))}
}

// Open opens the file at path. A pipe or other non-regular file is read into memory.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return &File{ReaderAt: file, Size: info.Size(), Path: path}, nil
	}
	defer file.Close()
	if err != nil {
		return nil, err
	}

	data, err := io.ReadAll(io.LimitReader(file, MaxInMemoryBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxInMemoryBytes {
		return nil, errTooLarge
	}
	return NewFromBytes(data), nil
}

// Close releases the file descriptor, if f has one.
func (f *File) Close() error {
	if closer, ok := f.ReaderAt.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// HasSignature reports whether the file's bytes start with signature.
func (f *File) HasSignature(signature string) bool {
	prefix := make([]byte, len(signature))
	n, _ := f.ReadAt(prefix, 0) // The next read reports the same error.
	return string(prefix[:n]) == signature
}

// StartsWithJSONObject reports whether the first character of the file's text, after whitespace, is "{".
func (f *File) StartsWithJSONObject() bool {
	return newDecoder(f.newTextReader()).PeekKind() == '{'
}

// ReadText loads the whole file as UTF-8 text.
func (f *File) ReadText() (string, error) {
	if f.Size > MaxInMemoryBytes {
		return "", errTooLarge
	}
	return schema.ReadText(f.newByteReader(), int(f.Size))
}

func (f *File) newByteReader() io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f.ReaderAt, 0, f.Size), int(min(f.Size, 1<<16)))
}

func (f *File) newTextReader() io.Reader { return schema.NewUTF8Reader(f.newByteReader()) }

// findLineNumber returns the 1-based line that contains the byte at offset in the file's text.
func (f *File) findLineNumber(offset int64) int {
	reader := bufio.NewReader(io.LimitReader(f.newTextReader(), offset))
	line := 1
	for b, err := reader.ReadByte(); err == nil; b, err = reader.ReadByte() {
		if b == '\n' {
			line++
		}
	}
	return line
}

// WrapWithPath prefixes err with path, without repeating the path of an *fs.PathError. It returns nil for a nil err.
func WrapWithPath(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
