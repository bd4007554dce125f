package httpserver

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/gin-gonic/gin"
)

// A large body's buffer is at most initialBufferBytes, or bufferGrowthFactor times the bytes received.
const (
	initialBufferBytes = 16 << 10
	bufferGrowthFactor = 8
)

var errUploadMemoryExhausted = errors.New("limits.uploadMiB is exhausted")

// ReadBody reads the request's body. It rejects a body of more than maxBytes,
// before reading it if Content-Length is set.
func ReadBody(c *gin.Context, maxBytes int64) (body []byte, err error) {
	switch length := c.Request.ContentLength; {
	case length > maxBytes:
		err = &http.MaxBytesError{Limit: maxBytes}
	case length > chunkBytes:
		body, err = readInChunks(c, c.Request.Body, length)
	case length >= 0:
		// The server's ReadTimeout covers one chunk.
		body = make([]byte, length)
		_, err = io.ReadFull(c.Request.Body, body)
	default:
		body, err = readInChunks(c, http.MaxBytesReader(c.Writer, c.Request.Body, maxBytes), maxBytes+1)
	}
	if err != nil {
		discardBody(c)
		return nil, classifyReadError(c, err)
	}
	return body, nil
}

func classifyReadError(c *gin.Context, err error) *Error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return NewError(http.StatusRequestEntityTooLarge, "the request body exceeds the limit of %g MiB", float64(tooLarge.Limit)/(1<<20))
	}
	conn := getConnection(c.Request.Context())
	limits := conn.listener.limits
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		conn.recordDisconnect(reasonSlowBody)
		return NewError(http.StatusRequestTimeout,
			"timed out reading the request body; each %d KiB must arrive within limits.stall (%s)", chunkBytes>>10, limits.StallTimeout)
	case errors.Is(err, errUploadMemoryExhausted):
		conn.recordDisconnect(reasonTooManyUploads)
		c.Header("Retry-After", "1")
		return NewError(http.StatusServiceUnavailable, "concurrent uploads exceed limits.uploadMiB (%d); retry later", limits.UploadMiB)
	}
	return NewError(http.StatusBadRequest, "the request body is truncated: reading it failed before the end of the body")
}

// discardBody sets up the connection so that the server does not wait for the rest of a rejected request's body.
func discardBody(c *gin.Context) {
	if c.Request.ContentLength == 0 {
		return
	}
	c.Header("Connection", "close")
	// Closing with unread data resets the connection, so data in transit gets one second to arrive.
	_ = getConnection(c.Request.Context()).SetReadDeadline(time.Now().Add(time.Second))
}

// readInChunks reads up to maxBytes from source, and allocates memory only as the bytes arrive.
func readInChunks(c *gin.Context, source io.Reader, maxBytes int64) (body []byte, err error) {
	conn := getConnection(c.Request.Context())
	listener := conn.listener
	var reservedBytes int64
	defer func() { listener.uploadBytes.Add(-reservedBytes) }()

	for int64(len(body)) < maxBytes && err == nil {
		if len(body) == cap(body) {
			size := computeBufferSize(int64(len(body)), maxBytes)
			totalBytes := listener.uploadBytes.Add(size - reservedBytes)
			reservedBytes = size
			if size > chunkBytes && totalBytes > int64(listener.limits.UploadMiB)<<20 {
				return nil, errUploadMemoryExhausted
			}
			body = append(make([]byte, 0, size), body...)
		}
		err = conn.SetReadDeadline(time.Now().Add(listener.limits.StallTimeout))
		chunkEnd := min(cap(body), len(body)+chunkBytes)
		for len(body) < chunkEnd && err == nil {
			var n int
			n, err = source.Read(body[len(body):chunkEnd])
			body = body[:len(body)+n]
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// A read deadline that expired after the body would cancel the request's context.
	return body, conn.SetReadDeadline(time.Time{})
}

// computeBufferSize returns the size of the next body buffer after receivedBytes. It divides down from maxBytes, so that
// the last buffer fits exactly and the earlier ones add little copying.
func computeBufferSize(receivedBytes, maxBytes int64) int64 {
	size := maxBytes
	for size > initialBufferBytes && size/bufferGrowthFactor > receivedBytes {
		size /= bufferGrowthFactor
	}
	return size
}
