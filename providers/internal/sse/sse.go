// Package sse reads server-sent events, including the nonstandard forms that model servers send.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
)

// Framer implements adapter.Framer for server-sent events.
type Framer struct{}

// OpenStream implements adapter.Framer. It detects a non-streamed body by its first character, because Content-Type is
// unreliable.
func (Framer) OpenStream(body io.ReadCloser) (adapter.EventSource, io.Reader) {
	reader := NewReader(body)
	if reader.isDocument() {
		return reader, reader.buffer
	}
	return reader, nil
}

// An open stream holds a buffer while it blocks. A stream with small bursts holds the small one.
const (
	LargeBufferBytes = 6 << 10
	smallBufferBytes = 1 << 10
)

// drainTimeout is how long Drain waits for the end of a body after its last event.
const drainTimeout = 100 * time.Millisecond

var bufferPools = map[int]*sync.Pool{
	LargeBufferBytes: {New: func() any { return bufio.NewReaderSize(nil, LargeBufferBytes) }},
	smallBufferBytes: {New: func() any { return bufio.NewReaderSize(nil, smallBufferBytes) }},
}

// Reader implements adapter.EventSource. It drops comments and other keep-alives.
type Reader struct {
	body io.ReadCloser
	// limitedBody is body, limited to api.MaxStreamBytes. Its errors are sticky, so buffer can be replaced.
	limitedBody io.Reader
	buffer      *bufio.Reader
	// burstBytes counts the bytes consumed since buffer was last empty.
	burstBytes int
	err        error

	// data, isError and isBareJSON describe the event that is being assembled.
	data    []byte
	isError bool
	// isBareJSON means JSON without a field name, which Gemini spreads over several lines.
	isBareJSON bool
}

// NewReader returns a Reader that owns body.
func NewReader(body io.ReadCloser) *Reader {
	r := &Reader{body: body, limitedBody: http.MaxBytesReader(nil, body, api.MaxStreamBytes)}
	r.acquireBuffer(LargeBufferBytes)
	return r
}

func (r *Reader) acquireBuffer(size int) {
	r.buffer = bufferPools[size].Get().(*bufio.Reader)
	r.buffer.Reset(r.limitedBody)
}

func (r *Reader) releaseBuffer() {
	r.buffer.Reset(nil)
	bufferPools[r.buffer.Size()].Put(r.buffer)
	r.buffer = nil
}

// resizeBuffer replaces the buffer, which must be empty, with one that fits the last burst.
func (r *Reader) resizeBuffer() {
	size := LargeBufferBytes
	if r.burstBytes < smallBufferBytes {
		size = smallBufferBytes
	}
	r.burstBytes = 0
	if size != r.buffer.Size() {
		r.releaseBuffer()
		r.acquireBuffer(size)
	}
}

// isDocument reports whether the body is JSON or HTML instead of events. It blocks until the first
// character that is not white space or a byte order mark.
func (r *Reader) isDocument() bool {
	for {
		switch char, _, err := r.buffer.ReadRune(); {
		case err != nil:
			r.err = err
			return false
		case char > ' ' && char != '\ufeff':
			_ = r.buffer.UnreadRune() // It cannot fail after ReadRune.
			return char == '{' || char == '[' || char == '<'
		}
	}
}

// Next implements adapter.EventSource.
func (r *Reader) Next(block bool) (adapter.Event, error) {
	for r.err == nil {
		if !block && !r.hasBufferedLine() {
			return adapter.Event{}, adapter.ErrWouldBlock
		}
		if r.burstBytes > 0 && r.buffer.Buffered() == 0 {
			r.resizeBuffer()
		}

		var line []byte
		line, r.err = r.readLine()
		if len(line) > 0 {
			r.addField(line)
			continue
		}
		if len(r.data) > 0 {
			break
		}
		r.isError = false
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](r.err); tooLarge || len(r.data) == 0 {
		return adapter.Event{}, r.err
	}

	event := adapter.Event{Data: r.data, IsError: r.isError, Unterminated: r.err != nil}
	r.data = r.data[:0]
	r.isError = false
	r.isBareJSON = false
	return event, nil
}

func (r *Reader) hasBufferedLine() bool {
	buffered, _ := r.buffer.Peek(r.buffer.Buffered())
	return bytes.IndexByte(buffered, '\n') >= 0
}

func (r *Reader) readLine() ([]byte, error) {
	var longLine []byte
	for {
		line, err := r.buffer.ReadSlice('\n')
		r.burstBytes += len(line)
		if len(r.data)+len(longLine)+len(line) > api.MaxEventBytes {
			return nil, &http.MaxBytesError{Limit: api.MaxEventBytes}
		}
		isBufferFull := errors.Is(err, bufio.ErrBufferFull)
		if isBufferFull || longLine != nil {
			longLine = append(longLine, line...)
			line = longLine
		}
		if !isBufferFull {
			return bytes.TrimSpace(line), err
		}
	}
}

func (r *Reader) addField(line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch {
	case string(name) == "data":
	case string(name) == "error": // Older llama.cpp versions send this field.
		r.isError = true
	case line[0] == '{' || line[0] == '[' || r.isBareJSON:
		value = line
		r.isBareJSON = true
	case string(name) == "event":
		r.isError = string(value) == "error"
		return
	default:
		return
	}
	if len(r.data) > 0 {
		r.data = append(r.data, ' ') // In JSON a space equals a line break, and keeps the event on one line.
	}
	r.data = append(r.data, value...)
}

// Drain implements adapter.EventSource.
func (r *Reader) Drain() {
	body := r.body
	timer := time.AfterFunc(drainTimeout, func() { body.Close() })
	defer timer.Stop()
	_, _ = r.buffer.Discard(LargeBufferBytes) // The response is already complete, so errors do not matter.
}

// Close implements adapter.EventSource.
func (r *Reader) Close() {
	r.body.Close()
	r.releaseBuffer()
}
