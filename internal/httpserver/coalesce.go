package httpserver

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/gin-gonic/gin"
)

// singleWriteBytes is the largest body that fits, with its headers, in net/http's 4 KiB write buffer.
const singleWriteBytes = 3 << 10

var writeBufferPool = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// CoalesceWrites sets Content-Length to length, and buffers the response until flush is called.
// net/http needs several system calls for a response that exceeds its buffer; this needs one.
func CoalesceWrites(c *gin.Context, length int) (flush func()) {
	c.Writer.Header()["Content-Length"] = []string{strconv.Itoa(length)}
	return bufferWrites(c, length)
}

// WriteAndFlush sends one part of a streamed response in one system call.
func WriteAndFlush(c *gin.Context, part []byte) error {
	flush := bufferWrites(c, len(part))
	defer flush()
	_, err := c.Writer.Write(part)
	c.Writer.Flush()
	return err
}

func bufferWrites(c *gin.Context, length int) (flush func()) {
	if length <= singleWriteBytes || length > chunkBytes || c.Request.TLS != nil {
		return func() {}
	}
	conn := getConnection(c.Request.Context())
	buffer := writeBufferPool.Get().(*bytes.Buffer)
	conn.writeBuffer = buffer
	return func() {
		c.Writer.Flush()
		conn.writeBuffer = nil
		if _, err := conn.Write(buffer.Bytes()); err != nil {
			_ = conn.Close() // net/http saw no write error, and would reuse the connection.
		}
		buffer.Reset()
		writeBufferPool.Put(buffer)
	}
}
